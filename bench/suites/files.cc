#include "bench/suites/files.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace freshet::suites {
namespace {

std::string_view After(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  return at == text.npos ? "" : text.substr(at + mark.size());
}

std::string_view Before(std::string_view text, std::string_view mark) {
  return text.substr(0, text.find(mark));
}

}  // namespace

absl::Status Cannot(std::string_view verb, std::string_view object) {
  return absl::UnavailableError(Cat("cannot ", verb, " ", object, ": ", std::strerror(errno)));
}

absl::StatusOr<File> CreateFile(const std::string& path) {
  File file(std::fopen(path.c_str(), "we"));
  if (!file) return Cannot("write", path);
  return file;
}

Output::Output(std::string path) : path_(std::move(path)), file_(CreateFile(path_)) {}

void Output::Write(std::string_view text) {
  if (file_.ok() && std::fwrite(text.data(), 1, text.size(), file_->get()) != text.size())
    file_ = Cannot("write", path_);
}

void Output::Add(const Json& doc) {
  Write(doc.text());
  Write("\n");
}

absl::Status Output::Finish() {
  if (file_.ok() && std::fflush(file_->get()) != 0) return Cannot("write", path_);
  return file_.status();
}

absl::StatusOr<Input> Input::Open(const std::string& path) {
  const File file(std::fopen(path.c_str(), "re"));
  struct stat facts {};
  if (!file || fstat(fileno(file.get()), &facts) != 0) return Cannot("read", path);
  const size_t size = facts.st_size;
  Input input;
  if (size == 0) return input;
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (start == MAP_FAILED) return Cannot("read", path);
  input.mapping_.reset(start, [size](void* mapping) { munmap(mapping, size); });
  input.unread_ = {static_cast<const char*>(start), size};
  return input;
}

std::optional<std::string_view> Input::NextLine() {
  if (unread_.empty()) return std::nullopt;
  const std::string_view line = Before(unread_, "\n");
  unread_.remove_prefix(std::min(line.size() + 1, unread_.size()));
  return line;
}

LineParts::LineParts(std::string_view line) {
  constexpr std::string_view kDoc = R"(,"doc":)";
  const std::string_view head = Before(line, kDoc);
  op = Before(After(head, R"("op":")"), "\"");
  table = Before(After(head, R"("table":")"), "\"");
  key = After(head, R"("key":)");
  if (line.ends_with("}}")) doc = After(line.substr(0, line.size() - 1), kDoc);
}

absl::Status WithTemporaryFolder(const std::function<absl::Status(const std::string&)>& work) {
  const char* const named = std::getenv("TMPDIR");
  const std::string parent = named != nullptr && *named != '\0' ? named : "/tmp";
  std::string path = parent + "/freshet-bench-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) return Cannot("make a folder in", parent);
  absl::Status status = work(path);
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
  return status;
}

}  // namespace freshet::suites
