#include "expr/path/path.h"

#include <algorithm>
#include <set>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "expr/path/filter.h"

namespace freshet::expr {
namespace {

// The functions below call `visit` for each match until it returns true, and say whether it did.
// Running out of steps stops them in the same way.

bool VisitSlice(const Selector& slice, int64_t size, const auto& visit) {
  if (slice.step == 0) return false;
  const bool forward = slice.step > 0;
  const int64_t low = forward ? 0 : -1;
  const int64_t high = forward ? size : size - 1;
  const auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, low, high) : otherwise;
  };
  const int64_t end = bound(slice.end, forward ? high : low);
  for (int64_t i = bound(slice.start, forward ? low : high); forward ? i < end : i > end;
       i += slice.step) {
    if (visit(i)) return true;
  }
  return false;
}

// Visits positions in node.items().
bool VisitSlots(const Selector& selector, const Value& node, Search& search, const auto& visit) {
  if (!search.TakeStep()) return true;
  if (!node.has_items()) return false;
  const int64_t size = std::ssize(node.items());
  switch (selector.kind) {
    case Selector::kName: {
      const Value* field = node.Find(selector.name);
      return field != nullptr && visit(field - node.items().data());
    }
    case Selector::kIndex: {
      const int64_t index = selector.index < 0 ? selector.index + size : selector.index;
      return node.is_list() && index >= 0 && index < size && visit(index);
    }
    case Selector::kSlice:
      return node.is_list() && VisitSlice(selector, size, visit);
    default:
      for (int64_t i = 0; i < size; ++i) {
        if (!search.TakeStep()) return true;
        if ((selector.filter == nullptr || Holds(*selector.filter, node[i], search)) && visit(i))
          return true;
      }
      return false;
  }
}

// If a match stops the walk, `trail` gets the positions that lead to it, last first.
bool Walk(std::span<const Segment> segments, const Value& node, Search& search,
          std::vector<size_t>* trail, const auto& visit) {
  if (segments.empty()) return !search.TakeStep() || visit(node);
  const auto enter = [&](std::span<const Segment> rest, size_t slot) {
    if (!Walk(rest, node[slot], search, trail, visit)) return false;
    if (trail != nullptr) trail->push_back(slot);
    return true;
  };
  for (const Selector& selector : segments.front().selectors) {
    if (VisitSlots(selector, node, search,
                   [&](size_t slot) { return enter(segments.subspan(1), slot); })) {
      return true;
    }
  }
  if (!segments.front().descends || !node.has_items()) return false;
  for (size_t slot = 0; slot < node.items().size(); ++slot) {
    if (enter(segments, slot)) return true;
  }
  return false;
}

// What to put in a missing field so that `rest` can be set in it.
absl::StatusOr<Value> BlankFor(std::span<const Segment> rest) {
  constexpr int64_t kLongestPadding = 1'000'000;
  if (rest.empty()) return Value();
  if (rest.front().Is(Selector::kName)) return MakeObject({});
  const int64_t index = rest.front().selectors.front().index;
  if (rest.size() > 1 || !rest.front().Is(Selector::kIndex) || index < 0)
    return Invalid("there is no list for ", rest.front().text);
  if (index >= kLongestPadding) {
    return Invalid("there is no list for ", rest.front().text, ", and a new one has at most ",
                   kLongestPadding, " items");
  }
  return Value::BlankList(index + 1);
}

absl::Status SetBelow(std::span<const Segment> segments, Value& node, Search& search,
                      const Value& value) {
  if (!search.TakeStep()) return absl::OkStatus();
  if (segments.empty()) {
    node = value;
    return absl::OkStatus();
  }
  const Segment& segment = segments.front();
  if (segment.descends) return Invalid("`..` cannot be written to");
  if (!node.has_items() || (segment.Is(Selector::kName) && node.is_list())) {
    return Invalid(segment.text, " leads into ", TypeName(node.type()));
  }
  if (segment.Is(Selector::kName) && node.Find(segment.selectors[0].name) == nullptr) {
    ASSIGN_OR_RETURN(Value blank, BlankFor(segments.subspan(1)));
    node.Set(segment.selectors[0].name, std::move(blank));
  }
  std::vector<size_t> slots;
  for (const Selector& selector : segment.selectors) {
    VisitSlots(selector, node, search, [&](size_t slot) {
      slots.push_back(slot);
      return false;
    });
  }
  if (slots.empty() && segment.Is(Selector::kIndex))
    return Invalid("there is no item ", segment.text);
  for (const size_t slot : slots) {
    RETURN_IF_ERROR(SetBelow(segments.subspan(1), node.Edit()[slot], search, value));
  }
  return absl::OkStatus();
}

