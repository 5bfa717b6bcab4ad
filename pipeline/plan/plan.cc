#include "pipeline/plan/plan.h"

#include <algorithm>

#include "dbsp/value/compare.h"

namespace freshet::plan {

std::vector<Gather::KeyField> Gather::KeyFields() const {
  std::vector<KeyField> fields;
  const auto add = [&](const expr::Expr& part, Path in_key) {
    if (part.IsPlainPath() && path.IsPlain() && !After(part.path, path) &&
        !After(path, part.path)) {
      fields.push_back({part.path, std::move(in_key)});
    }
  };
  add(*key, Path());
  const bool is_tuple = key->kind == expr::Expr::kList && key->operands.size() > 1;
  for (size_t i = 0; i < key->operands.size(); ++i) {
    if (key->IsRecord()) add(*key->operands[i], Path::Field(key->keys[i].name.as_text()));
    if (is_tuple) add(*key->operands[i], *Path::Parse(Cat("$[", i, "]")));
  }
  return fields;
}

void Top::Limit(int64_t offset, int64_t limit, bool with_ties) {
  skip = offset;
  last = limit > INT64_MAX - offset ? INT64_MAX : offset + limit;
  numbering = with_ties && limit > 0 ? dbsp::Numbering::kRank : dbsp::Numbering::kRowNumber;
}

bool Plan::IsVolatile() const {
  if (As<Transform>() != nullptr) return true;
  if (const auto* select = As<Select>()) return expr::IsVolatile(*select->test);
  const auto* project = As<Project>();
  return project != nullptr && expr::IsVolatile(*project->document);
}

std::vector<std::string> NamesScanned(const Plan& plan) {
  if (const auto* scan = plan.As<Scan>()) return {scan->name};
  std::vector<std::string> names;
  for (const PlanPtr& input : plan.inputs)
    std::ranges::copy(NamesScanned(*input), std::back_inserter(names));
  return names;
}

bool HasOneRowAtMost(const Plan& plan) {
  if (const auto* values = plan.As<Values>()) return values->documents.size() <= 1;
  if (const auto* group = plan.As<Group>()) {
    return std::ranges::all_of(
        group->by, [](const auto& part) { return part.second->kind == expr::Expr::kLiteral; });
  }
  if (const auto* top = plan.As<Top>(); top != nullptr && top->last - top->skip <= 1)
    return top->rows.partition.empty() && top->numbering == dbsp::Numbering::kRowNumber;
  const bool adds_none =
      plan.As<Select>() != nullptr || plan.As<Project>() != nullptr || plan.As<Join>() != nullptr;
  return adds_none && std::ranges::all_of(plan.inputs, [](const PlanPtr& input) {
           return HasOneRowAtMost(*input);
         });
}

std::optional<Path> After(const Path& prefix, const Path& path) {
  const std::vector<Value> wanted = prefix.LeadingNames();
  const std::vector<Value> names = path.LeadingNames();
  if (path.ReadsRoot() || std::ranges::mismatch(wanted, names, IsIdentical()).in1 != wanted.end())
    return std::nullopt;
  return path.Without(wanted.size());
}

std::optional<Sides> SidesRead(const expr::Expr& expr, const Join& join) {
  Sides sides = 0;
  for (const Path& path : expr::PathsRead(expr)) {
    const std::vector<Value> names = path.LeadingNames();
    if (names.empty()) return std::nullopt;
    const auto side = std::ranges::find(join.sides, names[0].as_text(), &Join::Side::alias);
    if (side == join.sides.end()) return std::nullopt;
    sides |= Only(side - join.sides.begin());
  }
  return sides;
}

bool ReadsNoOtherSide(const expr::Expr& expr, const Join& join, size_t side) {
  const std::optional<Sides> read = SidesRead(expr, join);
  return read && (*read & ~Only(side)) == 0;
}

ExprPtr WithoutAlias(const ExprPtr& expr) {
  return expr::MapPaths(expr, [](const Path& path) { return path.Without(1); });
}

ExprPtr UnderField(std::string_view name, const ExprPtr& expr) {
  return expr::MapPaths(expr, [&](const Path& path) { return Path::Field(name).Then(path); });
}

}  // namespace freshet::plan
