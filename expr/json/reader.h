// JSON text to values. All of a text is validated, but only the fields asked for are built.
// Of two fields with one name, the last counts.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "expr/json/fields.h"
#include "expr/status.h"

namespace freshet {

inline constexpr size_t kDefaultMaxDepth = 512;

// One thread at a time.
class JsonReader {
 public:
  // This many bytes after a text must be readable; their content does not matter.
  static constexpr size_t kPadding = 64;
  static constexpr size_t kMostMembers = 12;  // For FindMembers().

  // `envelopes` is how many levels around a document do not count toward its depth.
  explicit JsonReader(size_t max_depth = kDefaultMaxDepth, size_t envelopes = 0);
  ~JsonReader();

  // The other methods read the text last parsed, which must stay alive until then.
  absl::Status Parse(std::string_view text);

  Value Root(const Projection& projection);
  // The whole text, with the digits of each fraction as text, for where a double would lose some.
  Value RootWithDigits() const;

  // Finds these fields of the root in one pass; false if it is no object.
  bool FindMembers(std::span<const Value> names);
  // The same within the field that was found for names[index], in place of those. If it is
  // no object, they stay.
  bool FindMembersIn(size_t index, std::span<const Value> names);
  // The field found for names[index], or null.
  Value Member(size_t index, const Projection& projection);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// A whole text that needs no padding.
absl::StatusOr<Value> ParseJson(std::string_view text);

bool IsUtf8(std::string_view text);

}  // namespace freshet
