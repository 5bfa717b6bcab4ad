// Follows one selection: lists it in pages, watches from there, and lists again when the server no
// longer has the history in between.
#pragma once

#include <stop_token>

#include "connectors/kubernetes/tracker.h"

namespace freshet::kubernetes {

class Watcher {
 public:
  // Its calls may block.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnChanges(std::span<const Change> changes) = 0;
    virtual void OnFirstListEnd() = 0;
    virtual void OnLaterList(std::span<const Change> difference) = 0;
    virtual void OnWatching() = 0;
    virtual void OnTrouble(const std::string& cause) = 0;  // It will try again.
    virtual void OnWarning(const std::string& warning) = 0;
  };

  Watcher(const Selection& selection, int64_t page_size, Client& client, Listener& listener)
      : selection_(selection),
        page_size_(page_size),
        client_(client),
        listener_(listener),
        tracker_(selection) {}

  // Until it is stopped. It fails only before its first watch, and only if waiting would not help.
  absl::Status Run(const std::stop_token& stop);

 private:
  absl::Status ListAndWatch();
  absl::Status List();
  void CheckNamespace();
  Value WithKind(const Value& item) const;
  absl::Status Watch();
  absl::Status Take(const Value& event);

  const Selection& selection_;
  const int64_t page_size_;
  Client& client_;
  Listener& listener_;
  Tracker tracker_;
  Resource resource_;
  std::string version_;  // That a watch goes on from. Empty if a list is due.
  bool has_listed_ = false;
  bool has_watched_ = false;
};

}  // namespace freshet::kubernetes
