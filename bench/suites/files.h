// The files of a workload, and how their lines are written and read.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "bench/suites/json.h"
#include "expr/status.h"

namespace freshet::suites {

struct Folder {
  std::string path;

  std::string spec() const { return path + "/spec.yaml"; }
  std::string changes() const { return path + "/changes.jsonl"; }
  std::string steps() const { return path + "/steps.jsonl"; }
  std::string expected(const std::string& view) const {
    return Cat(path, "/", view, ".expected.jsonl");
  }
};

// With the cause that errno holds.
absl::Status Cannot(std::string_view verb, std::string_view object);

struct FileCloser {
  void operator()(FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<FILE, FileCloser>;
absl::StatusOr<File> CreateFile(const std::string& path);

// Keeps its first failure for Finish(), so that a generator need not check each line.
class Output {
 public:
  explicit Output(std::string path);

  void Write(std::string_view text);
  void Add(const Json& doc);
  void Add(std::initializer_list<JsonField> fields) { Add(Object(fields)); }
  absl::Status Finish();

 private:
  std::string path_;
  absl::StatusOr<File> file_;
};

// A file in memory. Its lines are valid for as long as it lives.
class Input {
 public:
  static absl::StatusOr<Input> Open(const std::string& path);

  std::optional<std::string_view> NextLine();

 private:
  std::shared_ptr<void> mapping_;
  std::string_view unread_;
};

// A change or a delta, cut up by the order in which its members are written. What it lacks is
// empty.
struct LineParts {
  explicit LineParts(std::string_view line);

  std::string_view op;
  std::string_view table;
  std::string_view key;
  std::string_view doc;
};

// Calls `work` with a new folder under TMPDIR, and then removes that.
absl::Status WithTemporaryFolder(const std::function<absl::Status(const std::string&)>& work);

}  // namespace freshet::suites
