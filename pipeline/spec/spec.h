// A spec that has been read and checked: its tables, its views as logical plans, and its stages.
#pragma once

#include <string>
#include <vector>

#include "expr/functions/function.h"
#include "pipeline/names.h"
#include "pipeline/plan/plan.h"
#include "pipeline/spec/column.h"
#include "pipeline/spec/heading.h"
#include "pipeline/spec/retention.h"
#include "pipeline/spec/templates.h"

namespace freshet {

struct TableSpec {
  std::string name;
  std::vector<expr::Path> key;  // Empty for a bag.
  std::vector<Column> columns;
  bool closed = false;          // SQL sees no other fields.
  bool append_only = false;     // Of a bag.
  std::vector<Located> inputs;  // The stages that feed it.
  std::string from;             // Its name in their changes, if it is another.
  std::optional<Retention> retention;
  bool is_of_request = false;  // No INPUT fed it then, so now only one that names it does.

  const std::string& name_in_changes() const { return from.empty() ? name : from; }
  // A field that a flag names. A column that SQL declared without quotes goes by any case.
  expr::Path Resolve(const expr::Path& field) const;
  bool only_grows() const { return append_only && !retention; }
};

// As a table's `from`: every change, whatever table it names.
inline constexpr const char* kEveryTable = "*";

// A source, a transform or a sink. Its module checks its config.
struct StageSpec {
  std::string name;
  std::string module;
  Located config;  // A map.
  std::vector<Located> inputs;
  Place place;
  std::string folder;  // What its paths are relative to.

  // Of one that stands for an argument of a command.
  bool is_argument = false;  // Its config is taken as it is, and a source is read before the next.
  bool undivided = false;    // The tables that it feeds take every change.
};

// Its type checks the rest of it.
struct PluginSpec {
  std::string name;
  Located entry;
  std::string folder;  // What its paths are relative to.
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

  const std::string& owner() const { return part_of.empty() ? name : part_of; }
};

Heading HeadingOfTable(const TableSpec& table);
Heading HeadingOfView(const ViewSpec& view);

struct Spec {
  std::vector<TableSpec> tables;
  std::vector<ViewSpec> views;  // Each after those that it reads.
  std::vector<StageSpec> stages;
  std::vector<PluginSpec> plugins;
  std::string plugin_dir;
  std::vector<Entry> entries;  // Tables, views and stages as written, with templates expanded.
  std::map<std::string, std::string> outputs;  // By each use of a composite, what its readers get.
  std::vector<std::string> warnings;

  // These five fail with a SpecError. `file` names the text in messages, and if it ends in .sql the
  // text is CREATE statements.
  static absl::StatusOr<Spec> Load(const std::string& path);
  static absl::StatusOr<Spec> Parse(
      const std::string& text, const std::string& file = "spec",
      const expr::FunctionTable& functions = expr::FunctionTable::BuiltIn());
  // This spec, followed by the tables and views of another text, which may read them.
  absl::StatusOr<Spec> With(
      const std::string& text, const std::string& file,
      const expr::FunctionTable& functions = expr::FunctionTable::BuiltIn()) const;
  // This spec and more views, under any names.
  absl::StatusOr<Spec> WithViews(const std::vector<std::pair<std::string, Located>>& more) const;
  // This spec, followed by these tables and views in an order that works. `planned` are views that
  // need no reading.
  absl::StatusOr<Spec> WithEntries(std::span<const Entry> more,
                                   std::vector<ViewSpec> planned) const;
  void Remove(const std::string& name);  // A table, or a view with its parts.

  // Each is null if there is none. They search the lists, so many look-ups need a SpecIndex.
  const TableSpec* FindTable(std::string_view name) const;
  const ViewSpec* FindView(std::string_view name) const;
  const Entry* FindEntry(const std::string& name) const;

  Heading HeadingOf(const std::string& name) const;  // There must be such a table or view.
  std::vector<std::string> TableNames() const;
  std::vector<std::string> ViewNames() const;      // Without branches.
  std::vector<std::string> RelationNames() const;  // The tables, and then those views.
  std::vector<std::string> PluginNames() const;    // With those that need no entry.
};

}  // namespace freshet
