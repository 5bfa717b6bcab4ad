// The test inside `[?...]`. A filter never fails: what makes no sense is absent, or false.
#pragma once

#include <vector>

#include "expr/path/path.h"

namespace freshet::expr {

struct Filter {
  enum Kind : uint8_t {
    // Values.
    kLiteral,
    kQuery,  // As a test, whether it matches anything.
    kLength,
    kCount,
    kValue,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    // Tests.
    kOr,
    kAnd,
    kNot,
    kEqual,
    kLess,
    kLessOrEqual,
    kIn,
    kEmpty,
    kRegex,   // RE2, anywhere in the text.
    kSearch,  // I-Regexp (RFC 9485), anywhere in the text.
    kMatch,   // I-Regexp, the whole text.
  };

  Kind kind = kLiteral;
  std::vector<Filter> operands;
  Value literal;
  Path path;
  bool from_root = false;

  bool is_test() const { return kind >= kOr; }
};

bool Holds(const Filter& filter, const Value& candidate, Search& search);

}  // namespace freshet::expr
