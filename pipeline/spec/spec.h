// A spec that has been read and checked: its tables, and its views as logical plans.
#pragma once

#include <string>
#include <vector>

#include "expr/functions/function.h"
#include "pipeline/plan/plan.h"
#include "pipeline/spec/column.h"
#include "pipeline/spec/heading.h"

namespace freshet {

struct TableSpec {
  std::string name;
  std::vector<expr::Path> key;  // Empty for a bag.
  std::vector<Column> columns;
  bool closed = false;       // SQL sees no other fields.
  bool append_only = false;  // Of a bag.
};

struct ViewSpec {
  std::string name;
  std::vector<expr::Path> key;  // Empty for a bag.
  plan::PlanPtr plan;
  Place place;
  std::string part_of;             // For a branch of another view's pipeline or plan, that view.
  bool null_is_a_key = false;      // It is keyed by its GROUP BY.
  std::optional<Heading> heading;  // Of a SQL view.
  std::vector<ColumnUse> column_uses;
};

struct Spec {
  std::vector<TableSpec> tables;
  std::vector<ViewSpec> views;  // Each after those that it reads.
  std::vector<std::string> warnings;

  // These four fail with a SpecError. `file` names the text in messages, and if it ends in .sql the
  // text is CREATE statements.
  static absl::StatusOr<Spec> Load(const std::string& path);
  static absl::StatusOr<Spec> Parse(
      const std::string& text, const std::string& file = "spec",
      const expr::FunctionTable& functions = expr::FunctionTable::BuiltIn());
  // This spec, followed by the tables and views of another text, which may read them.
  absl::StatusOr<Spec> With(
      const std::string& text, const std::string& file,
      const expr::FunctionTable& functions = expr::FunctionTable::BuiltIn()) const;

  // This spec and one more view, under any name.
  absl::StatusOr<Spec> WithView(const std::string& name, const Located& view) const;

  Heading HeadingOf(const std::string& name) const;  // There must be such a table or view.
  std::vector<std::string> TableNames() const;
  std::vector<std::string> ViewNames() const;  // Without branches.
};

// Refuses a name that no table or view may have, or that is among `taken`.
absl::Status CheckNewName(const std::string& name, const std::vector<std::string>& taken);
absl::StatusOr<std::string> ReadWholeFile(const std::string& path);

}  // namespace freshet
