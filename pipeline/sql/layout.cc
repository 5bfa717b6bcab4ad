#include "pipeline/sql/layout.h"

#include <algorithm>
#include <stdexcept>

#include "dbsp/value/shape.h"

namespace freshet::sql {
namespace {

bool IsInnerJoin(const plan::Plan& plan) {
  const auto* join = plan.As<plan::Join>();
  return join != nullptr && std::ranges::all_of(join->sides, [](const plan::Join::Side& side) {
           return side.soft_test == nullptr;
         });
}

// Makes the plan a join of one input, unless it is a join that may be added to.
void OpenForJoining(Layout& layout, bool may_stay, FieldNames& aliases,
                    const plan::Origin& origin) {
  if (may_stay && layout.plan->As<plan::Join>() != nullptr &&
      layout.plan->inputs.size() <= plan::kMostSides / 2)
    return;
  const std::string alias = aliases.For(layout.name);
  layout.MoveUnder(alias);
  layout.Add(plan::Join{{{alias}}, expr::MakeAnd({})}, origin);
}

ExprPtr BothTests(const ExprPtr& first, std::vector<ExprPtr> rest) {
  rest.insert(rest.begin(), first);
  return expr::MakeAnd(expr::Conjuncts(expr::MakeAnd(std::move(rest))));
}

}  // namespace

std::string FieldNames::For(std::string_view wanted) {
  std::string name(wanted);
  for (int suffix = 2; !taken_.insert(name).second; ++suffix) name = Cat(wanted, "_", suffix);
  return name;
}

std::string FieldNames::For(const Path& symbol) {
  const std::string_view last = Unmarked(symbol.segments().back().selectors[0].name);
  return For(symbol.segments().size() == 1 ? last.substr(0, last.rfind('#')) : last);
}

ExprPtr Layout::Locate(const ExprPtr& symbolic) const {
  return expr::Rewrite(symbolic, [&](const expr::Expr& node) -> ExprPtr {
    if (!node.ReadsDocument()) return nullptr;
    for (const auto& [symbol, place] : places) {
      if (const std::optional<Path> rest = plan::After(symbol, node.path))
        return expr::MakePath(place->path.Then(*rest));
    }
    for (const auto& [symbol, value] : binding) {
      if (IsSameSymbol(symbol, node.path)) return value;
    }
    throw std::logic_error(Cat("no place for the symbol ", node.path.ToString()));
  });
}

std::vector<ExprPtr> Layout::Locate(std::vector<ExprPtr> symbolic) const {
  for (ExprPtr& each : symbolic) each = Locate(each);
  return symbolic;
}

std::vector<Definition> Layout::PlacesOf(std::span<const Path> symbols) const {
  std::vector<Definition> found;
  for (const Path& symbol : symbols) {
    if (IsAmong(symbol, places) && !IsAmong(symbol, found))
      found.push_back({symbol, Locate(expr::MakePath(symbol))});
  }
  return found;
}

std::vector<ExprPtr> Layout::BoundValues() const {
  std::vector<ExprPtr> values;
  std::ranges::transform(binding, std::back_inserter(values), &Definition::value);
  return values;
}

void Layout::MoveUnder(std::string_view field) {
  for (std::vector<Definition>* definitions : {&places, &binding}) {
    for (Definition& each : *definitions) each.value = plan::UnderField(field, each.value);
  }
}

void Layout::AddTests(std::vector<ExprPtr> tests, bool lenient, const plan::Origin& origin) {
  if (!IsInnerJoin(*plan)) {
    if (!lenient) tests = {expr::MakeAnd(tests)};
    for (const ExprPtr& test : tests) Add(plan::Select{test, lenient}, origin);
    return;
  }
  plan::Join join = *plan->As<plan::Join>();
  if (lenient) {
    join.hints.insert(join.hints.end(), tests.begin(), tests.end());
  } else {
    join.test = BothTests(join.test, std::move(tests));
  }
  plan = plan::Make(std::move(join), plan->inputs, plan->origin);
}

Layout SideBySide(Relation::Join::Kind kind, Layout left, Layout& right, FieldNames& aliases,
                  const plan::Origin& origin) {
  const bool inner = kind == Relation::Join::kInner;
  OpenForJoining(left, !inner || IsInnerJoin(*left.plan), aliases, origin);
  OpenForJoining(right, inner && IsInnerJoin(*right.plan), aliases, origin);
  plan::Join join = *left.plan->As<plan::Join>();
  const plan::Join& more = *right.plan->As<plan::Join>();
  join.sides.insert(join.sides.end(), more.sides.begin(), more.sides.end());
  join.hints.insert(join.hints.end(), more.hints.begin(), more.hints.end());
  join.test = BothTests(join.test, {more.test});
  std::vector<plan::PlanPtr> inputs = left.plan->inputs;
  inputs.insert(inputs.end(), right.plan->inputs.begin(), right.plan->inputs.end());
  left.plan = plan::Make(std::move(join), std::move(inputs), left.plan->origin);
  left.places.insert(left.places.end(), right.places.begin(), right.places.end());
  left.name = "joined";
  return left;
}

void SetJoinTest(Relation::Join::Kind kind, std::vector<ExprPtr> tests, Layout& joined) {
  if (kind == Relation::Join::kInner)
    return joined.AddTests(std::move(tests), false, joined.plan->origin);
  plan::Join join = *joined.plan->As<plan::Join>();
  join.sides.back().soft_test = BothTests(expr::MakeAnd({}), std::move(tests));
  if (kind == Relation::Join::kAnti) join.sides.back().keeps = plan::Join::kUnmatched;
  joined.plan = plan::Make(std::move(join), joined.plan->inputs, joined.plan->origin);
}

}  // namespace freshet::sql
