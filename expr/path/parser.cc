// The grammar of both JSONPath dialects, by recursive descent.

#include <algorithm>
#include <array>

#include "expr/path/filter.h"
#include "expr/path/scanner.h"

namespace freshet::expr {
namespace {

Filter Combine(Filter::Kind kind, Filter operand) {
  Filter combined{.kind = kind};
  combined.operands.push_back(std::move(operand));
  return combined;
}

Filter Combine(Filter::Kind kind, Filter first, Filter second) {
  Filter combined = Combine(kind, std::move(first));
  combined.operands.push_back(std::move(second));
  return combined;
}

constexpr size_t kMostSegments = 200;
constexpr int kMostParts = 2000;
constexpr int kDeepestFilter = 8;

class PathParser {
 public:
  PathParser(std::string_view text, Dialect dialect) : in_(text, dialect) {}

  absl::StatusOr<Path> Parse() {
    if (!in_.Take("$")) in_.Fail("a path starts with `$`");
    Path path = Segments();
    if (!in_.AtEnd()) in_.Fail("expected `.` or `[`; write an unusual name as ['name']");
    RETURN_IF_ERROR(in_.status());
    return path;
  }

 private:
  Path Segments() {
    std::vector<Segment> segments;
    while (Spend()) {
      const size_t before = in_.position();
      if (in_.strict()) in_.SkipSpace();
      if (in_.Peek() != '.' && in_.Peek() != '[') {
        in_.Rewind(before);
        break;
      }
      segments.push_back(OneSegment());
      // Writing to a path makes a document as deep as it is long.
      if (segments.size() > kMostSegments)
        in_.Fail(Cat("the path has over ", kMostSegments, " steps"));
    }
    return Path(std::move(segments));
  }

  Segment OneSegment() {
    const size_t start = in_.position();
    const int root_queries = root_queries_;
    Segment segment{.descends = in_.Take("..")};
    const bool dotted = segment.descends ? in_.Peek() != '[' : in_.Take(".");
    if (!dotted) {
      in_.Expect("[");
      in_.SkipSpace();
      do {
        segment.selectors.push_back(BracketedSelector());
      } while (in_.TakeSpaced(","));
      in_.Expect("]");
    } else if (in_.Take("*")) {
      segment.selectors.push_back({.kind = Selector::kWildcard});
    } else {
      segment.selectors.push_back({.name = in_.Name(open_filters_ > 0)});
    }
    segment.reads_root = root_queries_ != root_queries;
    segment.text = in_.Since(start);
    return segment;
  }

  Selector BracketedSelector() {
    if (in_.Peek() == '\'' || in_.Peek() == '"') return {.name = in_.Quoted()};
    if (in_.Take("*")) return {.kind = Selector::kWildcard};
    if (in_.TakeSpaced("?")) {
      ++open_filters_;
      auto filter = std::make_shared<const Filter>(AsTest(Disjunction()));
      --open_filters_;
      return {.kind = Selector::kFilter, .filter = std::move(filter)};
    }
    Selector slice{.kind = Selector::kSlice, .start = in_.Integer()};
    if (!in_.TakeSpaced(":")) {
      if (!slice.start) in_.Fail("expected a quoted name, an index, a slice, `*` or a filter");
      return {.kind = Selector::kIndex, .index = slice.start.value_or(0)};
    }
    slice.end = in_.Integer();
    if (in_.TakeSpaced(":")) slice.step = in_.Integer().value_or(1);
    return slice;
  }

  // In the classic dialect `&&` binds no tighter than `||`.
  Filter Disjunction() {
    Filter left = Conjunction();
    while (true) {
      const bool either = in_.TakeSpaced("||");
      if (!either && !in_.TakeSpaced("&&")) return left;
      left = Combine(either ? Filter::kOr : Filter::kAnd, AsTest(std::move(left)),
                     AsTest(Conjunction()));
    }
  }

  Filter Conjunction() {
    Filter left = Negation();
    while (in_.strict() && in_.TakeSpaced("&&")) {
      left = Combine(Filter::kAnd, AsTest(std::move(left)), AsTest(Negation()));
    }
    return left;
  }

  Filter Negation() {
    if (!Spend() || !in_.TakeSpaced("!")) return Comparison();
    return Combine(Filter::kNot, AsTest(in_.strict() ? Primary() : Negation()));
  }

  Filter Comparison() {
    Filter left = Terms();
    for (const std::string_view op : {"==", "!=", "<=", ">=", "<", ">"}) {
      if (!in_.TakeSpaced(op)) continue;
      left = AsValue(std::move(left));
      Filter right = AsValue(Terms());
      if (op[0] == '>') std::swap(left, right);
      if (op.size() == 1) return Combine(Filter::kLess, std::move(left), std::move(right));
      Filter equal = Combine(Filter::kEqual, left, right);
      if (op == "==") return equal;
      if (op == "!=") return Combine(Filter::kNot, std::move(equal));
      Filter at_most = Combine(Filter::kLessOrEqual, std::move(left), std::move(right));
      // In the RFC, equal values of any type are also at most one another.
      return in_.strict() ? Combine(Filter::kOr, std::move(at_most), std::move(equal)) : at_most;
    }
    return in_.strict() ? left : ClassicComparison(std::move(left));
  }

