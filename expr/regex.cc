#include "expr/regex.h"

#include <re2/re2.h>

#include <array>
#include <memory>

#include "expr/json/writer.h"

namespace freshet::expr {

absl::StatusOr<bool> RegexSearch(std::string_view pattern, std::string_view text) {
  thread_local std::array<std::unique_ptr<const RE2>, 251> cache;
  std::unique_ptr<const RE2>& regex = cache[std::hash<std::string_view>()(pattern) % cache.size()];
  if (regex == nullptr || regex->pattern() != pattern)
    regex = std::make_unique<RE2>(pattern, RE2::Quiet);
  if (!regex->ok()) return Invalid("bad regular expression ", Quote(pattern), ": ", regex->error());
  return RE2::PartialMatch(text, *regex);
}

}  // namespace freshet::expr
