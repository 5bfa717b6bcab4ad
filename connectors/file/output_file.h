// A sink's own file, which a later run takes up where it was confirmed.
//
// What comes again is compared with what is there, and the file is cut only where they differ.
// So a reader that follows the file sees no line twice.
#pragma once

#include "dbsp/value/value.h"
#include "pipeline/runtime/descriptor.h"

namespace freshet {

class OutputFile {
 public:
  // The descriptor is the caller's, and is open to read and write. `format` is in words.
  OutputFile(std::string path, int descriptor, std::string format)
      : path_(std::move(path)), descriptor_(descriptor), format_(std::move(format)) {}

  // False unless the file is as the note says. It is then emptied by the first Confirm().
  bool Resume(const Value& note);
  absl::Status Write(std::string_view bytes);
  absl::StatusOr<Value> Confirm();

 private:
  absl::Status CutHere();

  std::string path_;
  int descriptor_;
  std::string format_;
  int64_t size_ = 0;      // Of what this run vouches for.
  bool has_more_ = true;  // After that, from an earlier run.
  Value note_;
};

}  // namespace freshet