  Filter ClassicComparison(Filter left) {
    if (in_.TakeSpaced("=~")) return Combine(Filter::kRegex, std::move(left), Terms());
    if (in_.TakeSpaced("in")) return Combine(Filter::kIn, std::move(left), Terms());
    if (in_.TakeSpaced("empty")) {
      return Combine(Filter::kEqual, Combine(Filter::kEmpty, std::move(left)), Terms());
    }
    if (in_.TakeSpaced("exists") || in_.TakeSpaced("has")) {
      Filter exists = Combine(Filter::kNot, Combine(Filter::kNot, std::move(left)));
      return Combine(Filter::kEqual, std::move(exists), Terms());
    }
    return left;
  }

  Filter Terms() {
    Filter left = Factors();
    while (!in_.strict()) {
      const bool plus = in_.TakeSpaced("+");
      if (!plus && !in_.TakeSpaced("-")) break;
      left = Combine(plus ? Filter::kAdd : Filter::kSubtract, std::move(left), Factors());
    }
    return left;
  }

  Filter Factors() {
    Filter left = Primary();
    while (!in_.strict()) {
      const bool times = in_.TakeSpaced("*");
      if (!times && !in_.TakeSpaced("/")) break;
      left = Combine(times ? Filter::kMultiply : Filter::kDivide, std::move(left), Primary());
    }
    return left;
  }

  Filter Primary() {
    if (!Spend()) return {};
    const char next = in_.Peek();
    if (in_.TakeSpaced("(")) {
      Filter inner = AsTest(Disjunction());
      in_.Expect(")");
      return inner;
    }
    if (in_.Take("@") || in_.Take("$")) {
      if (next == '$') ++root_queries_;
      return {.kind = Filter::kQuery, .path = Segments(), .from_root = next == '$'};
    }
    if (next == '\'' || next == '"') return {.literal = in_.Quoted()};
    if (next == '-' || (next >= '0' && next <= '9')) return {.literal = in_.Number()};
    if (!in_.strict() && next == '/') return {.literal = in_.Regex()};
    if (!in_.strict() && in_.TakeSpaced("[")) return {.literal = RestOfList()};
    const std::string_view word = in_.Word();
    if (word == "true" || word == "false") return {.literal = Value::Bool(word == "true")};
    return word == "null" ? Filter() : Call(word);
  }

  Value RestOfList() {
    std::vector<Value> items;
    if (in_.Take("]")) return Value::List(items);
    do {
      const Filter item = Primary();
      if (item.kind != Filter::kLiteral) in_.Fail("a list in a filter holds only constants");
      items.push_back(item.literal);
    } while (in_.TakeSpaced(","));
    in_.Expect("]");
    return Value::List(items);
  }

  Filter Call(std::string_view name) {
    using Known = std::pair<std::string_view, Filter::Kind>;
    constexpr std::array<Known, 5> kFunctions = {{{"length", Filter::kLength},
                                                  {"count", Filter::kCount},
                                                  {"value", Filter::kValue},
                                                  {"match", Filter::kMatch},
                                                  {"search", Filter::kSearch}}};
    const auto* known = std::ranges::find(kFunctions, name, &Known::first);
    if (known == kFunctions.end() || !in_.Take("(")) {
      in_.Fail("expected `@`, `$`, a constant, or length, count, value, match or search");
      return {};
    }
    in_.SkipSpace();
    Filter call = Combine(known->second, Disjunction());
    if (call.kind == Filter::kCount || call.kind == Filter::kValue) {
      if (call.operands[0].kind != Filter::kQuery) in_.Fail(Cat(name, "() takes a path"));
    } else {
      call.operands[0] = AsValue(std::move(call.operands[0]));
    }
    if (call.is_test()) {
      if (!in_.TakeSpaced(",")) in_.Fail(Cat(name, "() takes a text and a pattern"));
      call.operands.push_back(AsValue(Disjunction()));
    }
    in_.Expect(")");
    return call;
  }

  // The RFC's typing rules.
  Filter AsTest(Filter filter) {
    if (in_.strict() && !filter.is_test() && filter.kind != Filter::kQuery) {
      in_.Fail("a value must be compared with something");
    }
    return filter;
  }
  Filter AsValue(Filter filter) {
    if (in_.strict() && (filter.is_test() || !filter.path.IsSingular())) {
      in_.Fail("expected a single value");
    }
    return filter;
  }

  // Parsing and evaluation recurse, so the size of a path is bounded.
  bool Spend() {
    if (++parts_ > kMostParts) in_.Fail(Cat("the path has over ", kMostParts, " parts"));
    if (open_filters_ > kDeepestFilter)
      in_.Fail(Cat("the path has filters within filters, over ", kDeepestFilter, " deep"));
    return in_.status().ok();
  }

  PathScanner in_;
  int parts_ = 0;
  int open_filters_ = 0;
  int root_queries_ = 0;
};

}  // namespace

absl::StatusOr<Path> Path::Parse(std::string_view text, Dialect dialect) {
  if (dialect == Dialect::kClassic && text == "$.") return Path();
  return PathParser(text, dialect).Parse();
}

}  // namespace freshet::expr
