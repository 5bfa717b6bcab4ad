// INSERT, UPDATE and DELETE, as queries for the documents that go and come.

#include <algorithm>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/sql/bind/binder.h"
#include "pipeline/sql/helpers.h"
#include "pipeline/sql/statements.h"
#include "pipeline/text_list.h"

namespace freshet::sql {
namespace {

struct ColumnToSet {
  Name name;
  const Heading::Field* field = nullptr;  // Null for one that an open heading does not declare.
};

absl::StatusOr<const Heading::Field*> FieldToSet(const Name& name, const Heading& heading) {
  auto field = std::ranges::find(heading.fields, name.text, &Heading::Field::name);
  if (field == heading.fields.end())
    field = std::ranges::find_if(heading.fields,
                                 [&](const Heading::Field& each) { return name.Finds(each.name); });
  if (field != heading.fields.end()) return &*field;
  if (heading.open) return nullptr;
  return Invalid(UnknownName("column", name.text, TextsOf(heading.fields, &Heading::Field::name)));
}

// A value as the column takes it. Gives the column's name as that of a field, too.
absl::StatusOr<std::pair<Value, ExprPtr>> Assigned(const ColumnToSet& column, Typed value) {
  const Heading::Field* field = column.field;
  if (field == nullptr) return std::pair(column.name.AsField(), value.value);
  ASSIGN_OR_RETURN(value, ReadAs(value, field->type, field->element));
  static const std::map<SqlType, std::string_view> kCasts = {{SqlType::kInt, "int8"},
                                                             {SqlType::kBigInt, "int8"},
                                                             {SqlType::kText, "text"},
                                                             {SqlType::kDate, "date"}};
  const auto cast = kCasts.find(field->type);
  return std::pair(
      field->path.LeadingNames()[0],
      cast == kCasts.end() ? value.value : Folded(SqlCall(cast->second, {value.value})));
}

// The document `base`, with these columns set.
absl::StatusOr<ExprPtr> WithColumns(const ExprPtr& base, const std::vector<ColumnToSet>& columns,
                                    const std::vector<Typed>& values) {
  std::vector<ExprPtr> operands = {base};
  for (size_t i = 0; i < values.size(); ++i) {
    ASSIGN_OR_RETURN(const auto assigned, Assigned(columns[i], values[i]));
    operands.insert(operands.end(), {expr::MakeLiteral(assigned.first), assigned.second});
  }
  return CallHelper("with_fields", std::move(operands));
}

absl::StatusOr<std::vector<ColumnToSet>> ColumnsNamed(const std::vector<Syntax>& targets,
                                                      const Heading& heading) {
  std::vector<ColumnToSet> columns;
  for (const Syntax& target : targets) {
    RETURN_IF_ERROR(target.RefuseAnyOf({{"indirection", "setting a part of a column"}}));
    const Name name = Name::At(target, target.String("name"));
    ASSIGN_OR_RETURN(const Heading::Field* field, target.Blame(FieldToSet(name, heading)));
    const auto is_same = [&](const ColumnToSet& other) {
      return other.name.text == name.text || (field != nullptr && other.field == field);
    };
    if (std::ranges::any_of(columns, is_same))
      return target.Refuse("the column ", Quote(name.text), " is set twice");
    columns.push_back({name, field});
  }
  return columns;
}

// Each value of a plain VALUES goes straight to its column's type.
absl::StatusOr<Query> RowsToInsert(const Syntax& select, const std::vector<ColumnToSet>& columns,
                                   Binder& binder) {
  const auto has = [&](const char* clause) { return select.Has(clause); };
  if (!has("values_lists") ||
      std::ranges::any_of(std::array{"with_clause", "sort_clause", "limit_count", "limit_offset"},
                          has))
    return binder.BindQuery(select, nullptr);
  return binder.BindValues(
      select, {}, [&](size_t column, const Typed& value) -> absl::StatusOr<Typed> {
        if (column >= columns.size()) return value;
        ASSIGN_OR_RETURN(const auto assigned, Assigned(columns[column], value));
        return Typed{assigned.second};
      });
}

absl::StatusOr<Lowered> LowerInsert(const Syntax& insert, const Heading& heading, Binder& binder) {
  RETURN_IF_ERROR(insert.RefuseAnyOf({{"on_conflict_clause", "ON CONFLICT"}}));
  if (!insert.Has("select_stmt")) return insert.Unsupported("DEFAULT VALUES");
  ASSIGN_OR_RETURN(std::vector<ColumnToSet> columns, ColumnsNamed(insert.List("cols"), heading));
  for (ColumnToSet& column : columns) column.name.any_case = false;  // No document to look in.
  for (size_t i = 0; !insert.Has("cols") && !heading.open && i < heading.fields.size(); ++i)
    columns.push_back({{heading.fields[i].name, false}, &heading.fields[i]});
  ASSIGN_OR_RETURN(const Query query, RowsToInsert(insert["select_stmt"], columns, binder));
  const bool by_name = std::ranges::any_of(query.columns, &Item::is_open);
  if (by_name && insert.Has("cols"))
    return insert.Refuse("the columns of * have no fixed order; name them, or name none");
  if (!by_name && columns.empty())
    return insert["relation"].Refuse(
        "this table has no fixed columns; name them, as in INSERT INTO t (a, b)");
  if (!insert.Has("cols")) columns.resize(std::min(columns.size(), query.columns.size()));
  ExprPtr document = DocumentOf(query.columns);
  if (!by_name) {
    if (columns.size() != query.columns.size())
      return insert["select_stmt"].Refuse("there are ", query.columns.size(), " values for ",
                                          columns.size(), " columns");
    std::vector<Typed> values;
    std::ranges::transform(query.columns, std::back_inserter(values), &Item::value);
    ObjectBuilder blank;
    for (size_t i = 0; !heading.open && i < heading.fields.size(); ++i)
      blank.Set(Value::Text(heading.fields[i].name), kNull);
    ASSIGN_OR_RETURN(document,
                     insert.Blame(WithColumns(expr::MakeLiteral(blank.Finish()), columns, values)));
  }
  return Planned(kQueryView, binder, query.relation, expr::MakeRecord({{"new", document}}), insert);
}

}  // namespace

absl::StatusOr<Lowered> LowerChange(const Syntax& statement, const std::string& table,
                                    Catalog& catalog) {
  RETURN_IF_ERROR(statement.RefuseAnyOf(
      {{"returning_list", "RETURNING"}, {"with_clause", "WITH before INSERT, UPDATE or DELETE"}}));
  RETURN_IF_ERROR(CheckSchema(statement["relation"]));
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

  ASSIGN_OR_RETURN(const std::vector<ColumnToSet> columns,
                   ColumnsNamed(statement.List("target_list"), heading));
  Attachments attachments;
  std::vector<Typed> values;
  for (const Syntax& target : statement.List("target_list")) {
    ASSIGN_OR_RETURN(values.emplace_back(),
                     binder.Bind(target["val"], {source.scope, "UPDATE", &attachments}));
  }
  ASSIGN_OR_RETURN(const ExprPtr changed, statement.Blame(WithColumns(old, columns, values)));
  rows = Attached(rows, attachments);
  RETURN_IF_ERROR(CheckHeight(rows->height, statement));
  return Planned(kQueryView, binder, rows, expr::MakeRecord({{"old", old}, {"new", changed}}),
                 statement);
}

}  // namespace freshet::sql
