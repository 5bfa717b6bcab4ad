#include "pipeline/sql/definitions.h"

#include <algorithm>
#include <set>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/sql/bind/binder.h"
#include "pipeline/sql/bind/type_name.h"
#include "pipeline/sql/statements.h"

namespace freshet::sql {
namespace {

std::string NameOfColumn(const Column& column) {
  return std::string(Unmarked(column.path.LeadingNames()[0]));
}

absl::Status SetKey(const std::vector<std::string>& names, const Syntax& where, TableSpec& table) {
  if (!table.key.empty()) return where.Refuse("a table has one PRIMARY KEY");
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) return where.Refuse("PRIMARY KEY names ", Quote(name), " twice");
    const auto column = std::ranges::find(table.columns, name, NameOfColumn);
    if (column != table.columns.end()) {
      column->required = true;
      table.key.push_back(column->path);
    } else if (table.closed) {
      return where.Refuse("the table has no column ", Quote(name));
    } else {
      table.key.push_back(Path::Field(Name::Guess(name).AsField().as_text()));
    }
  }
  return absl::OkStatus();
}

// A rule that would not be kept is refused.
absl::Status RefuseConstraint(const Syntax& constraint) {
  const std::string_view kind = constraint.Choice("contype").substr(std::size("CONSTR"));
  return constraint.Refuse(kind == "FOREIGN" ? "REFERENCES" : kind,
                           " is not supported; only PRIMARY KEY and NOT NULL are");
}

absl::Status DeclareColumn(const Syntax& definition, TableSpec& table) {
  if (!definition.Is("ColumnDef")) return definition.Unsupported("LIKE in CREATE TABLE");
  RETURN_IF_ERROR(definition.RefuseAnyOf({{"coll_clause", "COLLATE"}}));
  const Name name = Name::At(definition, definition.String("colname"));
  if (std::ranges::count(table.columns, name.text, NameOfColumn) != 0)
    return definition.Refuse("the column ", Quote(name.text), " stands twice");
  ASSIGN_OR_RETURN(table.columns.emplace_back(), ColumnOfType(definition["type_name"]));
  table.columns.back().path = Path::Field(name.AsField().as_text());
  table.closed = true;
  for (const Syntax& constraint : definition.List("constraints")) {
    const std::string_view kind = constraint.Choice("contype");
    if (kind == "CONSTR_NOTNULL") {
      table.columns.back().required = true;
    } else if (kind != "CONSTR_NULL") {
      RETURN_IF_ERROR(kind == "CONSTR_PRIMARY" ? SetKey({name.text}, constraint, table)
                                               : RefuseConstraint(constraint));
    }
  }
  return absl::OkStatus();
}

// WITH (retain_by = 'at', retain_for = '1 hour')
absl::Status SetRetention(const Syntax& create, TableSpec& table) {
  Value settings = MakeObject({});
  for (const Syntax& option : create.List("options")) {
    const std::string name = option.String("defname");
    if ((name != "retain_by" && name != "retain_for") || !option["arg"] ||
        !option["arg"].Is("String") || create.List("options").size() != 2)
      return option.Refuse("a table takes only WITH (retain_by = 'at', retain_for = '1 hour')");
    settings.Set(Value::Text(name.substr(std::size("retain"))),
                 Value::Text(option["arg"].String("sval")));
  }
  ASSIGN_OR_RETURN(Retention retention, Retention::Parse(Located::From(settings, create.place())));
  const std::string by(Unmarked(retention.by.path().LeadingNames()[0]));
  const auto column = std::ranges::find_if(
      table.columns, [&](const Column& each) { return EqualInAnyCase(NameOfColumn(each), by); });
  if (column == table.columns.end()) {
    if (table.closed) return create.Refuse("the table has no column ", Quote(by));
  } else if (retention.by.path().segments().size() == 1) {
    retention.by = TimeField(column->path);
  }
  table.retention = std::move(retention);
  return absl::OkStatus();
}

