#include "pipeline/sql/planner.h"

#include <algorithm>
#include <map>

#include "dbsp/value/hash.h"
#include "dbsp/value/shape.h"
#include "expr/functions/clock.h"
#include "expr/json/writer.h"
#include "pipeline/plan/clock_tests.h"
#include "pipeline/plan/loop.h"
#include "pipeline/plan/rewrite.h"
#include "pipeline/sql/helpers.h"
#include "pipeline/sql/layout.h"
#include "pipeline/sql/usage.h"

namespace freshet::sql {
namespace {

constexpr size_t kMostPlanNodes = 20'000;

// The outer values that one subquery reads.
struct Domain {
  Layout& outer;
  // Symbols, and their values in `outer`. Unless `by_value`, the last says how they are spelled:
  // 1 and 1.0 are one key, but halve differently.
  std::vector<Definition> parameters;
  bool by_value = true;
  bool exact = false;              // Other bindings must not be tried, as they might fail.
  ExprPtr guard;                   // May be null. It reads `outer`.
  std::optional<Layout> distinct;  // Made when it is first needed.
};

ExprPtr SameValues(const std::vector<ExprPtr>& a, const std::vector<ExprPtr>& b) {
  return expr::MakeCall("@eq", {expr::MakeCall("@list", a), expr::MakeCall("@list", b)});
}

// Gives each definition a field, and makes that its value.
void AssignFields(std::vector<Definition>& definitions, FieldNames& names,
                  std::vector<std::pair<std::string, ExprPtr>>& fields) {
  for (Definition& each : definitions) {
    const std::string name = names.For(each.symbol);
    fields.emplace_back(name, std::exchange(each.value, expr::MakeField(name)));
  }
}

void ProjectPlaces(Layout& layout, const plan::Origin& origin) {
  FieldNames names;
  std::vector<std::pair<std::string, ExprPtr>> fields;
  AssignFields(layout.places, names, fields);
  AssignFields(layout.binding, names, fields);
  layout.Add(plan::Project{expr::MakeRecord(fields)}, origin);
}

bool MayOverlap(const Path& a, const Path& b) {
  const std::vector<Value> first = a.LeadingNames();
  const std::vector<Value> second = b.LeadingNames();
  const auto [x, y] = std::ranges::mismatch(first, second, EqualInAnyCase, Unmarked, Unmarked);
  return x == first.end() || y == second.end();
}

// What one of the tests equates with an outer symbol, among the values of `input`; or null.
ExprPtr EquatedWith(const Path& outer, const std::vector<ExprPtr>& tests, const Relation& input) {
  for (const ExprPtr& test : tests) {
    for (size_t side = 0; test->Calls("@eq") && side < 2; ++side) {
      const ExprPtr& inner = test->operands[1 - side];
      if (test->operands[side]->IsPlainPath() && IsSameSymbol(test->operands[side]->path, outer) &&
          !expr::ReadsClock(*inner) &&
          std::ranges::all_of(expr::PathsRead(*inner),
                              [&](const Path& read) { return input.Defines(read); })) {
        return inner;
      }
    }
  }
  return nullptr;
}

class Planner {
 public:
  Planner(std::string view, Place place, const Usage& usage)
      : view_(std::move(view)), place_(std::move(place)), usage_(usage) {}

  absl::StatusOr<std::vector<ViewSpec>> Run(const Relation& root, const ExprPtr& document,
                                            const plan::Origin& origin) {
    ASSIGN_OR_RETURN(Layout layout, Lay(root, nullptr));
    const ExprPtr located = layout.Locate(document);
    if (!located->IsPlainPath() || !located->path.is_root())
      layout.Add(plan::Project{located}, origin);
    views_.push_back({.name = view_, .plan = layout.plan, .place = place_});
    for (ViewSpec& view : views_) {
      RETURN_IF_ERROR(plan::CheckLoops(*view.plan));
      ASSIGN_OR_RETURN(view.plan, plan::SeparateClockTests(view.plan));
    }
    return std::move(views_);
  }

