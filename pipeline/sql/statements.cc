#include "pipeline/sql/statements.h"

#include <algorithm>

#include "dbsp/value/shape.h"
#include "pipeline/sql/bind/binder.h"
#include "pipeline/sql/layout.h"
#include "pipeline/sql/planner.h"
#include "pipeline/state/field_census.h"

namespace freshet::sql {
namespace {

// With the names that DocumentOf() gives.
Heading HeadingOfColumns(const std::vector<Item>& columns) {
  Heading heading{.open = std::ranges::any_of(columns, &Item::is_open)};
  FieldNames names;
  for (const Item& column : columns) {
    if (column.is_open()) continue;
    const std::string name = names.For(column.name);
    heading.fields.push_back({name, Path::Field(name), column.value.type, column.value.element});
  }
  for (const Item& column : columns) {
    if (!column.is_open()) continue;
    for (const Heading::Field& field : column.open->heading.fields) {
      if (names.For(field.name) == field.name) heading.fields.push_back(field);
    }
  }
  return heading;
}

// The WITH queries that a node can see, and those that it stands in.
struct WithNames {
  std::vector<std::string> seen;
  std::vector<std::string> around;
};

void AddRelationsNamed(const Syntax& node, WithNames& common, std::vector<Mention>& mentions) {
  if (node.Is("RangeVar")) {
    const std::string name = node.String("relname");
    const auto is_among = [&](const std::vector<std::string>& queries) {
      return !node.Has("schemaname") && std::ranges::count(queries, name) != 0;
    };
    if (!is_among(common.seen)) mentions.push_back({name, node.place(), is_among(common.around)});
  }
  const size_t outer = common.seen.size();
  if (node.Is("SelectStmt") && node.Has("with_clause")) {
    const Syntax with = node["with_clause"];
    const std::vector<Syntax> queries = with.List("ctes");
    // With RECURSIVE each sees them all, and else those before it.
    if (with.Has("recursive")) {
      for (const Syntax& each : queries) common.seen.push_back(each.String("ctename"));
    }
    for (const Syntax& each : queries) {
      common.around.push_back(each.String("ctename"));
      AddRelationsNamed(each, common, mentions);
      common.around.pop_back();
      common.seen.push_back(each.String("ctename"));
    }
  }
  for (const Syntax& child : node.Children()) {
    if (!child.Is("WithClause")) AddRelationsNamed(child, common, mentions);
  }
  common.seen.resize(outer);
}

}  // namespace

absl::StatusOr<Lowered> Planned(const std::string& name, const Binder& binder,
                                const RelationPtr& rows, const ExprPtr& document,
                                const Syntax& where) {
  Lowered lowered{.warnings = binder.resolver().warnings()};
  ASSIGN_OR_RETURN(lowered.views,
                   PlanView(name, rows, document, OriginOf("SELECT", ErrorKind::kOperator, where)));
  lowered.views.back().column_uses = binder.resolver().uses();
  return lowered;
}

void Lowered::AddTo(Spec& spec) const {
  spec.views.insert(spec.views.end(), views.begin(), views.end());
  spec.warnings.insert(spec.warnings.end(), warnings.begin(), warnings.end());
}

absl::StatusOr<Lowered> LowerView(const std::string& name, const Syntax& select, Catalog& catalog,
                                  const std::vector<std::string>& columns) {
  Binder binder(catalog);
  ASSIGN_OR_RETURN(Query query, binder.BindQuery(select, nullptr));
  RETURN_IF_ERROR(Rename(query.columns, columns, select));
  ASSIGN_OR_RETURN(Lowered lowered,
                   Planned(name, binder, query.relation, DocumentOf(query.columns), select));
  ViewSpec& view = lowered.views.back();
  view.heading = HeadingOfColumns(query.columns);
  for (const size_t column : query.key) view.key.push_back(view.heading->fields[column].path);
  view.null_is_a_key = true;
  return lowered;
}

absl::StatusOr<LoweredQuery> LowerQuery(const Syntax& select, Catalog& catalog) {
  Binder binder(catalog);
  ASSIGN_OR_RETURN(const Query query, binder.BindQuery(select, nullptr));
  plan::Arrangement sorted;
  AddKeys(query.order, sorted);
  sorted.keys.push_back(DocumentOf(query.columns));
  const ExprPtr document =
      expr::MakeRecord({{"keys_and_row", expr::MakeCall("@list", sorted.keys)}});
  ASSIGN_OR_RETURN(Lowered lowered, Planned(kQueryView, binder, query.relation, document, select));
  LoweredQuery result{std::move(lowered), {}, sorted.ordering};
  FieldNames names;
  for (const Item& column : query.columns) {
    if (column.is_open()) break;
    result.columns.push_back(names.For(column.name));
  }
  return result;
}

std::vector<Value> CopiesOf(const dbsp::ZSet& content) {
  std::vector<Value> rows;
  for (const auto& [doc, copies] : content) rows.insert(rows.end(), copies, doc);
  return rows;
}

Answer AnswerOf(std::vector<Value> rows, std::vector<std::string> first_columns) {
  FieldCensus census(std::move(first_columns));
  for (const Value& row : rows) census.Note(row);
  return {census.names(), std::move(rows)};
}

Answer LoweredQuery::AnswerFrom(const dbsp::ZSet& content) const {
  std::vector<Value> rows = CopiesOf(content);
  for (Value& row : rows) row = row[0];
  std::ranges::stable_sort(rows, [&](const Value& a, const Value& b) {
    if (const int order = dbsp::CompareKeys(ordering, a, b); order != 0) return order < 0;
    return std::ranges::lexicographical_compare(a.items().back().items(), b.items().back().items(),
                                                ValueLess());
  });
  for (Value& row : rows) row = row.items().back();
  return AnswerOf(std::move(rows), columns);
}

std::vector<Mention> RelationsNamed(const Syntax& select) {
  std::vector<Mention> mentions;
  WithNames common;
  AddRelationsNamed(select, common, mentions);
  return mentions;
}

}  // namespace freshet::sql
