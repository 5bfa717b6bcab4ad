// Brings one object of a cluster in line with one document.
#pragma once

#include "connectors/kubernetes/discovery.h"

namespace freshet::kubernetes {

// What is still to be done for one object.
struct Duty {
  Value doc;  // The latest, even if it has been deleted since.
  bool is_deleted = false;
  std::vector<Value> earlier;  // Of a Patcher: documents that may have left their mark on it.
};

// It reads the object, and writes it back on condition that nobody else has in between. If the
// object is right already, nothing is written.
class Writer {
 public:
  Writer(Client& client, Resource resource, bool patches)
      : client_(client), resource_(std::move(resource)), patches_(patches) {}

  // May add to `duty.earlier`, when it fails.
  absl::Status Fulfil(Duty& duty);

  int64_t writes() const { return writes_; }

 private:
  absl::StatusOr<std::string> FolderOf(const Value& doc) const;
  absl::Status TryOnce(Duty& duty);
  Value Writable(const Value& doc) const;
  Value Updated(const Value& live, const Value& doc) const;
  Value Patched(Value live, const Duty& duty) const;
  absl::Status Store(const std::string& folder, const Value& live, const Value& wanted);
  absl::StatusOr<Value> Send(const char* method, const std::string& path, const Value& body);

  Client& client_;
  const Resource resource_;
  const bool patches_;
  int64_t writes_ = 0;
};

}  // namespace freshet::kubernetes