// Whether two of them can select the same item.
bool MayRepeat(const std::vector<Selector>& selectors) {
  std::set<Value, ValueLess> places;
  return selectors.size() > 1 && !std::ranges::all_of(selectors, [&](const Selector& each) {
           if (each.kind == Selector::kName) return places.insert(each.name).second;
           return each.kind == Selector::kIndex && each.index >= 0 &&
                  places.insert(Value::Int(each.index)).second;
         });
}

bool IsName(const Segment& segment) { return segment.Is(Selector::kName); }

}  // namespace

Path::Path(std::vector<Segment> segments) : segments_(std::move(segments)) {
  for (const Segment& segment : segments_) {
    if (segment.descends) ++forks_;
    if (MayRepeat(segment.selectors)) ++forks_;
    for (const Selector& selector : segment.selectors) {
      if (selector.filter != nullptr) forks_ += ForksIn(*selector.filter);
    }
  }
}

// A query from `$` is walked again for each candidate, and the second of two that are compared
// for each match of the first. Either is enough to retrace.
int Path::ForksIn(const Filter& filter) {
  const auto matches_many = [](const Filter& query) { return !query.path.IsSingular(); };
  if (filter.from_root && matches_many(filter)) return 2;
  if (filter.kind >= Filter::kEqual && std::ranges::count_if(filter.operands, matches_many) > 1)
    return 2;
  int forks = filter.path.forks_;
  for (const Filter& operand : filter.operands) forks = std::max(forks, ForksIn(operand));
  return forks;
}

Path Path::Field(std::string_view name) {
  const auto is_simple = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
  };
  const Value text = Value::Text(name);
  name = Unmarked(text);
  const bool dotted = !name.empty() && std::ranges::all_of(name, is_simple);
  return Path({{.selectors = {{.name = text}},
                .text = dotted ? Cat(".", name) : Cat("[", ToJson(Value::Text(name)), "]")}});
}

bool Path::IsPlain() const { return std::ranges::all_of(segments_, IsName); }

bool Path::IsSingular() const {
  return std::ranges::all_of(segments_,
                             [](const Segment& s) { return IsName(s) || s.Is(Selector::kIndex); });
}

bool Path::ReadsRoot() const { return std::ranges::any_of(segments_, &Segment::reads_root); }

std::vector<Value> Path::LeadingNames() const {
  std::vector<Value> names;
  for (const Segment& segment : segments_) {
    if (!IsName(segment)) break;
    names.push_back(segment.selectors[0].name);
  }
  return names;
}

std::string Path::ToString() const {
  std::string text = "$";
  for (const Segment& segment : segments_) text += segment.text;
  return text;
}

Path Path::Without(size_t leading_segments) const {
  const std::span<const Segment> rest = segments().subspan(leading_segments);
  return Path({rest.begin(), rest.end()});
}

Path Path::Then(const Path& rest) const {
  std::vector<Segment> whole = segments_;
  whole.insert(whole.end(), rest.segments_.begin(), rest.segments_.end());
  return Path(std::move(whole));
}

const Value* Path::First(const Value& start) const {
  int64_t steps_left = INT64_MAX;
  Search search{start, steps_left};
  return First(start, search);
}

const Value* Path::First(const Value& start, Search& search) const {
  const Value* first = nullptr;
  Walk(segments_, start, search, nullptr, [&](const Value& match) {
    first = &match;
    return true;
  });
  return first;
}

bool Path::Any(const Value& start, Search& search,
               const std::function<bool(const Value&)>& accept) const {
  return Walk(segments_, start, search, nullptr, accept);
}

Value* Path::Edit(Value& document) const {
  thread_local std::vector<size_t> trail;
  trail.clear();
  int64_t steps_left = INT64_MAX;
  Search search{document, steps_left};
  if (!Walk(segments_, document, search, &trail, [](const Value&) { return true; })) return nullptr;
  Value* place = &document;
  for (size_t i = trail.size(); i-- > 0;) place = &place->Edit()[trail[i]];
  return place;
}

absl::Status Path::Set(Value& document, const Value& value) const {
  int64_t steps_left = INT64_MAX;
  return Set(document, value, steps_left);
}

absl::Status Path::Set(Value& document, const Value& value, int64_t& steps_left) const {
  const Value root = ReadsRoot() ? document : kNull;
  Search search{root, steps_left};
  const absl::Status status = SetBelow(segments_, document, search, value);
  return status.ok() ? status : Invalid("cannot set ", ToString(), ": ", MessageOf(status));
}

}  // namespace freshet::expr
