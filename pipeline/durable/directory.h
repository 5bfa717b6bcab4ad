// A state directory's own files: its format's version, its lock, and the mark of its last commit.
#pragma once

#include <filesystem>

#include "pipeline/durable/store.h"
#include "pipeline/runtime/descriptor.h"

namespace freshet::durable {

inline constexpr int64_t kFormatVersion = 1;

class Directory {
 public:
  // Changes nothing in one that it refuses. Unless it is only read, it is this process's alone.
  static absl::StatusOr<Directory> Open(const std::string& path, Access access);

  bool is_new() const { return is_new_; }
  std::string store_path() const { return path_ / "store"; }
  // Of a new one, once its store has a commit.
  absl::Status Inaugurate();

  // A store cannot tell damage at the end of its log from a write that a crash cut short. The mark
  // can: it is written after each commit, so a sound store is never behind it. It may itself be
  // lost, and is then 0.
  int64_t ReadMark() const;
  absl::Status WriteMark(int64_t commit) const;

 private:
  Directory(std::filesystem::path path, Descriptor folder)
      : path_(std::move(path)), folder_(std::move(folder)) {}

  absl::Status CheckFormat(Access access);

  std::filesystem::path path_;
  Descriptor folder_;
  bool is_new_ = false;
};

}  // namespace freshet::durable