 private:
  // Each row for an item refers to the whole row that the list is in, which a join need not keep.
  void NarrowItems(Layout& input, const Relation& join) const {
    if (plan::BelowSelects(*input.plan).As<plan::Unwind>() == nullptr) return;
    std::vector<Path> read = SymbolsIn(join.Expressions());
    std::ranges::copy(usage_.ReadAbove(join), std::back_inserter(read));
    input.places = input.PlacesOf(read);
    ProjectPlaces(input, input.plan->origin);
  }

  void Share(Layout& layout) {
    if (layout.plan->As<plan::Scan>() != nullptr) return;
    const std::string name = Cat(view_, "::", views_.size() + 1);
    views_.push_back({.name = name, .plan = layout.plan, .place = place_, .part_of = view_});
    layout.plan = plan::Make(plan::Scan{name}, {}, {});
  }

  const Layout& RowsOf(Domain& domain, const plan::Origin& origin) {
    if (domain.distinct) return *domain.distinct;
    Share(domain.outer);
    Layout& rows =
        domain.distinct.emplace(Layout{domain.outer.plan, {}, domain.parameters, "outer"});
    if (domain.guard != nullptr) rows.Add(plan::Select{domain.guard, true}, origin);
    FieldNames names;
    plan::Group group;
    AssignFields(rows.binding, names, group.by);
    rows.Add(std::move(group), origin);
    Share(rows);
    return rows;
  }

  // With a domain, the rows are right for each binding in it. There may be rows for others too.
  absl::StatusOr<Layout> Lay(const Relation& relation, Domain* domain) {
    if (++nodes_ > kMostPlanNodes)
      return Invalid(place_.ToString(), ": the query is too complex, with a plan of over ",
                     kMostPlanNodes, " nodes; split it into views");
    if (domain != nullptr && !relation.IsCorrelated()) {
      if (relation.defined.empty() && relation.inputs.empty())
        return RowsOf(*domain, relation.origin);
      ASSIGN_OR_RETURN(Layout rows, Lay(relation, nullptr));
      const plan::Origin origin{"subquery", ErrorKind::kJoin, relation.origin.place};
      return SideBySide(Relation::Join::kInner, RowsOf(*domain, origin), rows, aliases_, origin);
    }
    if (const auto known = shared_.find(&relation); known != shared_.end()) return known->second;
    ASSIGN_OR_RETURN(Layout layout,
                     std::visit([&](const auto& node) { return this->Lay(node, relation, domain); },
                                relation.node));
    if (domain == nullptr && usage_.IsReadTwice(relation) && !plan::ReadsLoop(*layout.plan)) {
      Share(layout);
      shared_[&relation] = layout;
    }
    return layout;
  }

  static absl::StatusOr<Layout> Lay(const Relation::Table& table, const Relation& /*relation*/,
                                    Domain* /*domain*/) {
    return Layout{plan::Make(plan::Scan{table.name}, {}, {}),
                  {{table.symbol, expr::MakePath({})}},
                  {},
                  FieldNames().For(table.symbol)};
  }

  static absl::StatusOr<Layout> Lay(const Relation::Values& values, const Relation& relation,
                                    Domain* /*domain*/) {
    Layout layout{.name = "values"};
    FieldNames taken;
    std::vector<Value> names;
    for (const Path& symbol : values.symbols) {
      names.push_back(Value::Text(taken.For(symbol)));
      layout.places.push_back({symbol, expr::MakeField(names.back().as_text())});
    }
    plan::Values documents;
    for (std::vector<Value> row : values.rows)
      documents.documents.push_back(MakeObject(names, row));
    layout.plan = plan::Make(std::move(documents), {}, relation.origin);
    return layout;
  }

  absl::StatusOr<Layout> Lay(const Relation::Filter& filter, const Relation& relation,
                             Domain* domain) {
    const Relation& input = *relation.inputs[0];
    std::vector<Definition> stand_ins;
    if (domain != nullptr && domain->by_value && !domain->exact && !input.IsCorrelated()) {
      stand_ins = domain->parameters;
      for (Definition& each : stand_ins) each.value = EquatedWith(each.symbol, filter.tests, input);
      if (std::ranges::count(stand_ins, nullptr, &Definition::value) != 0) stand_ins.clear();
    }
    ASSIGN_OR_RETURN(Layout layout, Lay(input, stand_ins.empty() ? domain : nullptr));
    for (const auto& [symbol, inner] : stand_ins)
      layout.binding.push_back({symbol, layout.Locate(inner)});
    layout.AddTests(layout.Locate(filter.tests), filter.lenient, relation.origin);
    return layout;
  }

