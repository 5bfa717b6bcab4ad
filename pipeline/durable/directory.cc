#include "pipeline/durable/directory.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>

#include "pipeline/runtime/descriptor.h"
#include "pipeline/spec/spec.h"

namespace freshet::durable {
namespace {

constexpr const char* kFormatFile = "FORMAT";
constexpr const char* kFormatDraft = "FORMAT.new";
constexpr const char* kMarkFile = "MARK";

using Mark = std::array<int64_t, 2>;  // The commit's number, and its complement.

Descriptor OpenToWrite(const std::string& path) {
  constexpr mode_t kForAll = 0666;
  return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, kForAll));
}

}  // namespace

absl::StatusOr<Directory> Directory::Open(const std::string& path, Access access) {
  std::error_code failure;
  if (access == Access::kCreate && !std::filesystem::exists(path, failure))
    std::filesystem::create_directories(path, failure);
  if (failure) return absl::UnavailableError(Cat(path, ": ", failure.message()));
  Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.number() < 0) return SystemError(path);
  if (access != Access::kRead && flock(folder.number(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return SystemError(path);
    return absl::UnavailableError(
        Cat(path, ": another process is using this state; stop it, or name another directory"));
  }
  Directory directory(path, std::move(folder));
  RETURN_IF_ERROR(directory.CheckFormat(access));
  return directory;
}

absl::Status Directory::CheckFormat(Access access) {
  const std::string name = path_;
  std::error_code unused;
  if (std::filesystem::exists(path_ / kFormatFile, unused)) {
    ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(path_ / kFormatFile));
    int64_t version = 0;
    if (!RE2::PartialMatch(text, R"(^freshet state ([1-9]\d*)\r?(?:\n|$))", &version))
      return absl::DataLossError(Cat("its file ", kFormatFile, " names no version"));
    if (version <= kFormatVersion) return absl::OkStatus();
    return absl::FailedPreconditionError(Cat(name, ": a newer Freshet wrote this state, in format ",
                                             version, ", and this one reads up to format ",
                                             kFormatVersion, "; upgrade to use it"));
  }
  if (access != Access::kCreate) return absl::NotFoundError(Cat(name, ": there is no state here"));
  // A first start that was cut short has left the draft, and perhaps more.
  const bool has_draft = std::filesystem::exists(path_ / kFormatDraft, unused);
  for (const auto& entry : std::filesystem::directory_iterator(path_, unused)) {
    const std::string file = entry.path().filename();
    if (has_draft || file == "lost+found") continue;
    return absl::FailedPreconditionError(
        Cat(name, ": this holds other files, such as ", file, "; name a new or empty directory"));
  }
  is_new_ = true;
  if (OpenToWrite(path_ / kFormatDraft).number() < 0) return SystemError(name);
  return SyncFolder(name);
}

absl::Status Directory::Inaugurate() {
  const std::string draft = path_ / kFormatDraft;
  const Descriptor file = OpenToWrite(draft);
  if (file.number() < 0) return SystemError(draft);
  RETURN_IF_ERROR(WriteAll(file.number(), Cat("freshet state ", kFormatVersion, "\n")));
  if (fsync(file.number()) != 0 || rename(draft.c_str(), (path_ / kFormatFile).c_str()) != 0 ||
      fsync(folder_.number()) != 0)
    return SystemError(draft);
  is_new_ = false;
  return SyncFolder(path_ / "..");
}

int64_t Directory::ReadMark() const {
  const Descriptor file(open((path_ / kMarkFile).c_str(), O_RDONLY | O_CLOEXEC));
  Mark mark{};
  const bool is_whole = read(file.number(), mark.data(), sizeof(mark)) == sizeof(mark);
  return is_whole && mark[0] == ~mark[1] ? mark[0] : 0;
}

absl::Status Directory::WriteMark(int64_t commit) const {
  const Mark mark = {commit, ~commit};
  const Descriptor file = OpenToWrite(path_ / kMarkFile);
  return file.number() < 0 || write(file.number(), mark.data(), sizeof(mark)) < 0
             ? SystemError(path_ / kMarkFile)
             : absl::OkStatus();
}

}  // namespace freshet::durable
