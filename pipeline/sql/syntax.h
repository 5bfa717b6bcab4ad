// SQL text as PostgreSQL's own parser reads it. Kinds and fields have the names that they have in
// libpg_query's pg_query.proto, and are looked up by name, so its large header stays in one file.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "expr/located.h"

namespace freshet::sql {

// A node of the tree, or none. It keeps the tree alive. Asking for a field that its kind does not
// have is a bug, and throws std::logic_error.
class Syntax {
 public:
  Syntax() = default;

  explicit operator bool() const { return message_ != nullptr; }
  std::string_view kind() const;
  bool Is(std::string_view wanted) const { return kind() == wanted; }

  Syntax operator[](const char* field) const;
  std::vector<Syntax> List(const char* field) const;
  std::vector<std::string> Names(const char* field) const;  // A list of String nodes.
  std::string String(const char* field) const;
  std::string_view Choice(const char* field) const;  // The name of an enum's value.
  int64_t Number(const char* field) const;
  bool Has(const char* field) const;  // It is set, true or not empty.

  // Whether the two are written alike. `same_column` judges two ColumnRef nodes that are not.
  using ColumnJudge = std::function<bool(const Syntax&, const Syntax&)>;
  bool IsLike(const Syntax& other, const ColumnJudge& same_column) const;

  std::vector<Syntax> Children() const;
  // Whether it or any node below it passes.
  bool Contains(const std::function<bool(const Syntax&)>& test) const;

  // Whether this part of the dotted name that starts here is in double quotes.
  bool IsQuoted(size_t part = 0) const;
  Place place() const;
  std::string FirstWords() const;  // The leading keywords of a statement.
  std::string Source() const;      // The whole of a statement, as it was written.

  // The message, with the place before it, and after it the line with a caret.
  template <class... Parts>
  absl::Status Refuse(const Parts&... parts) const {
    return Pointing(Cat(parts...));
  }
  template <class... Parts>
  absl::Status Unsupported(const Parts&... parts) const {
    return Refuse(parts..., " is not supported");
  }
  template <class T>
  absl::StatusOr<T> Blame(absl::StatusOr<T> result) const {
    if (result.ok()) return result;
    return Refuse(MessageOf(result.status()));
  }
  absl::Status Blame(const absl::Status& status) const {
    return status.ok() ? status : Refuse(MessageOf(status));
  }
  // Each pair is a field, and what users call it.
  absl::Status RefuseAnyOf(std::initializer_list<std::pair<const char*, const char*>> fields) const;

 private:
  friend absl::StatusOr<std::vector<Syntax>> Parse(std::string_view sql, const Place& start,
                                                   bool lines_count);
  struct Tree;

  Syntax Child(const void* message) const;
  size_t offset() const;
  absl::Status Pointing(const std::string& message) const;

  std::shared_ptr<const Tree> tree_;
  const void* message_ = nullptr;
  size_t statement_offset_ = 0;
  bool is_statement_ = false;
};

// The statements of a text. `start` is the place of its first line. Unless `lines_count`, messages
// give that place for all of it.
absl::StatusOr<std::vector<Syntax>> Parse(std::string_view sql, const Place& start,
                                          bool lines_count = true);
// The same, for a text that must be one SELECT or VALUES.
absl::StatusOr<Syntax> ParseQuery(std::string_view sql, const Place& start,
                                  bool lines_count = true);

}  // namespace freshet::sql
