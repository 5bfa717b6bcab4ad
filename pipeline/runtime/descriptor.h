// An open file, which closes with its owner.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "expr/status.h"

namespace freshet {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  static Descriptor CopyOf(int number);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  int number() const { return number_; }  // Negative if it could not be opened.

 private:
  int number_;
};

// For Source::descriptor(), where another thread gathers the input. It is readable once rung, and
// until it is answered.
class Doorbell {
 public:
  Doorbell();

  void Ring() const;
  void Answer() const;  // Before taking what was gathered.
  int descriptor() const { return event_.number(); }

 private:
  Descriptor event_;
};

absl::Status SystemError(const std::string& name);  // From errno.
absl::Status SyncFolder(const std::string& path);   // So that the names in it last.
absl::StatusOr<std::string> ReadWholeFile(const std::string& path);
// absl::CancelledError if nobody reads any more.
absl::Status WriteAll(int descriptor, std::string_view bytes);

}  // namespace freshet
