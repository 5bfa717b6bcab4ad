// The tokens of a JSONPath. After the first failure it reports the end of the text, so a parser
// can run to its end and ask once whether all went well.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "expr/path/path.h"

namespace freshet::expr {

class PathScanner {
 public:
  PathScanner(std::string_view text, Dialect dialect)
      : text_(text), strict_(dialect == Dialect::kRfc9535) {}

  bool strict() const { return strict_; }
  const absl::Status& status() const { return status_; }
  void Fail(std::string_view cause);

  size_t position() const { return at_; }
  void Rewind(size_t position) {
    if (status_.ok()) at_ = position;
  }
  std::string_view Since(size_t position) const { return text_.substr(position, at_ - position); }
  bool AtEnd() const { return at_ == text_.size(); }
  char Peek() const { return AtEnd() ? '\0' : text_[at_]; }

  void SkipSpace();
  bool Take(std::string_view token);
  // Takes the token with the space on both sides of it, or nothing.
  bool TakeSpaced(std::string_view token);
  void Expect(std::string_view token);

  Value Name(bool in_filter);  // After a dot.
  std::string_view Word();     // A function's name or a keyword.
  Value Quoted();
  Value Regex();  // Between slashes.
  Value Number();
  std::optional<int64_t> Integer();  // nullopt if none starts here.

 private:
  std::string_view TakeWhile(auto accept);

  std::string_view text_;
  bool strict_;
  size_t at_ = 0;
  absl::Status status_;
};

}  // namespace freshet::expr
