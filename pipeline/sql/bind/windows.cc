// Calls with OVER.

#include <algorithm>

#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/sql/bind/binder.h"

namespace freshet::sql {
namespace {

// The bits of a WindowDef's frame_options. Those for a frame's end are those for its start,
// doubled.
enum FrameOption : uint32_t {
  kWritten = 0x1,
  kRowsMode = 0x4,
  kGroupsMode = 0x8,
  kStartUnbounded = 0x20,
  kEndUnbounded = 0x100,
  kStartPreceding = 0x800,
  kStartFollowing = 0x2000,
  kAnyOffset = 0x7800,
  kAnyExclusion = 0x38000,
};

const std::map<std::string, dbsp::Numbering> kNumberings = {
    {"row_number", dbsp::Numbering::kRowNumber},
    {"rank", dbsp::Numbering::kRank},
    {"dense_rank", dbsp::Numbering::kDenseRank}};

// A window, with what it takes from those that it names.
struct WindowParts {
  std::vector<Syntax> partition;
  std::vector<Syntax> order;
  Syntax frame;
};

absl::StatusOr<WindowParts> WindowPartsOf(const Syntax& window, std::span<const Syntax> named,
                                          bool is_use) {
  const bool is_reference = is_use && window.Has("name");
  const std::string base = window.String(is_reference ? "name" : "refname");
  WindowParts parts;
  if (!base.empty()) {
    const auto found =
        std::ranges::find(named, base, [](const Syntax& each) { return each.String("name"); });
    if (found == named.end()) return window.Refuse("there is no window ", Quote(base));
    ASSIGN_OR_RETURN(parts, WindowPartsOf(*found, {named.begin(), found}, false));
    if (is_reference) return parts;
    if (window.Has("partition_clause") || (window.Has("order_clause") && !parts.order.empty()))
      return window.Refuse("cannot override the PARTITION BY or ORDER BY of window ", Quote(base));
    if ((parts.frame.Number("frame_options") & kWritten) != 0)
      return window.Refuse("cannot copy window ", Quote(base),
                           ", since it has a frame; to use it as it is, write OVER ", base);
  }
  if (window.Has("partition_clause")) parts.partition = window.List("partition_clause");
  if (window.Has("order_clause")) parts.order = window.List("order_clause");
  parts.frame = window;
  return parts;
}

std::string SignatureOf(const std::vector<ExprPtr>& list) {
  return expr::Signature(*expr::MakeCall("@list", list));
}

// Calls over one window share an operator, and so agree on the order of peers.
plan::Window& WindowFor(const plan::Arrangement& rows, const plan::Origin& origin,
                        Windows& windows) {
  for (Windows::Ordered& known : windows.ordered) {
    const plan::Arrangement& other = known.window.rows;
    if (other.ordering == rows.ordering && SignatureOf(other.keys) == SignatureOf(rows.keys) &&
        SignatureOf(other.partition) == SignatureOf(rows.partition)) {
      return known.window;
    }
  }
  return windows.ordered.emplace_back(plan::Window{rows}, origin).window;
}

Windows::Whole& WholeFor(const std::vector<ExprPtr>& partition, const plan::Origin& origin,
                         Windows& windows) {
  for (Windows::Whole& known : windows.whole) {
    if (SignatureOf(known.partition) == SignatureOf(partition)) return known;
  }
  return windows.whole.emplace_back(partition, Relation::Group(), origin);
}

}  // namespace

bool IsWindowFunction(const std::string& name) {
  return kNumberings.contains(name) || name == "lag" || name == "lead" || name == "first_value" ||
         name == "last_value";
}

absl::StatusOr<dbsp::Frame> Binder::BindFrame(const Syntax& window, bool ordered) {
  const auto options = static_cast<uint32_t>(window.Number("frame_options"));
  const auto has = [&](uint32_t bits) { return (options & bits) != 0; };
  if (has(kAnyExclusion)) return window.Unsupported("EXCLUDE in a frame");
  if (has(kGroupsMode)) return window.Unsupported("a frame of GROUPS");
  if (!has(kRowsMode)) {
    if (!has(kStartUnbounded) || has(kAnyOffset))
      return window.Unsupported(
          "a RANGE other than from UNBOUNDED PRECEDING to CURRENT ROW or UNBOUNDED FOLLOWING");
    return has(kEndUnbounded) || !ordered ? dbsp::Frame() : dbsp::Frame{std::nullopt, 0, true};
  }
  const auto bound = [&](const char* field, uint32_t factor) -> absl::StatusOr<int32_t> {
    if (!has((kStartPreceding | kStartFollowing) * factor)) return 0;
    ASSIGN_OR_RETURN(const std::optional<int64_t> rows,
                     BindCount(window[field], "a frame's offset"));
    if (rows.value_or(-1) < 0 || *rows > INT32_MAX)
      return window[field].Refuse("a frame's offset is from 0 to ", INT32_MAX);
    return static_cast<int32_t>(has(kStartPreceding * factor) ? -*rows : *rows);
  };
  dbsp::Frame frame;
  if (!has(kStartUnbounded)) {
    ASSIGN_OR_RETURN(frame.from, bound("start_offset", 1));
  }
  if (!has(kEndUnbounded)) {
    ASSIGN_OR_RETURN(frame.to, bound("end_offset", 2));
  }
  if (frame.from && frame.to && *frame.from > *frame.to)
    return window.Unsupported("a frame that ends before it starts");
  return frame;
}

// lag and lead: the one row of a frame.
absl::StatusOr<Typed> Binder::BindNeighbour(const Syntax& call, const Clause& clause,
                                            const AddColumn& add) {
  const std::vector<Syntax> written = call.List("args");
  const std::string name = FunctionNameOf(call);
  if (written.empty() || written.size() > 3) return call.Refuse(name, " takes 1 to 3 arguments");
  std::optional<int64_t> offset = 1;
  if (written.size() > 1) {
    ASSIGN_OR_RETURN(offset, BindCount(written[1], Cat("the offset of ", name)));
  }
  if (!offset) return Typed::Of(kNull);
  const auto rows = static_cast<int32_t>(std::clamp<int64_t>(*offset, -INT32_MAX, INT32_MAX));
  const dbsp::WindowFunction neighbour{
      dbsp::Pick::kFirst, {name == "lag" ? -rows : rows, name == "lag" ? -rows : rows}};
  ASSIGN_OR_RETURN(
      std::vector<Typed> values,
      BindAll(written.size() == 3 ? std::vector{written[0], written[2]} : std::vector{written[0]},
              clause));
  ASSIGN_OR_RETURN(const Typed common, call.Blame(Unify(values)));
  const ExprPtr value = add(neighbour, values[0].value);
  if (values.size() == 1) return common.At(value);
  const ExprPtr is_there = add(neighbour, expr::MakeAnd({}));
  return common.At(expr::MakeCall("@cond", {IsNull(is_there).value, values[1].value, value}));
}

absl::StatusOr<Typed> Binder::BindWindowCall(const Syntax& call, const Clause& clause) {
  const std::string name = FunctionNameOf(call);
  if (!IsAggregate(name) && !IsWindowFunction(name))
    return call.Unsupported("the window function ", name);
  if (clause.windows == nullptr)
    return call.Refuse("a window function is not allowed in ", clause.name);
  RETURN_IF_ERROR(
      call.RefuseAnyOf({{"agg_distinct", "DISTINCT in a window function"},
                        {"agg_order", "ORDER BY within a window function's arguments"}}));
  constexpr size_t kMostWindows = 100;
  if (std::max({clause.windows->named.size(), clause.windows->ordered.size(),
                clause.windows->whole.size()}) > kMostWindows)
    return call.Refuse("a query has at most ", kMostWindows, " windows");
  const auto unguarded = SetAside(guards_);
  const Clause inner{clause.scope, "another window function", clause.attachments,
                     clause.aggregation};
  ASSIGN_OR_RETURN(const WindowParts parts,
                   WindowPartsOf(call["over"], clause.windows->named, true));
  ASSIGN_OR_RETURN(const std::vector<Typed> partition, BindAll(parts.partition, inner));
  ASSIGN_OR_RETURN(std::vector<SortKey> order, BindSortKeys(parts.order, inner));
  ASSIGN_OR_RETURN(const dbsp::Frame frame, BindFrame(parts.frame, !order.empty()));
  if (order.empty() && !name.ends_with("rank")) order = clause.windows->input_order;

  const plan::Origin origin = OriginOf("OVER", ErrorKind::kAggregation, call);
  plan::Arrangement rows{ValuesOf(partition)};
  AddKeys(order, rows);
  const AddColumn add = [&](const dbsp::WindowFunction& function, const ExprPtr& argument) {
    const Path symbol = NewSymbol(name);
    WindowFor(rows, origin, *clause.windows)
        .columns.push_back({RootOf(symbol), function, argument});
    return expr::MakePath(symbol);
  };
  if (IsAggregate(name)) {
    ASSIGN_OR_RETURN(AggregateCall bound, BindAggregateCall(call, inner));
    bound.order = order;
    if (!frame.from && !frame.to)
      return call.Blame(Aggregated(
          bound, FoldsInto(WholeFor(rows.partition, origin, *clause.windows).group, name, false)));
    return call.Blame(Aggregated(bound, [&](dbsp::Fold fold, const ExprPtr& argument) {
      return add({fold, frame}, argument);
    }));
  }
  if (call.Has("agg_filter")) return call.Refuse(name, " is not an aggregate");
  if (name == "lag" || name == "lead") return BindNeighbour(call, inner, add);
  ASSIGN_OR_RETURN(const std::vector<Typed> arguments, BindAll(call.List("args"), inner));
  const bool numbers = kNumberings.contains(name);
  if (arguments.size() != (numbers ? 0 : 1))
    return call.Refuse(name, numbers ? " takes no argument" : " takes 1 argument");
  if (numbers)
    return Typed{add({kNumberings.at(name), {0, 0}}, expr::MakeLiteral(kNull)), SqlType::kBigInt};
  const dbsp::Pick pick = name == "first_value" ? dbsp::Pick::kFirst : dbsp::Pick::kLast;
  // The first row of a partition is the same however far ahead a frame reaches.
  const bool from_start = pick == dbsp::Pick::kFirst && !frame.from;
  return Typed{
      add({pick, from_start ? dbsp::Frame{std::nullopt, std::min(frame.to.value_or(0), 0)} : frame},
          arguments[0].value),
      arguments[0].type, arguments[0].element};
}

RelationPtr Binder::Windowed(const RelationPtr& input, const Windows& windows) {
  RelationPtr rows = input;
  for (const auto& [window, origin] : windows.ordered) rows = MakeRelation(window, {rows}, origin);
  for (const Windows::Whole& whole : windows.whole) {
    Relation::Group group = whole.group;
    std::vector<ExprPtr> tests;
    tests.reserve(whole.partition.size());
    for (const ExprPtr& part : whole.partition)
      tests.push_back(NotDistinct({part}, Define("partition", {part}, group.by))->value);
    rows =
        Joined(Relation::Join::kInner, rows, MakeRelation(std::move(group), {input}, whole.origin),
               expr::MakeAnd(tests), whole.origin);
  }
  return rows;
}

}  // namespace freshet::sql
