#include "connectors/postgres/survey.h"

#include "connectors/postgres/catalog.h"
#include "dbsp/value/shape.h"

namespace freshet::postgres {
namespace {

absl::StatusOr<std::vector<Value>> FirstRows(const SourceTable& table, int64_t count,
                                             Connection& sql) {
  std::vector<Value> names;
  std::string texts;  // Each has a mark before it, and so only a null is empty.
  for (const SourceColumn& column : table.columns) {
    names.push_back(Value::Text(column.name));
    const std::string name = QuoteName(column.name);
    texts +=
        Cat(texts.empty() ? "" : ", ", "repeat(concat('=', ", name, "), num_nonnulls(", name, "))");
  }
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query(Cat("SELECT ", texts, " FROM ", table.InFrom(), " LIMIT ", count)));
  CellReader cells;
  std::vector<Value> documents;
  for (const Names& row : rows) {
    std::vector<Value> values(names.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (!row[i].empty()) values[i] = cells.Read(table.columns[i].type, row[i].substr(1));
    }
    documents.push_back(MakeObject(names, values));
  }
  return documents;
}

}  // namespace

absl::StatusOr<std::vector<SurveyedTable>> Survey(const std::string& url, int64_t most_rows) {
  RETURN_IF_ERROR(CheckUrl(url));
  ASSIGN_OR_RETURN(Connection sql, Connection::Open(url, Connection::kSql, [] { return false; }));
  ASSIGN_OR_RETURN(const Names names, ReadableTables(sql));
  std::vector<SurveyedTable> tables;
  for (const std::string& name : names) {
    const TableSpec spec{name};
    ASSIGN_OR_RETURN(const Catalog catalog, CatalogReader(sql, {{&spec}}, {}).Read());
    ASSIGN_OR_RETURN(std::vector<Value> rows, FirstRows(catalog.tables[0], most_rows, sql));
    tables.push_back({name, catalog.tables[0].Key(), std::move(rows)});
  }
  return tables;
}

}  // namespace freshet::postgres
