#include "connectors/file/file_source.h"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <set>

#include "connectors/file/input_file.h"
#include "connectors/formats/csv/key_types.h"
#include "pipeline/spec/secrets.h"

namespace freshet {
namespace {

constexpr std::chrono::milliseconds kScanPeriod{100};

// The path that a pattern spells, if it has no wildcard.
std::optional<std::string> OnlyPathOf(std::string_view pattern) {
  std::string path;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (std::string_view("*?[").find(pattern[i]) != std::string_view::npos) return std::nullopt;
    if (pattern[i] == '\\' && i + 1 < pattern.size()) ++i;
    path += pattern[i];
  }
  return path;
}

std::vector<std::string> PathsMatching(const std::string& pattern) {
  if (std::optional<std::string> path = OnlyPathOf(pattern)) return {*std::move(path)};
  glob_t found{};
  glob(pattern.c_str(), GLOB_MARK, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::erase_if(paths, [](const std::string& path) { return path.ends_with('/'); });
  return paths;
}

// Unless it is followed, a regular file is open only while it is being read, so there can be any
// number of them.
class FileSource final : public Source {
 public:
  FileSource(FileSourceOptions options, Targets targets)
      : options_(std::move(options)), targets_(std::move(targets)) {}

  absl::Status Open() {
    if (options_.patterns.empty()) return Add("");
    for (const std::string& pattern : options_.patterns) {
      const std::vector<std::string> paths = PathsMatching(pattern);
      if (paths.empty() && !options_.follow)
        return absl::NotFoundError(Cat(WithoutPassword(pattern), ": no file matches"));
      for (const std::string& path : paths) RETURN_IF_ERROR(Add(path));
    }
    return absl::OkStatus();
  }

  bool can_read_again() const override { return all_regular_; }

  void NoteHeldKeys(const KeysOfTable& keys_of) override {
    SettleAsHeldKeys(options_.format, targets_, keys_of);
  }

  absl::Status Resume(SourceHistory& history) override {
    bookmarks_.emplace(history.bookmarks);
    for (Entry& entry : files_) {
      const bool was_open = entry.file != nullptr;
      RETURN_IF_ERROR(entry.Open(options_, targets_));
      std::ranges::copy(Claim(entry), std::back_inserter(history.obsolete));
      if (entry.claim) history.taken.push_back(entry.claim->origin);
      if (!was_open) entry.file.reset();
    }
    return absl::OkStatus();
  }

  Value NoteFor(const Bookmark& bookmark) const override {
    const bool needs_line_end = options_.format.needs_line_end() && bookmark.offset > 0;
    const uint64_t used = bookmark.offset + (needs_line_end ? 1 : 0);
    return FileNote::From(bookmark.note).value_or(FileNote()).UpTo(used).ToValue();
  }

  absl::StatusOr<State> Read(Batch& batch) override {
    for (; next_ < files_.size(); ++next_) {
      RETURN_IF_ERROR(files_[next_].Open(options_, targets_));
      InputFile* file = files_[next_].file.get();
      ASSIGN_OR_RETURN(const State state, file->Read(batch));
      if (state == State::kEnded) {
        if (file->is_regular()) known_.erase(file->identity());
        files_.erase(files_.begin() + static_cast<ptrdiff_t>(next_));
        return files_.empty() && !Watches() ? State::kEnded : State::kFlowing;
      }
      if (state == State::kFlowing || !options_.follow) return state;
    }
    next_ = 0;
    if (all_regular_ && !batch.file.empty() && !std::exchange(caught_up_, true))
      batch.records.push_back({.kind = Record::kSnapshotEnd});
    if (Watches()) RETURN_IF_ERROR(Scan());
    return State::kIdle;
  }

  int descriptor() const override {
    const InputFile* only = files_.size() == 1 ? files_[0].file.get() : nullptr;
    return only == nullptr || only->is_regular() ? -1 : only->descriptor();
  }

 private:
  struct Entry {
    std::string path;
    std::unique_ptr<InputFile> file;
    std::optional<FileBookmarks::Claim> claim;

    absl::Status Open(const FileSourceOptions& options, const Targets& targets) {
      if (file != nullptr) return absl::OkStatus();
      ASSIGN_OR_RETURN(file, InputFile::Open(path, options, targets));
      if (!claim) return absl::OkStatus();
      if (claim->used != 0 && !claim->note.Fits(file->descriptor()))
        claim = {.origin = NewOrigin(), .warning = kWasReplaced};
      file->Resume(*claim);
      return absl::OkStatus();
    }
  };

  // Finds an open file's bookmark, or starts one. Gives the origins that it has made obsolete.
  std::vector<std::string> Claim(Entry& entry) {
    InputFile& file = *entry.file;
    if (!bookmarks_ || !file.is_regular()) return {};
    const FileNote note = file.note();
    entry.claim = bookmarks_->TakeFor(note, file.descriptor());
    file.Resume(*entry.claim);
    return bookmarks_->EarlierContents(note, file.descriptor());
  }

  bool Watches() const { return options_.follow && !options_.patterns.empty() && all_regular_; }

  absl::Status Add(const std::string& path) {
    ASSIGN_OR_RETURN(std::unique_ptr<InputFile> file, InputFile::Open(path, options_, targets_));
    if (!known_.insert(file->identity()).second) return absl::OkStatus();
    all_regular_ &= file->is_regular();
    if (file->is_regular() && !options_.follow) file.reset();
    files_.push_back({path, std::move(file)});
    if (bookmarks_) Claim(files_.back());
    return absl::OkStatus();
  }

  // A file is known by its inode, so one that is renamed is not read again. New ones go last, so
  // what a rotated file still has comes before them.
  absl::Status Scan() {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_scan_) return absl::OkStatus();
    next_scan_ = now + kScanPeriod;
    std::set<InputFile::Identity> named;
    for (const std::string& pattern : options_.patterns) {
      for (const std::string& path : PathsMatching(pattern)) {
        struct stat status {};
        if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
        const InputFile::Identity identity = *named.emplace(status.st_dev, status.st_ino).first;
        absl::Status added = known_.contains(identity) ? absl::OkStatus() : Add(path);
        if (!added.ok() && access(path.c_str(), F_OK) == 0) return added;
      }
    }
    for (const Entry& each : files_) each.file->SetRotated(!named.contains(each.file->identity()));
    return absl::OkStatus();
  }

  const FileSourceOptions options_;
  const Targets targets_;
  std::deque<Entry> files_;                 // That have not ended.
  std::optional<FileBookmarks> bookmarks_;  // Only with stored state.
  std::set<InputFile::Identity> known_;
  size_t next_ = 0;
  bool all_regular_ = true;
  bool caught_up_ = false;
  std::chrono::steady_clock::time_point next_scan_;
};

}  // namespace

std::string LiteralPattern(const std::string& path) {
  std::string pattern;
  for (const char c : path) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

absl::StatusOr<std::unique_ptr<Source>> OpenFileSource(const FileSourceOptions& options,
                                                       const Targets& targets) {
  auto source = std::make_unique<FileSource>(options, targets);
  RETURN_IF_ERROR(source->Open());
  return source;
}

}  // namespace freshet
