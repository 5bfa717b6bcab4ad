#include "connectors/file/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

namespace freshet {
namespace {

constexpr std::chrono::seconds kQuietAfterRotation{5};
constexpr std::chrono::milliseconds kQuietOfPause{200};
constexpr size_t kTailBytes = 256;

}  // namespace

class InputFile::RawBytes final : public ByteStream {
 public:
  explicit RawBytes(InputFile& file) : file_(file) {}
  absl::StatusOr<std::optional<size_t>> Read(std::span<char> room) override {
    return file_.ReadRaw(room);
  }

 private:
  InputFile& file_;
};

absl::StatusOr<std::unique_ptr<InputFile>> InputFile::Open(const std::string& path,
                                                           const FileSourceOptions& options,
                                                           const Targets& targets) {
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  Descriptor descriptor = path.empty()
                              ? Descriptor::CopyOf(STDIN_FILENO)
                              : Descriptor(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (descriptor.number() < 0) return SystemError(path.empty() ? "stdin" : path);
  std::unique_ptr<InputFile> file(
      new InputFile(path.empty() ? "stdin" : path, std::move(descriptor), options, targets));
  if (fstat(file->descriptor_.number(), &file->status_) != 0) return SystemError(file->name_);
  file->Begin();
  if (file->is_regular()) file->offset_ = lseek(file->descriptor_.number(), 0, SEEK_CUR);
  return file;
}

void InputFile::Begin() {
  static std::atomic<uint64_t> streams = 0;
  stream_ = ++streams;
  offset_ = 0;
  tail_.clear();
  bytes_ = Unpacked(name_, std::make_unique<RawBytes>(*this));
  if (!options_.encoding.empty()) bytes_ = InUtf8(options_.encoding, std::move(bytes_));
  splitter_ = options_.format.NewSplitter(targets_);
}

FileNote InputFile::note() const {
  FileNote note = FileNote::Of(name_ == "stdin" ? kStandardInput : name_, descriptor());
  note.is_plain = offset_ == 0 && UnpackedName(name_) == name_ && options_.encoding.empty();
  return note;
}

void InputFile::Resume(FileBookmarks::Claim claim) {
  const Position a_break = claim.note.a_break;
  claim.note = note();
  claim.note.a_break = a_break;
  claim_ = std::move(claim);
}

// The start of a file is read in any case, for its header.
absl::Status InputFile::SkipToBreak() {
  const Position& target = claim_->note.a_break;
  const auto offset = static_cast<off_t>(target.offset);
  if (!claim_->note.is_plain || offset <= offset_ || target.offset > claim_->used ||
      splitter_->last_break().offset == 0)
    return absl::OkStatus();
  if (lseek(descriptor(), offset, SEEK_SET) != offset) return SystemError(name_);
  offset_ = offset;
  tail_.clear();
  splitter_->JumpTo(target);
  return absl::OkStatus();
}

// After a read, and before its records are cut.
void InputFile::Sign(Batch& batch) {
  if (!claim_) return;
  FileNote note = claim_->note;
  note.size = offset_;
  note.digest = DigestOfEnds(descriptor(), offset_);
  note.a_break = splitter_->last_break();
  batch.origin = claim_->origin;
  batch.used = claim_->used;
  batch.note = note.ToValue();
  if (claim_->warning.empty()) return;
  batch.records.push_back(
      {.kind = Record::kWarning, .problem = std::exchange(claim_->warning, "")});
}

void InputFile::SetRotated(bool rotated) {
  if (rotated && !rotated_) active_ = Clock::now();
  rotated_ = rotated;
}

absl::StatusOr<std::optional<size_t>> InputFile::ReadRaw(std::span<char> room) {
  if (pollfd readable{descriptor(), POLLIN, 0}; !is_regular() && poll(&readable, 1, 0) <= 0)
    return std::nullopt;
  const ssize_t count = read(descriptor_.number(), room.data(), room.size());
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return std::nullopt;
  if (count < 0) return absl::UnavailableError(std::strerror(errno));
  const bool follows = options_.follow && is_regular();
  if (count == 0 && follows && (!rotated_ || Clock::now() - active_ < kQuietAfterRotation))
    return std::nullopt;
  active_ = Clock::now();
  offset_ += count;
  if (follows) {
    const std::span<char> last = room.first(count).last(std::min<size_t>(count, kTailBytes));
    tail_.append(last.begin(), last.end());
    tail_.erase(0, tail_.size() - std::min(tail_.size(), kTailBytes));
  }
  return count;
}

bool InputFile::WasRewritten() const {
  std::string now(tail_.size(), 0);
  const ssize_t count =
      pread(descriptor_.number(), now.data(), now.size(), offset_ - std::ssize(now));
  return count >= 0 && (count < std::ssize(now) || now != tail_);
}

absl::StatusOr<Source::State> InputFile::BeginAgain(Batch& batch) {
  splitter_->End();
  if (claim_) batch.used = claim_->used;
  RETURN_IF_ERROR(splitter_->Cut(batch));
  batch.ends_stream = true;
  batch.records.push_back(
      {.kind = Record::kWarning,
       .problem = "the file was cut short or rewritten; reading it from its start"});
  if (lseek(descriptor_.number(), 0, SEEK_SET) != 0) return SystemError(name_);
  Begin();
  if (claim_) Resume({NewOrigin()});
  return Source::State::kFlowing;
}

absl::StatusOr<Source::State> InputFile::Read(Batch& batch) {
  batch.file = name_;
  batch.stream = stream_;
  if (!tail_.empty() && WasRewritten()) return BeginAgain(batch);
  if (claim_) RETURN_IF_ERROR(SkipToBreak());
  const absl::StatusOr<std::optional<size_t>> count = bytes_->Read(splitter_->Room());
  Sign(batch);
  if (!count.ok()) {
    // The whole records that wait for a sample are not lost with the rest.
    splitter_->Pause();
    splitter_->Cut(batch).IgnoreError();
    return absl::Status(count.status().code(), Cat(name_, ": ", MessageOf(count.status())));
  }
  batch.ends_stream = *count == 0;
  if (batch.ends_stream) splitter_->End();
  splitter_->Filled(count->value_or(0));
  if (!*count && (is_regular() || Clock::now() - active_ > kQuietOfPause)) splitter_->Pause();
  RETURN_IF_ERROR(splitter_->Cut(batch));
  if (batch.ends_stream) return Source::State::kEnded;
  return *count || !batch.records.empty() ? Source::State::kFlowing : Source::State::kIdle;
}

}  // namespace freshet
