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
  const bool is_record =
      key->kind == expr::Expr::kObject &&
      std::ranges::none_of(key->keys, [](const expr::Key& k) { return k.setter.has_value(); });
  const bool is_tuple = key->kind == expr::Expr::kList && key->operands.size() > 1;
  for (size_t i = 0; i < key->operands.size(); ++i) {
    if (is_record) add(*key->operands[i], Path::Field(key->keys[i].name.as_text()));
    if (is_tuple) add(*key->operands[i], *Path::Parse(Cat("$[", i, "]")));
  }
  return fields;
}

bool Plan::IsVolatile() const {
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
    sides |= Sides{1} << (side - join.sides.begin());
  }
  return sides;
}

ExprPtr WithoutAlias(const ExprPtr& expr) {
  return expr::MapPaths(expr, [](const Path& path) { return path.Without(1); });
}

ExprPtr UnderField(std::string_view name, const ExprPtr& expr) {
  return expr::MapPaths(expr, [&](const Path& path) { return Path::Field(name).Then(path); });
}

}  // namespace freshet::plan