  // One that only copies needs no node: its symbols lie where their values do.
  absl::StatusOr<Layout> Lay(const Relation::Project& project, const Relation& relation,
                             Domain* domain) {
    ASSIGN_OR_RETURN(Layout layout, Lay(*relation.inputs[0], domain));
    std::vector<Definition> places = usage_.Needed(relation);
    for (Definition& each : places) each.value = layout.Locate(each.value);
    layout.places = std::move(places);
    const auto is_copy = [](const Definition& each) { return each.value->IsPlainPath(); };
    if (project.narrows || !std::ranges::all_of(layout.places, is_copy))
      ProjectPlaces(layout, relation.origin);
    return layout;
  }

  absl::StatusOr<Layout> Lay(const Relation::Unnest& unnest, const Relation& relation,
                             Domain* domain) {
    ASSIGN_OR_RETURN(Layout layout, Lay(*relation.inputs[0], domain));
    const ExprPtr list = layout.Locate(unnest.list);
    const bool numbered = usage_.IsReadAbove(relation, unnest.position);
    const auto reads_list = [&](const Definition& each) {
      return MayOverlap(each.value->path, list->path);
    };
    if (unnest.plugin.empty() && list->IsPlainPath() && !list->path.is_root() && !numbered &&
        domain == nullptr &&
        std::ranges::none_of(layout.PlacesOf(usage_.ReadAbove(relation)), reads_list)) {
      layout.places.push_back({unnest.item, list});  // Each item takes the list's place.
      layout.Add(plan::Unwind{list->path}, relation.origin);
      return layout;
    }
    layout.MoveUnder("row");
    layout.places.push_back({unnest.item, expr::MakeField("item")});
    plan::Unwind unwind{Path::Field("item")};
    if (numbered) {
      unwind.index = Path::Field("position");
      layout.places.push_back({unnest.position, expr::MakePath(*unwind.index)});
    }
    if (unnest.plugin.empty()) {
      layout.Add(plan::Project{expr::MakeRecord({{"row", expr::MakePath({})}, {"item", list}})},
                 relation.origin);
    } else {
      static_assert(plan::Transform::kRow == "row" && plan::Transform::kOutputs == "item");
      layout.Add(plan::Transform{unnest.plugin, list},
                 {unnest.plugin, ErrorKind::kPlugin, relation.origin.place,
                  Mix(Hash(Value::Text(view_)), ++plugin_calls_)});
    }
    layout.Add(std::move(unwind), relation.origin);
    return layout;
  }

  static Domain DomainOf(const Relation& subquery, Layout& outer) {
    Domain domain{.outer = outer, .exact = subquery.is_fragile};
    std::vector<ExprPtr> spelled;
    for (const auto& [symbol, only_compared] : subquery.outer_reads) {
      domain.parameters.push_back({symbol, outer.Locate(expr::MakePath(symbol))});
      if (!only_compared) spelled.push_back(domain.parameters.back().value);
    }
    domain.by_value = spelled.empty();
    if (!domain.by_value)
      domain.parameters.push_back({Path::Field("spelling"), CallHelper("spelling", spelled)});
    return domain;
  }

