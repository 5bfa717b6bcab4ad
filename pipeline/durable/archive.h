// What a state directory holds: collections of values, which change in commits.
// Threads may read it at once, or one may write. Its errors name the directory, and say what to do.
#pragma once

#include <map>
#include <span>

#include "pipeline/durable/codec.h"
#include "pipeline/durable/directory.h"
#include "pipeline/state/ledgers.h"

namespace freshet::durable {

// The keys of Collection::kRun.
inline constexpr const char* kIdKey = "id";
inline constexpr const char* kStepKey = "step";
inline constexpr const char* kClockKey = "clock";
inline constexpr const char* kClockSourceKey = "clock source";
inline constexpr const char* kViewsKey = "views";  // Those whose shown rows are up to date.

class Archive {
 public:
  using Visitor = std::function<absl::Status(dbsp::Posting&)>;

  static absl::StatusOr<std::unique_ptr<Archive>> Open(const std::string& path, Access access);

  const std::string& path() const { return path_; }
  std::vector<Collection> collections() const;

  // These see what is committed. Integer keys that are not negative come in order. A record that
  // lacks its form (forms.h) is damage.
  // `wanted` is as for a Decoder of the values.
  absl::Status Read(const Collection& collection, const Visitor& visit,
                    const Fields& wanted = Fields::All()) const;
  absl::StatusOr<std::map<std::string, Value>> ReadByName(const Collection& collection) const;
  absl::Status Verify() const;  // Every file and every record.
  absl::Status CopyTo(const std::string& new_path) const;

  // Of postings with one key, the last counts.
  void Post(const Collection& collection, std::span<const dbsp::Posting> postings);
  void Set(const Collection& collection, Value key, Value value);
  void Drop(const Collection& collection);
  absl::Status Commit();
  absl::Status Settle() { return Explained(store_->Settle()); }
  absl::Status ShedDeadRows(bool mostly_added) {
    return Explained(store_->ShedDeadRows(mostly_added));
  }

 private:
  Archive(std::string path, Directory directory)
      : path_(std::move(path)), directory_(std::move(directory)) {}

  static absl::Status Explain(const std::string& path, const absl::Status& status);
  absl::Status Explained(const absl::Status& status) const { return Explain(path_, status); }
  absl::Status Load(Access access);
  absl::Status Scan(const Collection& collection, const Fields& wanted, bool checks_keys,
                    const Visitor& visit) const;
  uint32_t NumberOf(const Collection& collection);

  std::string path_;
  Directory directory_;
  std::unique_ptr<Store> store_;
  std::map<Collection, uint32_t> numbers_ = {{{Collection::kCatalogue}, 0}};
  uint32_t highest_number_ = 0;
  int64_t commits_ = 0;
  Encoder keys_;
  Encoder record_;
};

}  // namespace freshet::durable
