// PostgreSQL's regular expressions, run by RE2. What RE2 cannot do is refused by name.
// Each thread keeps the ones it compiled last.
#pragma once

#include <string_view>
#include <vector>

#include "dbsp/value/value.h"
#include "expr/status.h"

namespace freshet::expr {

// The whole match and then each group. A group that took no part has no data().
using RegexMatch = std::vector<std::string_view>;

class PosixRegex {
 public:
  // The result is valid until this thread next calls it. With `for_extent`, a pattern is refused if
  // RE2 might not end its match where PostgreSQL does.
  static absl::StatusOr<const PosixRegex*> Get(std::string_view pattern, bool ignore_case,
                                               bool for_extent);
  virtual ~PosixRegex() = default;

  virtual bool Occurs(std::string_view text) const = 0;
  // The first and longest match that starts at `from` or later; empty if there is none.
  virtual RegexMatch Find(std::string_view text, size_t from) const = 0;
};

// A list of the groups of the first match, or of the whole match if there are no groups; or null.
absl::StatusOr<Value> FirstMatchGroups(std::string_view text, std::string_view pattern,
                                       bool ignore_case);

}  // namespace freshet::expr