  absl::StatusOr<Layout> Lay(const Relation::Join& join, const Relation& relation, Domain* domain) {
    const Relation* first = relation.inputs[0].get();
    const Relation* second = relation.inputs[1].get();
    if (join.kind == Relation::Join::kInner && !first->IsCorrelated() && second->IsCorrelated() &&
        !second->ReadsFrom(*first)) {
      std::swap(first, second);  // The domain goes where it is read.
    }
    ASSIGN_OR_RETURN(Layout left, Lay(*first, domain));
    NarrowItems(left, relation);
    const bool left_loops = !loops_.empty() && plan::ReadsLoop(*left.plan);
    Domain inner = DomainOf(*second, left);
    if (join.guard != nullptr) inner.guard = left.Locate(join.guard);
    ASSIGN_OR_RETURN(Layout right, Lay(*second, second->IsCorrelated() ? &inner : nullptr));
    if (left_loops && inner.distinct) {
      return Invalid(relation.origin.place.ToString(), ": within the recursion of ",
                     Quote(loops_.back().recursion.node.name),
                     ", a subquery can depend on the outer row only by = in its WHERE, and cannot ",
                     "divide or cast; write it as a join");
    }
    NarrowItems(right, relation);
    const size_t own_binding = left.binding.size();
    left.binding.insert(left.binding.end(), inner.parameters.begin(), inner.parameters.end());
    Layout joined = SideBySide(join.kind, left, right, aliases_, relation.origin);

    std::vector<ExprPtr> outer = joined.BoundValues();
    outer.erase(outer.begin(), outer.begin() + static_cast<int64_t>(own_binding));
    joined.binding.resize(own_binding);
    std::vector<ExprPtr> tests;
    if (inner.distinct) tests.push_back(SameValues(outer, right.BoundValues()));
    // Values that stand in for a domain are never null.
    for (size_t i = 0; !inner.distinct && i < outer.size(); ++i)
      tests.push_back(expr::MakeCall("@eq", {outer[i], right.binding[i].value}));
    tests.push_back(joined.Locate(join.test));
    SetJoinTest(join.kind, std::move(tests), joined);
    if (join.kind == Relation::Join::kAnti) joined.places.resize(left.places.size());
    return joined;
  }

  absl::StatusOr<Layout> Lay(const Relation::Group& group, const Relation& relation,
                             Domain* domain) {
    ASSIGN_OR_RETURN(const Layout input, Lay(*relation.inputs[0], domain));
    Layout layout{input.plan, group.by, input.binding};
    for (Definition& each : layout.places) each.value = input.Locate(each.value);
    FieldNames names;
    plan::Group node;
    AssignFields(layout.places, names, node.by);
    AssignFields(layout.binding, names, node.by);
    if (node.by.empty() && !group.total)
      node.by.emplace_back(names.For("found"), expr::MakeAnd({}));
    for (const auto& [symbol, fold, argument, distinct] : group.aggregates) {
      node.aggregates.push_back({names.For(symbol), fold, input.Locate(argument), true, distinct});
      layout.places.push_back({symbol, expr::MakeField(node.aggregates.back().name)});
    }
    layout.Add(std::move(node), relation.origin);
    if (!group.total || domain == nullptr) return layout;

    // A binding with no rows has no group, but its count is 0.
    Layout padded = SideBySide(Relation::Join::kLeft, RowsOf(*domain, relation.origin), layout,
                               aliases_, relation.origin);
    SetJoinTest(Relation::Join::kLeft, {SameValues(padded.BoundValues(), layout.BoundValues())},
                padded);
    for (size_t i = 0; i < group.aggregates.size(); ++i)
      padded.places[i].value = OrOfNoRows(group.aggregates[i].fold, padded.places[i].value);
    ProjectPlaces(padded, relation.origin);
    return padded;
  }

  absl::StatusOr<Layout> Lay(const Relation::Union& /*all*/, const Relation& relation,
                             Domain* domain) {
    std::vector<plan::PlanPtr> plans;
    Layout layout;
    for (const RelationPtr& input : relation.inputs) {
      ASSIGN_OR_RETURN(layout, Lay(*input, domain));
      // The binding of an input that reads no outer value lies beside its row.
      if (domain != nullptr && !input->IsCorrelated()) ProjectPlaces(layout, relation.origin);
      plans.push_back(layout.plan);
    }
    return Layout{plan::Make(plan::Union{}, std::move(plans), relation.origin), layout.places,
                  layout.binding};
  }

