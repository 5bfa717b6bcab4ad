#include "connectors/file/file_source.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace freshet {
namespace {

absl::Status SystemError(const std::string& name) {
  return absl::UnavailableError(Cat(name, ": ", std::strerror(errno)));
}

// Without O_NONBLOCK, opening a named pipe would wait for its writer.
int OpenForReading(const std::string& path) {
  return path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

// A regular file is open only while it is being read, so there can be any number of them.
class FileSource final : public Source {
 public:
  FileSource(const FileSourceOptions& options, int descriptor, bool regular)
      : options_(options),
        name_(options.path == "-" ? "stdin" : options.path),
        descriptor_(descriptor),
        regular_(regular),
        splitter_(options.max_record_size) {
    if (regular) Close();
  }
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() override { Close(); }

  const std::string& name() const override { return name_; }
  bool can_read_again() const override { return regular_; }

  absl::Status Open(std::span<const TableSpec> tables) override {
    if (options_.table ? *options_.table >= tables.size() : options_.format == Format::kJson) {
      return Invalid(name_, ": there is no table for its documents");
    }
    tables_ = tables;
    return absl::OkStatus();
  }

  std::unique_ptr<Decoder> NewDecoder() const override {
    return std::make_unique<JsonDecoder>(options_.format, tables_, options_.table,
                                         options_.max_depth);
  }

  absl::StatusOr<State> Read(Batch& batch) override {
    if (descriptor_ < 0) descriptor_ = OpenForReading(options_.path);
    if (descriptor_ < 0) return SystemError(name_);
    if (!regular_ && !Poll(0)) return State::kIdle;
    const std::span<char> room = splitter_.Room();
    const ssize_t count = read(descriptor_, room.data(), room.size());
    if (count < 0) {
      if (errno == EINTR || errno == EAGAIN) return State::kFlowing;
      return SystemError(name_);
    }
    if (count == 0 && regular_ && options_.follow) return CaughtUp(batch.records);

    count == 0 ? splitter_.End() : splitter_.Filled(count);
    while (std::optional<JsonSplitter::Piece> piece = splitter_.Next()) {
      Record& record = batch.records.emplace_back();
      record.kind = piece->problem.empty() ? Record::kRaw : Record::kUnreadable;
      record.position = piece->position;
      record.raw = piece->text;
      if (record.kind == Record::kUnreadable) record.problem = std::move(piece->problem);
    }
    if (!batch.records.empty()) splitter_.TradeBuffer(batch.bytes);
    if (count > 0) return State::kFlowing;
    Close();
    splitter_ = JsonSplitter(0);  // Frees its buffer.
    return State::kEnded;
  }

  void Wait() override {
    constexpr int kPauseMillis = 20;
    regular_ ? void(poll(nullptr, 0, kPauseMillis)) : void(Poll(kPauseMillis));
  }

 private:
  void Close() {
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  }

  bool Poll(int millis) const {
    pollfd readable{descriptor_, POLLIN, 0};
    return poll(&readable, 1, millis) > 0;
  }

  absl::StatusOr<State> CaughtUp(std::vector<Record>& records) {
    struct stat now {};
    if (fstat(descriptor_, &now) != 0) return SystemError(name_);
    if (now.st_size < lseek(descriptor_, 0, SEEK_CUR)) {
      return absl::DataLossError(
          Cat(name_, ": the file was cut short while it was being followed"));
    }
    if (!std::exchange(caught_up_, true))
      records.push_back({.kind = Record::kSnapshotEnd, .position = splitter_.position()});
    return State::kIdle;
  }

  FileSourceOptions options_;
  std::string name_;
  int descriptor_;
  bool regular_;
  bool caught_up_ = false;
  JsonSplitter splitter_;
  std::span<const TableSpec> tables_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Source>> OpenFileSource(const FileSourceOptions& options) {
  const int descriptor = OpenForReading(options.path);
  struct stat file {};
  if (descriptor < 0 || fstat(descriptor, &file) != 0) return SystemError(options.path);
  return std::make_unique<FileSource>(options, descriptor, S_ISREG(file.st_mode));
}

}  // namespace freshet
