// How a later run knows a file again, and that it still starts as it did.
#pragma once

#include <optional>
#include <string>

#include "pipeline/runtime/source.h"

namespace freshet {

// Of the first and the last 16 KiB of a file's first `size` bytes. Empty if it is shorter.
std::string DigestOfEnds(int descriptor, uint64_t size);

inline constexpr const char* kStandardInput = "/dev/stdin";  // As a path.

struct FileNote {
  std::string written;    // Its path, as the user gave it.
  std::string path;       // The same, absolute.
  Value inode;            // With its time of birth, since the number is used again.
  bool is_plain = false;  // Offsets count its own bytes: it is not packed or transcoded.
  uint64_t size = 0;      // That had been read.
  std::string digest;
  Position a_break;  // Before the batch.

  // With nothing read.
  static FileNote Of(const std::string& path, int descriptor);
  static std::optional<FileNote> From(const Value& note);  // Unless it is another source's.
  Value ToValue() const;

  bool Fits(int descriptor) const { return DigestOfEnds(descriptor, size) == digest; }
  // For no more than the bytes up to `offset`, if it can be, so that the rest may be corrected.
  FileNote UpTo(uint64_t offset) const;
};

inline constexpr const char* kWasReplaced =
    "the file was replaced or cut short since the last run; reading it from its start";

// An origin that no stream has had.
std::string NewOrigin();

// The bookmarks that no file has claimed yet.
class FileBookmarks {
 public:
  struct Claim {
    std::string origin;
    uint64_t used = 0;
    FileNote note;
    std::string warning;  // For the file's first batch.
  };

  explicit FileBookmarks(const Bookmarks& bookmarks);

  // A file keeps its bookmark when it is renamed, or when a copy takes its name, in any folder.
  // Otherwise it gets a new origin.
  Claim TakeFor(const FileNote& file, int descriptor);
  // The origins of what this very file held before it was rewritten.
  std::vector<std::string> EarlierContents(const FileNote& file, int descriptor) const;

 private:
  struct Open {
    Claim claim;
    bool has_lost_its_name = false;  // To a later file.
  };
  std::vector<Open> open_;  // Newest first.
};

}  // namespace freshet
