// A misspelt field would pass unredacted. This tells of those that none of the first documents has,
// after them or when the plugin closes, and then costs nothing more. Any threads may call it.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "expr/path/path.h"
#include "pipeline/plugins/registry.h"
#include "pipeline/state/field_census.h"

namespace freshet {

class FieldWatch {
 public:
  FieldWatch(std::vector<expr::Path> fields, Notify notify)
      : unseen_(std::move(fields)), notify_(std::move(notify)) {}
  ~FieldWatch() { TellOfUnseen(); }

  void Note(const Value& doc) {
    if (is_over_ || !doc.has_items()) return;
    const std::lock_guard lock(mutex_);
    if (doc.is_object()) census_.Note(doc);
    std::erase_if(unseen_, [&](const expr::Path& field) { return field.First(doc) != nullptr; });
    if (++documents_ == kDocuments) TellOfUnseen();
    is_over_ = unseen_.empty();
  }

 private:
  static constexpr int64_t kDocuments = 1000;

  void TellOfUnseen() {
    if (documents_ == 0) return;
    for (const expr::Path& field : std::exchange(unseen_, {})) {
      const std::vector<Value> names = field.LeadingNames();
      const bool is_name = names.size() == 1 && field.IsPlain();
      notify_(Cat("no document so far has had the field ", field.ToString(),
                  is_name ? HintAmong(names[0].as_text(), census_.names()) : ""));
    }
  }

  std::atomic<bool> is_over_ = false;
  std::mutex mutex_;
  std::vector<expr::Path> unseen_;
  Notify notify_;
  FieldCensus census_;
  int64_t documents_ = 0;
};

}  // namespace freshet
