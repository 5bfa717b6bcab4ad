// An ordered map of bytes on disk, whose changes commit together: all that Freshet asks of RocksDB.
// Threads may scan it at once, or one may write. Damage is an absl::DataLossError.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "expr/status.h"

namespace freshet::durable {

enum class Access : uint8_t {
  kRead,  // It sees one commit, whatever another process goes on to write.
  kWrite,
  kCreate,  // The same, and makes it if it is not there.
};

class Store {
 public:
  using Visitor = std::function<absl::Status(std::string_view key, std::string_view value)>;

  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& path, Access access);
  ~Store();

  // What is committed, from `first` up to but without `end`.
  absl::Status Scan(std::string_view first, std::string_view end, const Visitor& visit) const;
  absl::Status VerifyFiles() const;

  void Put(std::string_view key, std::string_view value);
  void Erase(std::string_view key);
  void Erase(std::string_view first, std::string_view end);
  absl::Status Commit();  // It has reached the disk when this returns.
  // Moves recent commits to sorted files, where they take less room and are quicker to read.
  absl::Status Settle();
  // Merges those files if a range was erased, or if much of them may have been replaced. Their
  // sizes cannot tell new rows from replacements, so the caller says if it `mostly_added`.
  absl::Status ShedDeadRows(bool mostly_added);

 private:
  struct Impl;
  explicit Store(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace freshet::durable