// The catalog is that of the spec, and stays so.
absl::Status DefineIn(const Syntax& statement, Catalog& catalog, Spec& spec) {
  ASSIGN_OR_RETURN(const Creation definition, Creation::Of(statement));
  const std::string& name = definition.entry.name.text;
  if (catalog.Find(name, false)) {
    if (definition.may_exist) return absl::OkStatus();
    if (definition.replaces)
      return definition.target.Refuse("replacing a view is not supported; drop it first");
  }
  RETURN_IF_ERROR(definition.target.Blame(CheckNewName(name, catalog.index->names())));
  if (definition.query) {
    ASSIGN_OR_RETURN(const Lowered view,
                     LowerView(name, definition.query, catalog, definition.columns));
    view.AddTo(spec);
  } else {
    ASSIGN_OR_RETURN(TableSpec table, TableOf(statement));
    spec.tables.push_back(std::move(table));
  }
  spec.entries.push_back(definition.entry);
  catalog.index->Add(name);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TableSpec> TableOf(const Syntax& create) {
  RETURN_IF_ERROR(create.RefuseAnyOf({{"inh_relations", "INHERITS or PARTITION OF"},
                                      {"partspec", "PARTITION BY"},
                                      {"of_typename", "a table OF a type"}}));
  TableSpec table{create["relation"].String("relname")};
  for (const Syntax& element : create.List("table_elts")) {
    if (!element.Is("Constraint")) RETURN_IF_ERROR(DeclareColumn(element, table));
  }
  for (const Syntax& element : create.List("table_elts")) {
    if (!element.Is("Constraint")) continue;
    RETURN_IF_ERROR(element.Choice("contype") == "CONSTR_PRIMARY"
                        ? SetKey(element.Names("keys"), element, table)
                        : RefuseConstraint(element));
  }
  if (create.Has("options")) RETURN_IF_ERROR(SetRetention(create, table));
  return table;
}

bool IsDefinition(const Syntax& statement) {
  return statement.Is("CreateStmt") || statement.Is("ViewStmt") ||
         (statement.Is("CreateTableAsStmt") && statement.Choice("objtype") == "OBJECT_MATVIEW");
}

absl::StatusOr<Creation> Creation::Of(const Syntax& statement) {
  const bool of_table = statement.Is("CreateStmt");
  const bool plain_view = statement.Is("ViewStmt");
  const Syntax into = statement.Is("CreateTableAsStmt") ? statement["into"] : Syntax();
  const Syntax target = into ? into["rel"] : statement[plain_view ? "view" : "relation"];
  RETURN_IF_ERROR(CheckSchema(target));
  const Place place = statement.place();
  Creation definition{.entry = {.name = Located::From(Value::Text(target.String("relname")), place),
                                .module = of_table ? "table" : "view",
                                .settings = {.kind = Located::kMap, .place = place},
                                .statement = statement.Source()},
                      .target = target,
                      .replaces = plain_view && statement.Has("replace"),
                      .may_exist = !plain_view && statement.Has("if_not_exists")};
  if (of_table) return definition;
  definition.query = statement["query"];
  definition.columns = into ? into.Names("col_names") : statement.Names("aliases");
  return definition;
}

absl::StatusOr<Dropping> Dropping::Of(const Syntax& statement, const Spec& spec) {
  const std::string_view kind = statement.Choice("remove_type");
  const bool of_table = kind == "OBJECT_TABLE";
  if (!of_table && kind != "OBJECT_VIEW" && kind != "OBJECT_MATVIEW")
    return statement.Unsupported(statement.FirstWords());
  if (statement.List("objects").size() > 1)
    return statement.Unsupported("dropping several at once");
  const NameIndex names(of_table ? spec.TableNames() : spec.ViewNames());
  const std::vector<std::string> parts = statement.List("objects")[0].Names("items");
  if (parts.size() > (parts[0] == "public" ? 2 : 1)) return statement.Unsupported("a schema");
  const Name written = Name::Guess(parts.back());
  const std::optional<std::string> name = names.Find(written.text, written.any_case);
  if (!name && !statement.Has("missing_ok"))
    return statement.Refuse(UnknownName(of_table ? "table" : "view", written.text, names.all()));
  return Dropping{of_table, statement.Choice("behavior") == "DROP_CASCADE", name};
}

absl::Status Define(const Syntax& statement, const expr::FunctionTable& functions, Spec& spec) {
  Catalog catalog = Catalog::Of(spec);
  catalog.functions = &functions;
  return DefineIn(statement, catalog, spec);
}

absl::Status DefineAll(std::string_view sql, const std::string& file,
                       const expr::FunctionTable& functions, Spec& spec) {
  ASSIGN_OR_RETURN(const std::vector<Syntax> statements, Parse(sql, {file, 1}));
  if (statements.empty()) return Invalid(file, ":1: the spec is empty");
  Catalog catalog = Catalog::Of(spec);
  catalog.functions = &functions;
  for (const Syntax& statement : statements) {
    if (!IsDefinition(statement))
      return statement.Refuse(
          statement.FirstWords(),
          " is not supported in a spec, which holds CREATE TABLE with columns, and CREATE VIEW");
    RETURN_IF_ERROR(DefineIn(statement, catalog, spec));
  }
  return absl::OkStatus();
}

}  // namespace freshet::sql
