// `@join: test`, and `@join: [test, {left: [...], semi: [...], anti: [...], index: {...}}]`.

#include <algorithm>

#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/spec/ops.h"
#include "pipeline/spec/written.h"
#include "pipeline/text_list.h"

namespace freshet {
namespace {

using expr::ExprPtr;

std::vector<std::string> AliasesOf(const plan::Join& join) {
  return TextsOf(join.sides, &plan::Join::Side::alias);
}

absl::StatusOr<size_t> SideNamed(const Located& alias, const plan::Join& join) {
  const auto side = std::ranges::find(join.sides, alias.text, &plan::Join::Side::alias);
  if (side == join.sides.end())
    return alias.Refuse(UnknownName("input", alias.text, AliasesOf(join)));
  return side - join.sides.begin();
}

// An index is one more equality, between an expression of each input's own document.
absl::StatusOr<ExprPtr> IndexTest(const Located& index, const plan::Join& join,
                                  const OpsScope& scope) {
  if (index.keys.size() != 2) return index.Refuse("index gives a key for each of two inputs");
  std::vector<ExprPtr> keys;
  for (size_t i = 0; i < 2; ++i) {
    RETURN_IF_ERROR(SideNamed(index.keys[i], join).status());
    ASSIGN_OR_RETURN(const ExprPtr key, expr::Parse(index.items[i], scope.functions));
    bool filter_reads_root = false;
    expr::MapPaths(key, [&](const expr::Path& path) {
      filter_reads_root |= path.ReadsRoot();
      return path;
    });
    if (filter_reads_root)
      return index.items[i].Refuse("a filter in an index cannot use `$`; put it in the test");
    keys.push_back(plan::UnderField(index.keys[i].text, key));
  }
  return expr::MakeCall("@eq", std::move(keys));
}

// Also notes what each of them keeps.
absl::StatusOr<std::vector<size_t>> SoftSides(const Located& options, plan::Join& join) {
  std::vector<size_t> sides;
  for (const auto& [option, keeps] : {std::pair("left", plan::Join::kAll),
                                      {"soft", plan::Join::kAll},
                                      {"semi", plan::Join::kMatched},
                                      {"anti", plan::Join::kUnmatched}}) {
    for (const Located& alias : ListIn(options, option)) {
      ASSIGN_OR_RETURN(const size_t side, SideNamed(alias, join));
      if (std::ranges::count(sides, side) == 0) {
        sides.push_back(side);
        join.sides[side].keeps = keeps;
      }
      if (join.sides[side].keeps != keeps)
        return alias.Refuse("an input is only one of left, semi and anti");
      if (sides.size() == join.sides.size())
        return alias.Refuse("at least one input must not be soft: left, semi or anti");
    }
  }
  std::ranges::sort(sides);
  return sides;
}

// A test belongs to the last soft input that it reads. One that reads none joins the hard inputs,
// or, if there is only one of those, also belongs to a soft input: a left join keeps all its rows.
std::optional<size_t> OwnerOf(const expr::Expr& test, const std::vector<size_t>& soft,
                              const plan::Join& join) {
  const plan::Sides read = plan::SidesRead(test, join).value_or(~plan::Sides{0});
  std::optional<size_t> owner;
  if (!soft.empty() && soft.size() + 1 == join.sides.size()) owner = soft.front();
  for (const size_t side : soft) {
    if ((read >> side & 1) != 0) owner = side;
  }
  return owner;
}

}  // namespace

void WarnOfUnknownAliases(const expr::Expr& expr, const plan::Join& join, const Place& place,
                          const OpsScope& scope) {
  const std::vector<std::string> aliases = AliasesOf(join);
  for (const expr::Path& path : expr::PathsRead(expr)) {
    const std::vector<Value> names = path.LeadingNames();
    if (names.empty() || std::ranges::count(aliases, names[0].as_text()) != 0) continue;
    scope.warnings.push_back(Cat(
        place.ToString(), ": ", path.ToString(),
        " is always null after this @join: ", UnknownName("input", names[0].as_text(), aliases)));
  }
}

absl::StatusOr<plan::PlanPtr> LowerJoin(const Located& argument, std::span<const OpsInput> inputs,
                                        const plan::Origin& origin, const OpsScope& scope) {
  if (inputs.size() > plan::kMostSides)
    return argument.Refuse("a join has at most ", plan::kMostSides, " inputs");
  if (argument.is_null() ||
      (argument.kind == Located::kList && (argument.items.empty() || argument.items.size() > 2))) {
    return argument.Refuse("@join takes a test, or [test, options]; join several tests with @and");
  }
  plan::Join join;
  std::vector<plan::PlanPtr> scans;
  for (const OpsInput& input : inputs) {
    join.sides.push_back({input.alias});
    scans.push_back(plan::Make(plan::Scan{input.name}, {}, {}));
  }
  const Located no_options{.kind = Located::kMap};
  const Located& options = argument.AsItems().size() == 2 ? argument.items[1] : no_options;
  RETURN_IF_ERROR(options.ExpectSettings("the second operand of @join",
                                         {"left", "semi", "anti", "soft", "index"}));
  ASSIGN_OR_RETURN(const std::vector<size_t> soft, SoftSides(options, join));
  ASSIGN_OR_RETURN(ExprPtr whole, expr::Parse(argument.AsItems()[0], scope.functions));
  WarnOfUnknownAliases(*whole, join, argument.place, scope);
  if (const Located* index = options.Find("index")) {
    ASSIGN_OR_RETURN(const ExprPtr same_key, IndexTest(*index, join, scope));
    whole = expr::MakeAnd({same_key, whole});
  }

  // A Select, which remembers its answers, makes the volatile tests and those that they may guard.
  std::vector<ExprPtr> hard_tests;
  std::vector<ExprPtr> later_tests;
  std::vector<std::vector<ExprPtr>> soft_tests(inputs.size());
  for (const ExprPtr& test : expr::Conjuncts(whole)) {
    if (expr::IsVolatile(*test) && !soft.empty()) {
      return argument.Refuse(
          "a join with soft inputs cannot use @now or @rnd; @project them in a view before it");
    }
    const std::optional<size_t> owner = OwnerOf(*test, soft, join);
    const bool later = expr::IsVolatile(*test) || (!later_tests.empty() && expr::CanFail(*test));
    if (owner) {
      soft_tests[*owner].push_back(test);
    } else {
      (later ? later_tests : hard_tests).push_back(test);
    }
  }
  join.test = expr::MakeAnd(hard_tests);
  for (const size_t side : soft) join.sides[side].soft_test = expr::MakeAnd(soft_tests[side]);
  plan::PlanPtr joined = plan::Make(std::move(join), std::move(scans), origin);
  return later_tests.empty()
             ? joined
             : plan::Make(plan::Select{expr::MakeAnd(later_tests)}, {joined}, origin);
}

}  // namespace freshet
