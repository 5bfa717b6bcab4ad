#include "pipeline/sql/statements.h"

#include <algorithm>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/sql/bind/binder.h"
#include "pipeline/sql/helpers.h"
#include "pipeline/sql/layout.h"
#include "pipeline/sql/planner.h"
#include "pipeline/state/field_census.h"

namespace freshet::sql {
namespace {

absl::StatusOr<Lowered> Planned(const std::string& name, const Binder& binder,
                                const RelationPtr& rows, const ExprPtr& document,
                                const Syntax& where) {
  Lowered lowered{.warnings = binder.resolver().warnings()};
  ASSIGN_OR_RETURN(lowered.views,
                   PlanView(name, rows, document, OriginOf("SELECT", ErrorKind::kOperator, where)));
  lowered.views.back().column_uses = binder.resolver().uses();
  return lowered;
}

// With the names that DocumentOf() gives.
Heading HeadingOfColumns(const std::vector<Item>& columns) {
  Heading heading{.open = false};
  FieldNames names;
  for (const Item& column : columns) {
    heading.open |= column.open != nullptr;
    if (column.open == nullptr) {
      const std::string name = names.For(column.name);
      heading.fields.push_back({name, Path::Field(name), column.value.type, column.value.element});
      continue;
    }
    for (const Heading::Field& field : column.open->heading.fields) {
      if (names.For(field.name) == field.name) heading.fields.push_back(field);
    }
  }
  return heading;
}

// A value as the column with this name takes it. Gives the name as that of a field, too.
absl::StatusOr<std::pair<Value, ExprPtr>> Assigned(const Name& name, Typed value,
                                                   const Heading& heading) {
  const auto field = std::ranges::find_if(
      heading.fields, [&](const Heading::Field& each) { return name.Finds(each.name); });
  if (field == heading.fields.end()) {
    if (heading.open) return std::pair(name.AsField(), value.value);
    std::vector<std::string> known;
    std::ranges::transform(heading.fields, std::back_inserter(known), &Heading::Field::name);
    return Invalid(UnknownName("column", name.text, known));
  }
  ASSIGN_OR_RETURN(value, ReadAs(value, field->type, field->element));
  static const std::map<SqlType, std::string_view> kCasts = {{SqlType::kInt, "int8"},
                                                             {SqlType::kBigInt, "int8"},
                                                             {SqlType::kText, "text"},
                                                             {SqlType::kDate, "date"}};
  const auto cast = kCasts.find(field->type);
  return std::pair(field->path.LeadingNames()[0],
                   cast == kCasts.end() ? value.value : SqlCall(cast->second, {value.value}));
}

// The document `base`, with these columns set.
absl::StatusOr<ExprPtr> WithColumns(const ExprPtr& base, const std::vector<Name>& names,
                                    const std::vector<Typed>& values, const Heading& heading) {
  std::vector<ExprPtr> operands = {base};
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::ranges::count(names, names[i].text, &Name::text) > 1)
      return Invalid("the column ", Quote(names[i].text), " is set twice");
    ASSIGN_OR_RETURN(const auto assigned, Assigned(names[i], values[i], heading));
    operands.insert(operands.end(), {expr::MakeLiteral(assigned.first), assigned.second});
  }
  return CallHelper("with_fields", std::move(operands));
}

absl::StatusOr<std::vector<Name>> ColumnsNamed(const std::vector<Syntax>& targets) {
  std::vector<Name> names;
  for (const Syntax& target : targets) {
    RETURN_IF_ERROR(target.RefuseAnyOf({{"indirection", "setting a part of a column"}}));
    names.push_back(Name::At(target, target.String("name")));
  }
  return names;
}

absl::StatusOr<Lowered> LowerInsert(const Syntax& insert, const Heading& heading, Binder& binder) {
  RETURN_IF_ERROR(insert.RefuseAnyOf({{"on_conflict_clause", "ON CONFLICT"}}));
  if (!insert.Has("select_stmt")) return insert.Unsupported("DEFAULT VALUES");
  ASSIGN_OR_RETURN(const Query query, binder.BindQuery(insert["select_stmt"], nullptr));
  ASSIGN_OR_RETURN(std::vector<Name> names, ColumnsNamed(insert.List("cols")));
  const bool by_name =
      std::ranges::any_of(query.columns, [](const Item& column) { return column.open != nullptr; });
  if (by_name && !names.empty())
    return insert.Refuse("the columns of * have no fixed order; name them, or name none");
  if (!by_name && names.empty() && heading.open)
    return insert["relation"].Refuse(
        "this table has no fixed columns; name them, as in INSERT INTO t (a, b)");
  if (!insert.Has("cols")) {
    for (const Heading::Field& field :
         std::span(heading.fields).first(std::min(heading.fields.size(), query.columns.size())))
      names.push_back({field.name, false});
  }
  ExprPtr document = DocumentOf(query.columns);
  if (!by_name) {
    if (names.size() != query.columns.size())
      return insert["select_stmt"].Refuse("there are ", query.columns.size(), " values for ",
                                          names.size(), " columns");
    std::vector<Typed> values;
    std::ranges::transform(query.columns, std::back_inserter(values), &Item::value);
    Value blank = MakeObject({});
    for (size_t i = 0; !heading.open && i < heading.fields.size(); ++i)
      blank.Set(Value::Text(heading.fields[i].name), kNull);
    ASSIGN_OR_RETURN(document,
                     insert.Blame(WithColumns(expr::MakeLiteral(blank), names, values, heading)));
  }
  return Planned(kQueryView, binder, query.relation, expr::MakeRecord({{"new", document}}), insert);
}

}  // namespace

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
    if (column.open != nullptr) break;
    result.columns.push_back(names.For(column.name));
  }
  return result;
}