  absl::StatusOr<Layout> Lay(const Relation::Recursion& recursion, const Relation& relation,
                             Domain* domain) {
    if (domain != nullptr && !relation.inputs[0]->IsCorrelated()) {
      return Invalid(relation.origin.place.ToString(), ": ", Quote(recursion.node.name),
                     " can read an outer query only if its first term does");
    }
    ASSIGN_OR_RETURN(Layout layout, Lay(*relation.inputs[0], domain));
    std::vector<plan::PlanPtr> plans = {layout.plan};
    layout.plan = plan::Make(plan::Loop{}, {}, relation.origin);
    layout.name = recursion.node.name;
    loops_.push_back({recursion, layout, domain});
    for (const RelationPtr& arm : std::span(relation.inputs).subspan(1)) {
      ASSIGN_OR_RETURN(const Layout next, Lay(*arm, domain));
      if (!plan::ReadsLoop(*next.plan)) {
        return Invalid(relation.origin.place.ToString(), ": a term of ", Quote(layout.name),
                       " names it, but does not use its rows");
      }
      plans.push_back(next.plan);
    }
    loops_.pop_back();
    layout.plan = plan::Make(recursion.node, std::move(plans), relation.origin);
    return layout;
  }

  absl::StatusOr<Layout> Lay(const Relation::Loop& loop, const Relation& relation,
                             const Domain* domain) const {
    const OpenLoop& open = loops_.back();
    if (domain == open.domain &&
        std::ranges::equal(loop.symbols, open.recursion.symbols, IsSameSymbol))
      return open.rows;
    return Invalid(relation.origin.place.ToString(),
                   ": a recursive query cannot be read within a subquery or another recursion of ",
                   "its own; name it first in FROM");
  }

  static void Arrange(plan::Arrangement& rows, const Layout& layout) {
    rows.keys = layout.Locate(rows.keys);
    rows.partition = layout.Locate(rows.partition);
    std::ranges::copy(layout.BoundValues(), std::back_inserter(rows.partition));
  }

  absl::StatusOr<Layout> Lay(plan::Top top, const Relation& relation, Domain* domain) {
    ASSIGN_OR_RETURN(Layout layout, Lay(*relation.inputs[0], domain));
    Arrange(top.rows, layout);
    layout.Add(std::move(top), relation.origin);
    return layout;
  }

  absl::StatusOr<Layout> Lay(plan::Window window, const Relation& relation, Domain* domain) {
    ASSIGN_OR_RETURN(Layout layout, Lay(*relation.inputs[0], domain));
    Arrange(window.rows, layout);
    for (plan::Window::Column& column : window.columns)
      column.argument = layout.Locate(column.argument);
    FieldNames names;
    layout.MoveUnder(names.For(plan::Window::kRow));
    for (plan::Window::Column& column : window.columns) {
      const Path symbol = Path::Field(column.name);
      column.name = names.For(symbol);
      layout.places.push_back({symbol, expr::MakeField(column.name)});
    }
    layout.Add(std::move(window), relation.origin);
    return layout;
  }

  absl::StatusOr<Layout> Lay(const plan::Repeat& repeat, const Relation& relation, Domain* domain) {
    ASSIGN_OR_RETURN(Layout layout, Lay(*relation.inputs[0], domain));
    layout.Add(plan::Repeat{layout.Locate(repeat.copies)}, relation.origin);
    return layout;
  }

  // A recursion whose arms are being laid.
  struct OpenLoop {
    const Relation::Recursion& recursion;
    Layout rows;
    const Domain* domain;
  };

  std::string view_;
  Place place_;
  const Usage& usage_;
  std::vector<ViewSpec> views_;
  std::map<const Relation*, Layout> shared_;
  std::vector<OpenLoop> loops_;  // From the outermost.
  FieldNames aliases_;
  size_t nodes_ = 0;
  uint64_t plugin_calls_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<ViewSpec>> PlanView(const std::string& name, RelationPtr relation,
                                               ExprPtr document, const plan::Origin& origin) {
  // The last projection is made as the document is.
  if (const auto* project = relation->As<Relation::Project>()) {
    document = Layout{.binding = project->definitions}.Locate(document);
    relation = RelationPtr(relation->inputs[0]);
  }
  const Usage usage(*relation, document);
  return Planner(name, origin.place, usage).Run(*relation, document, origin);
}

}  // namespace freshet::sql
