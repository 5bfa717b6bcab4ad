#include "expr/path/filter.h"

#include <algorithm>
#include <cmath>

#include "dbsp/value/compare.h"
#include "expr/functions/characters.h"
#include "expr/regex.h"

namespace freshet::expr {
namespace {

using Maybe = std::optional<Value>;  // Absent is not null.

// In an I-Regexp, `.` matches neither kind of line end.
std::string FromIRegexp(std::string_view pattern) {
  std::string translated;
  bool in_class = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '[' || c == ']') in_class = c == '[';
    if (c == '\\') {
      translated += pattern.substr(i++, 2);
    } else if (c == '.' && !in_class) {
      translated += R"([^\n\r])";
    } else {
      translated += c;
    }
  }
  return translated;
}

bool MatchesPattern(Filter::Kind kind, std::string_view text, std::string_view pattern) {
  if (kind == Filter::kRegex) return RegexSearch(pattern, text).value_or(false);
  const std::string translated = FromIRegexp(pattern);
  return RegexSearch(kind == Filter::kMatch ? Cat("^(?:", translated, ")$") : translated, text)
      .value_or(false);
}

bool Relates(Filter::Kind kind, const Maybe& a, const Maybe& b) {
  if (!a || !b) return kind == Filter::kEqual && !a && !b;
  const bool texts = a->is_text() && b->is_text();
  const bool ordered = texts || (a->is_number() && b->is_number());
  switch (kind) {
    case Filter::kEqual:
      return Equal(*a, *b);
    case Filter::kLess:
      return ordered && Compare(*a, *b) < 0;
    case Filter::kLessOrEqual:
      return ordered && Compare(*a, *b) <= 0;
    case Filter::kIn:
      return b->is_list() &&
             std::ranges::any_of(b->items(), [&](const Value& item) { return Equal(item, *a); });
    default:
      return texts && MatchesPattern(kind, a->as_text(), b->as_text());
  }
}

Maybe LengthOf(const Maybe& value) {
  if (value && value->is_text()) return Value::Int(CountCharacters(value->as_text()));
  if (value && value->has_items()) return Value::Int(std::ssize(value->items()));
  return std::nullopt;
}

Maybe Calculate(Filter::Kind kind, const Maybe& a, const Maybe& b) {
  if (!a || !b || !a->is_number() || !b->is_number()) return std::nullopt;
  const double x = a->ToDouble();
  const double y = b->ToDouble();
  double result = x + y;
  if (kind == Filter::kSubtract) result = x - y;
  if (kind == Filter::kMultiply) result = x * y;
  if (kind == Filter::kDivide) result = x / y;
  return std::isfinite(result) ? Maybe(Value::Double(result)) : std::nullopt;
}

struct FilterScope {
  const Value& candidate;
  Search& search;

  const Value& StartOf(const Filter& query) const {
    return query.from_root ? search.root : candidate;
  }

  bool AnyMatch(const Filter& query, const auto& accept) const {
    return query.path.Any(StartOf(query), search, accept);
  }

  int64_t CountMatches(const Filter& query, int64_t most = INT64_MAX) const {
    int64_t count = 0;
    AnyMatch(query, [&](const Value& /*match*/) { return ++count == most; });
    return count;
  }

  Maybe ValueOf(const Filter& filter) const {
    const std::vector<Filter>& operands = filter.operands;
    if (filter.is_test()) return Value::Bool(Test(filter));
    switch (filter.kind) {
      case Filter::kLiteral:
        return filter.literal;
      case Filter::kQuery: {
        const Value* first = filter.path.First(StartOf(filter), search);
        return first == nullptr ? std::nullopt : Maybe(*first);
      }
      case Filter::kLength:
        return LengthOf(ValueOf(operands[0]));
      case Filter::kCount:
        return Value::Int(CountMatches(operands[0]));
      case Filter::kValue:
        return CountMatches(operands[0], 2) == 1 ? ValueOf(operands[0]) : std::nullopt;
      default:
        return Calculate(filter.kind, ValueOf(operands[0]), ValueOf(operands[1]));
    }
  }

  // Where a query has several matches, which only the classic dialect allows, any will do.
  bool AnyValue(const Filter& filter, const auto& accept) const {
    if (filter.kind != Filter::kQuery || filter.path.IsSingular()) return accept(ValueOf(filter));
    return AnyMatch(filter, accept);
  }

  bool Test(const Filter& filter) const {
    const std::vector<Filter>& operands = filter.operands;
    switch (filter.kind) {
      case Filter::kOr:
        return Test(operands[0]) || Test(operands[1]);
      case Filter::kAnd:
        return Test(operands[0]) && Test(operands[1]);
      case Filter::kNot:
        return !Test(operands[0]);
      case Filter::kEmpty:
        return Relates(Filter::kEqual, LengthOf(ValueOf(operands[0])), Value::Int(0));
      case Filter::kQuery:
        return ValueOf(filter).has_value();
      default:
        if (!filter.is_test()) return Relates(Filter::kEqual, ValueOf(filter), Value::Bool(true));
        return AnyValue(operands[0], [&](const Maybe& a) {
          return AnyValue(operands[1], [&](const Maybe& b) { return Relates(filter.kind, a, b); });
        });
    }
  }
};

}  // namespace

bool Holds(const Filter& filter, const Value& candidate, Search& search) {
  return FilterScope{candidate, search}.Test(filter);
}

}  // namespace freshet::expr
