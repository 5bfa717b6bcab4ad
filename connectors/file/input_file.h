// One open file or pipe, from its bytes to raw records.
#pragma once

#include <sys/stat.h>

#include <chrono>

#include "connectors/file/bytes.h"
#include "connectors/file/file_note.h"
#include "connectors/file/file_source.h"
#include "pipeline/runtime/descriptor.h"

namespace freshet {

class InputFile {
 public:
  using Identity = std::pair<dev_t, ino_t>;

  // An empty path is standard input. The options and targets must outlive it.
  static absl::StatusOr<std::unique_ptr<InputFile>> Open(const std::string& path,
                                                         const FileSourceOptions& options,
                                                         const Targets& targets);

  FileNote note() const;  // Of a regular file, with nothing read.
  // Before the first read: its batches will have this origin, and none of what the claim has used.
  void Resume(FileBookmarks::Claim claim);

  absl::StatusOr<Source::State> Read(Batch& batch);
  // Of one that is followed: whether its name is gone. Its writer may still have it open, so it
  // ends only once it has been quiet for some seconds.
  void SetRotated(bool rotated);

  int descriptor() const { return descriptor_.number(); }
  bool is_regular() const { return S_ISREG(status_.st_mode); }
  Identity identity() const { return {status_.st_dev, status_.st_ino}; }

 private:
  using Clock = std::chrono::steady_clock;
  class RawBytes;

  InputFile(std::string name, Descriptor descriptor, const FileSourceOptions& options,
            const Targets& targets)
      : name_(std::move(name)),
        descriptor_(std::move(descriptor)),
        options_(options),
        targets_(targets) {}

  void Begin();
  absl::Status SkipToBreak();
  void Sign(Batch& batch);
  bool WasRewritten() const;
  absl::StatusOr<Source::State> BeginAgain(Batch& batch);
  absl::StatusOr<std::optional<size_t>> ReadRaw(std::span<char> room);

  std::string name_;
  Descriptor descriptor_;
  const FileSourceOptions& options_;
  const Targets& targets_;
  struct stat status_ {};
  bool rotated_ = false;
  std::optional<FileBookmarks::Claim> claim_;
  Clock::time_point active_ = Clock::now();

  // Since its start.
  uint64_t stream_ = 0;
  off_t offset_ = 0;
  std::string tail_;  // The bytes before the offset, to tell if a followed file is rewritten.
  std::unique_ptr<ByteStream> bytes_;
  std::unique_ptr<Splitter> splitter_;
};

}  // namespace freshet
