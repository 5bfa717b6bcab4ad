#include "connectors/file/output_file.h"

#include <unistd.h>

#include <filesystem>

#include "connectors/file/file_note.h"
#include "dbsp/value/shape.h"

namespace freshet {

bool OutputFile::Resume(const Value& note) {
  const Value* size = note.Find("size");
  if (size == nullptr || FieldOf(note, "format").as_text() != format_ ||
      FieldOf(note, "digest").as_text() != DigestOfEnds(descriptor_, size->as_int()))
    return false;
  size_ = size->as_int();
  return lseek(descriptor_, size_, SEEK_SET) == size_;
}

absl::Status OutputFile::CutHere() {
  const bool fails = std::exchange(has_more_, false) && ftruncate(descriptor_, size_) != 0;
  return fails ? SystemError(path_) : absl::OkStatus();
}

absl::Status OutputFile::Write(std::string_view bytes) {
  if (has_more_) {
    std::string there(bytes.size(), 0);
    there.resize(std::max<ssize_t>(0, pread(descriptor_, there.data(), there.size(), size_)));
    const auto same = std::ranges::mismatch(there, bytes).in1 - there.begin();
    if (same < std::ssize(bytes)) {
      has_more_ = false;
      if (ftruncate(descriptor_, size_ + same) != 0) return SystemError(path_);
    }
  }
  // Bytes that are there are written all the same: a failed sync may have left them in memory only.
  size_ += std::ssize(bytes);
  const absl::Status written = WriteAll(descriptor_, bytes);
  return written.ok() ? written : absl::UnavailableError(Cat(path_, ": ", MessageOf(written)));
}

absl::StatusOr<Value> OutputFile::Confirm() {
  if (!note_.is_null() && FieldOf(note_, "size").as_int() == size_) return note_;
  RETURN_IF_ERROR(CutHere());
  if (fdatasync(descriptor_) != 0) return SystemError(path_);
  if (std::error_code unused; note_.is_null())
    RETURN_IF_ERROR(SyncFolder(std::filesystem::canonical(path_, unused).parent_path()));
  return note_ = MakeObject({{"format", Value::Text(format_)},
                             {"size", Value::Int(size_)},
                             {"digest", Value::Text(DigestOfEnds(descriptor_, size_))}});
}

}  // namespace freshet
