#include "connectors/sqlite/table.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"

namespace freshet::sqlite {
namespace {

// A bag's copies differ in nothing else.
constexpr std::string_view kRowId = "_rowid_";

std::string NameList(const std::vector<std::string>& names) {
  return absl::StrJoin(
      names, ", ", [](std::string* list, const std::string& name) { *list += QuotedName(name); });
}

std::string KeyList(const RowLayout& layout, std::string_view suffix, const char* separator) {
  return absl::StrJoin(layout.key_columns(), separator, [&](std::string* list, size_t column) {
    *list += Cat(QuotedName(layout.columns()[column]), " COLLATE BINARY", suffix);
  });
}

bool HasColumn(const RowLayout& layout, std::string_view name) {
  return std::ranges::any_of(
      layout.columns(), [&](const std::string& column) { return EqualInAnyCase(column, name); });
}

}  // namespace

// In the form that SQLite keeps it in.
std::string Table::IndexDefinition() const {
  return Cat("CREATE ", layout_.is_bag() ? "" : "UNIQUE ", "INDEX ", QuotedName(IndexName()),
             " ON ", QuotedName(name_), " (", KeyList(layout_, "", ", "), ")");
}

absl::StatusOr<Database::Rows> Table::FindIndex() {
  return database_.Query(
      "SELECT sql FROM sqlite_schema WHERE name = ? COLLATE NOCASE AND tbl_name = ? COLLATE NOCASE",
      {Value::Text(IndexName()), Value::Text(name_)});
}

absl::StatusOr<Database::Rows> Table::FindColumns() {
  return database_.Query("SELECT name, type FROM pragma_table_info(?)", {Value::Text(name_)});
}

absl::Status Table::CheckOwner() {
  ASSIGN_OR_RETURN(const Database::Rows index, FindIndex());
  ASSIGN_OR_RETURN(const Database::Rows columns, FindColumns());
  if (!index.empty() || columns.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Database::Rows rows,
                   database_.Query(Cat("SELECT 1 FROM ", QuotedName(name_), " LIMIT 1")));
  if (rows.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "it has rows that Freshet did not write; empty it, or give the stage another table");
}

absl::StatusOr<bool> Table::HasSameKey() {
  ASSIGN_OR_RETURN(const Database::Rows index, FindIndex());
  return !index.empty() && index[0][0].as_text() == IndexDefinition();
}

absl::Status Table::StartAnew() {
  RETURN_IF_ERROR(CheckOwner());
  ASSIGN_OR_RETURN(const Database::Rows index, FindIndex());
  const std::string table = QuotedName(name_);
  RETURN_IF_ERROR(database_.Execute(
      Cat("CREATE TABLE IF NOT EXISTS ", table, " (", NameList(layout_.columns()), ")")));
  RETURN_IF_ERROR(database_.Execute(Cat("DELETE FROM ", table)));
  RETURN_IF_ERROR(database_.Execute(Cat("DROP INDEX IF EXISTS ", QuotedName(IndexName()))));
  RETURN_IF_ERROR(AddColumns());
  if (!index.empty()) RETURN_IF_ERROR(DropUnusedColumns());
  return database_.Execute(IndexDefinition());
}

absl::Status Table::AddColumns() {
  ASSIGN_OR_RETURN(const Database::Rows present, FindColumns());
  for (const std::string& column : std::span(layout_.columns()).subspan(prepared_columns_)) {
    const auto is_it = [&](const auto& row) { return EqualInAnyCase(row[0].as_text(), column); };
    if (std::ranges::any_of(present, is_it)) continue;
    RETURN_IF_ERROR(database_.Execute(
        Cat("ALTER TABLE ", QuotedName(name_), " ADD COLUMN ", QuotedName(column))));
  }
  return absl::OkStatus();
}

// One with a type is the user's. SQLite refuses to drop one that an index or a view needs.
absl::Status Table::DropUnusedColumns() {
  ASSIGN_OR_RETURN(const Database::Rows present, FindColumns());
  for (const std::vector<Value>& column : present) {
    if (!column[1].as_text().empty() || HasColumn(layout_, column[0].as_text())) continue;
    const absl::Status dropped = database_.Execute(
        Cat("ALTER TABLE ", QuotedName(name_), " DROP COLUMN ", QuotedName(column[0].as_text())));
    if (!absl::IsInvalidArgument(dropped)) RETURN_IF_ERROR(dropped);
  }
  return absl::OkStatus();
}

// A user's type can make two keys one, or one key two. So if a key column has a type, an insert
// returns for each whether it is stored as it was given. `+` keeps the comparison from converting.
absl::StatusOr<std::string> Table::ReturningConversions() {
  ASSIGN_OR_RETURN(const Database::Rows present, FindColumns());
  bool has_type = false;
  std::vector<std::string> tests;
  for (const size_t column : layout_.key_columns()) {
    const std::string& name = layout_.columns()[column];
    has_type |= std::ranges::any_of(present, [&](const auto& row) {
      return EqualInAnyCase(row[0].as_text(), name) && !row[1].as_text().empty();
    });
    tests.push_back(Cat("+", QuotedName(name), " COLLATE BINARY IS ?", column + 1));
  }
  return has_type ? Cat(" RETURNING ", absl::StrJoin(tests, ", ")) : "";
}

absl::Status Table::PrepareStatements() {
  const std::string table = QuotedName(name_);
  const std::vector<const char*> marks(layout_.columns().size(), "?");
  ASSIGN_OR_RETURN(const std::string returning, ReturningConversions());
  ASSIGN_OR_RETURN(
      insert_, database_.Prepare(Cat("INSERT INTO ", table, " (", NameList(layout_.columns()),
                                     ") VALUES (", absl::StrJoin(marks, ", "), ")", returning)));
  std::string match = KeyList(layout_, " IS ?", " AND ");
  if (layout_.is_bag()) {
    if (HasColumn(layout_, kRowId))
      return Invalid("SQLite needs the name ", kRowId, "; rename that field in the view");
    match = Cat(kRowId, " IN (SELECT ", kRowId, " FROM ", table, " WHERE ", match, " LIMIT ?)");
  }
  ASSIGN_OR_RETURN(delete_, database_.Prepare(Cat("DELETE FROM ", table, " WHERE ", match)));
  prepared_columns_ = layout_.columns().size();
  return absl::OkStatus();
}

absl::Status Table::Delete(TableRow key) {
  if (layout_.is_bag()) key.cells.push_back(Value::Int(key.copies));
  return database_.Run(delete_, key.cells).status();
}

absl::Status Table::Insert(const TableRow& row) {
  ASSIGN_OR_RETURN(const Database::Rows returned, database_.Run(insert_, row.cells));
  for (size_t i = 0; !returned.empty() && i < returned[0].size(); ++i) {
    if (returned[0][i].as_int() != 0) continue;
    const size_t column = layout_.key_columns()[i];
    return Invalid("the type of the key column ", Quote(layout_.columns()[column]),
                   " would change ", Excerpt(row.cells[column]),
                   "; give it the key's own type or none, or convert the key in the view");
  }
  return absl::OkStatus();
}

// All old rows go before any new one comes, so that a user's unique index never sees half a step.
absl::Status Table::Apply(const RowChanges& rows) {
  if (prepared_columns_ < layout_.columns().size()) {
    RETURN_IF_ERROR(AddColumns());
    RETURN_IF_ERROR(PrepareStatements());
  }
  for (const TableRow& key : rows.deletes) RETURN_IF_ERROR(Delete(key));
  if (!layout_.is_bag()) {
    for (const TableRow& row : rows.upserts) RETURN_IF_ERROR(Delete({layout_.KeyOf(row)}));
  }
  for (const TableRow& row : rows.upserts) {
    for (dbsp::Weight copy = 0; copy < row.copies; ++copy) RETURN_IF_ERROR(Insert(row));
  }
  return absl::OkStatus();
}

}  // namespace freshet::sqlite
