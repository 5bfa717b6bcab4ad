// SQL text and its tokens: what can be known of it before it is parsed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "expr/located.h"

namespace freshet::sql {

class Text {
 public:
  struct Token {
    size_t start = 0;
    size_t end = 0;
    bool is_keyword = false;
    bool is_operand = false;  // A name or a constant.
  };

  Text(std::string_view sql, Place start, bool lines_count);

  // Finds the tokens. Refuses what the parser, which recurses, or a reader of its tree could not
  // safely take, and characters that only look like spaces and quotes.
  absl::Status Scan();

  const std::string& sql() const { return sql_; }
  // Without comments: the tokens from the first that starts at or after `offset`.
  std::span<const Token> TokensFrom(size_t offset) const;
  std::string_view Spelling(const Token& token) const;

  Place PlaceOf(size_t offset) const;
  absl::Status Refuse(size_t offset, const std::string& message) const;
  // As the parser counts: in characters, from 1.
  absl::Status RefuseAtCharacter(int position, const std::string& message) const;

 private:
  absl::Status CheckNames() const;
  absl::Status CheckDepth() const;

  std::string sql_;
  Place start_;
  std::vector<size_t> line_ends_;  // None unless lines count.
  std::vector<Token> tokens_;
};

// For a prompt: the length of the first statement with its semicolon, or 0 if none has ended.
// `begun` says whether there is anything but space and comments.
struct Extent {
  size_t first_statement = 0;
  bool begun = false;
};
Extent ExtentOf(const std::string& sql);

}  // namespace freshet::sql