Answer AnswerOf(std::vector<Value> rows, std::vector<std::string> first_columns) {
  FieldCensus census(std::move(first_columns));
  for (const Value& row : rows) census.Note(row);
  return {census.names(), std::move(rows)};
}

Answer LoweredQuery::AnswerFrom(const dbsp::ZSet& content) const {
  std::vector<Value> rows;
  for (const auto& [doc, copies] : content) rows.insert(rows.end(), copies, doc[0]);
  std::ranges::stable_sort(rows, [&](const Value& a, const Value& b) {
    if (const int order = dbsp::CompareKeys(ordering, a, b); order != 0) return order < 0;
    return std::ranges::lexicographical_compare(a.items().back().items(), b.items().back().items(),
                                                ValueLess());
  });
  for (Value& row : rows) row = row.items().back();
  return AnswerOf(std::move(rows), columns);
}

absl::StatusOr<Lowered> LowerChange(const Syntax& statement, const std::string& table,
                                    Catalog& catalog) {
  RETURN_IF_ERROR(statement.RefuseAnyOf(
      {{"returning_list", "RETURNING"}, {"with_clause", "WITH before INSERT, UPDATE or DELETE"}}));
  Binder binder(catalog);
  ASSIGN_OR_RETURN(const Heading heading, catalog.describe(table));
  if (statement.Is("InsertStmt")) return LowerInsert(statement, heading, binder);

  const bool updates = statement.Is("UpdateStmt");
  RETURN_IF_ERROR(statement.RefuseAnyOf({{updates ? "from_clause" : "using_clause",
                                          updates ? "UPDATE with FROM" : "DELETE with USING"}}));
  ASSIGN_OR_RETURN(const Source source, binder.BindTable(statement["relation"], {}));
  RelationPtr rows = source.relation;
  if (statement.Has("where_clause")) {
    ASSIGN_OR_RETURN(rows,
                     binder.BindWhere(rows, statement["where_clause"], source.scope, "WHERE"));
  }
  const ExprPtr old = expr::MakePath(source.relation->Exposed()[0]);
  if (!updates)
    return Planned(kQueryView, binder, rows, expr::MakeRecord({{"old", old}}), statement);

  ASSIGN_OR_RETURN(const std::vector<Name> names, ColumnsNamed(statement.List("target_list")));
  Attachments attachments;
  std::vector<Typed> values;
  for (const Syntax& target : statement.List("target_list")) {
    ASSIGN_OR_RETURN(values.emplace_back(),
                     binder.Bind(target["val"], {source.scope, "UPDATE", &attachments}));
  }
  ASSIGN_OR_RETURN(const ExprPtr changed,
                   statement.Blame(WithColumns(old, names, values, heading)));
  rows = Attached(rows, attachments);
  RETURN_IF_ERROR(CheckHeight(*rows, statement));
  return Planned(kQueryView, binder, rows, expr::MakeRecord({{"old", old}, {"new", changed}}),
                 statement);
}

std::vector<std::string> RelationsNamed(const Syntax& select) {
  std::vector<std::string> names;
  std::set<std::string> common;
  const auto is_table_named = [](const std::string& name) {
    return [&name](const Syntax& node) {
      return node.Is("RangeVar") && node.String("relname") == name;
    };
  };
  select.Contains([&](const Syntax& node) {
    if (node.Is("RangeVar")) names.push_back(node.String("relname"));
    // Within its own definition, the name of a WITH query is still a table's.
    if (node.Is("CommonTableExpr") && !node.Contains(is_table_named(node.String("ctename"))))
      common.insert(node.String("ctename"));
    return false;
  });
  std::erase_if(names, [&](const std::string& name) { return common.contains(name); });
  return names;
}

}  // namespace freshet::sql
