// A spec that has been read and checked: its tables, and its views as logical plans.
#pragma once

#include <string>
#include <vector>

#include "expr/functions/function.h"
#include "pipeline/plan/plan.h"
#include "pipeline/spec/column.h"

namespace freshet {

struct TableSpec {
  std::string name;
  std::vector<expr::Path> key;  // Empty for a bag.
  std::vector<Column> columns;
};

struct ViewSpec {
  std::string name;
  std::vector<expr::Path> key;  // Empty for a bag.
  plan::PlanPtr plan;
  Place place;
  std::string part_of;  // For a branch of another view's pipeline, that view.
};

struct Spec {
  std::vector<TableSpec> tables;
  std::vector<ViewSpec> views;  // Each after those that it reads.
  std::vector<std::string> warnings;

  // All three fail with a SpecError. `file` names the text in messages.
  static absl::StatusOr<Spec> Load(const std::string& path);
  static absl::StatusOr<Spec> Parse(
      const std::string& text, const std::string& file = "spec",
      const expr::FunctionTable& functions = expr::FunctionTable::BuiltIn());
  // This spec, followed by the tables and views of another text, which may read them.
  absl::StatusOr<Spec> With(
      const std::string& text, const std::string& file,
      const expr::FunctionTable& functions = expr::FunctionTable::BuiltIn()) const;

  std::vector<std::string> TableNames() const;
  std::vector<std::string> ViewNames() const;  // Without branches.
};

}  // namespace freshet
