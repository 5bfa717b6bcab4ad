#include "connectors/file/file_note.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <ranges>
#include <set>

#include "dbsp/value/compare.h"
#include "dbsp/value/digest.h"
#include "dbsp/value/shape.h"
#include "pipeline/engine.h"
#include "pipeline/runtime/descriptor.h"

namespace freshet {

std::string DigestOfEnds(int descriptor, uint64_t size) {
  constexpr uint64_t kEnd = uint64_t{16} << 10;
  const auto each = static_cast<ssize_t>(std::min(size, kEnd));
  std::string ends(2 * each, 0);
  const bool is_whole =
      pread(descriptor, ends.data(), each, 0) == each &&
      pread(descriptor, ends.data() + each, each, static_cast<off_t>(size) - each) == each;
  return is_whole ? DigestOf(ends) : "";
}

FileNote FileNote::Of(const std::string& path, int descriptor) {
  struct statx status {};
  statx(descriptor, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status);
  std::error_code unused;
  return {path, std::filesystem::absolute(path, unused).lexically_normal(),
          Value::List({Value::Int(static_cast<int64_t>(status.stx_ino)),
                       Value::Int(status.stx_btime.tv_sec), Value::Int(status.stx_btime.tv_nsec)})};
}

std::optional<FileNote> FileNote::From(const Value& note) {
  if (note.Find("inode") == nullptr) return std::nullopt;
  const auto text = [&](const char* name) { return std::string(FieldOf(note, name).as_text()); };
  const auto count = [&](const char* name) {
    return static_cast<uint64_t>(FieldOf(note, name).as_int());
  };
  return FileNote{text("file"),
                  text("path"),
                  FieldOf(note, "inode"),
                  FieldOf(note, "plain").as_bool(),
                  count("size"),
                  text("digest"),
                  {FieldOf(note, "line").as_int(), count("break")}};
}

Value FileNote::ToValue() const {
  return MakeObject({{"file", Value::Text(written)},
                     {"path", Value::Text(path)},
                     {"inode", inode},
                     {"plain", Value::Bool(is_plain)},
                     {"size", Value::Int(static_cast<int64_t>(size))},
                     {"digest", Value::Text(digest)},
                     {"line", Value::Int(a_break.line)},
                     {"break", Value::Int(static_cast<int64_t>(a_break.offset))}});
}

FileNote FileNote::UpTo(uint64_t offset) const {
  FileNote shorter = *this;
  if (!is_plain || offset >= size) return shorter;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!Fits(file.number())) return shorter;
  shorter.size = offset;
  shorter.digest = DigestOfEnds(file.number(), offset);
  return shorter;
}

// They sort by age.
std::string NewOrigin() {
  static std::atomic<int64_t> count = 0;
  static const int64_t kStart = WallClock().micros;
  return Cat("file ", kStart + count++);
}

FileBookmarks::FileBookmarks(const Bookmarks& bookmarks) {
  std::set<std::string> paths;
  for (const auto& [origin, bookmark] : std::views::reverse(bookmarks)) {
    const std::optional<FileNote> note = FileNote::From(bookmark.note);
    if (note) open_.push_back({{origin, bookmark.offset, *note}, !paths.insert(note->path).second});
  }
}

FileBookmarks::Claim FileBookmarks::TakeFor(const FileNote& file, int descriptor) {
  const auto take = [&](const auto& is_it) -> std::optional<Claim> {
    const auto found = std::ranges::find_if(open_, [&](const Open& each) {
      const FileNote& note = each.claim.note;
      return is_it(each) && note.is_plain == file.is_plain && note.Fits(descriptor);
    });
    if (found == open_.end()) return std::nullopt;
    Claim claim = std::move(found->claim);
    open_.erase(found);
    return claim;
  };
  const auto is_same_file = [&](const Open& each) {
    return Equal(each.claim.note.inode, file.inode);
  };
  const auto has_its_path = [&](const Open& each) {
    return !each.has_lost_its_name && each.claim.note.path == file.path;
  };
  const auto has_its_name = [&](const Open& each) {
    using Path = std::filesystem::path;
    return !each.has_lost_its_name &&
           Path(each.claim.note.path).filename() == Path(file.path).filename();
  };
  if (std::optional<Claim> claim = take(is_same_file)) return *claim;
  if (std::optional<Claim> claim = take(has_its_path)) return *claim;
  if (file.path != kStandardInput && std::ranges::any_of(open_, has_its_path))
    return {.origin = NewOrigin(), .warning = kWasReplaced};
  Claim claim = take(has_its_name).value_or(Claim{NewOrigin()});
  if (!claim.note.path.empty())
    claim.warning =
        Cat("this is taken for a copy of ", claim.note.path, ", and read on from there");
  return claim;
}

std::vector<std::string> FileBookmarks::EarlierContents(const FileNote& file,
                                                        int descriptor) const {
  std::vector<std::string> origins;
  for (const auto& [claim, unused] : open_) {
    if (Equal(claim.note.inode, file.inode) && !claim.note.Fits(descriptor))
      origins.push_back(claim.origin);
  }
  return origins;
}

}  // namespace freshet
