#include "connectors/postgres/target_table.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <numeric>

#include "expr/json/writer.h"

namespace freshet::postgres {
namespace {

constexpr const char* kOwnColumn = "Kept by Freshet";  // As its comment.

// In jsonb a time is text, so such keys would be confused or not found.
absl::Status MixedKey(const std::string& column) {
  return Invalid("the key column ", column,
                 " mixes times with other values; give the stage `digest-key: true`");
}

}  // namespace

absl::Status CheckName(std::string_view name) {
  if (!name.empty() && name.size() <= 63 && name.find('\0') == name.npos) return absl::OkStatus();
  return Invalid("a name in PostgreSQL has 1 to 63 bytes, and no U+0000; rename ", Quote(name));
}

absl::StatusOr<std::string> TargetTable::FindKeyIndex() {
  return sql_.Ask(
      "SELECT oid::regclass FROM pg_class JOIN pg_index ON indexrelid = oid"
      " WHERE indrelid = to_regclass($1) AND starts_with(relname, '_freshet_key_')",
      {&name_, 1});
}

absl::StatusOr<bool> TargetTable::IsOwn() {
  ASSIGN_OR_RETURN(const std::string index, FindKeyIndex());
  if (!index.empty()) return true;
  ASSIGN_OR_RETURN(
      const std::string kind,
      sql_.Ask("SELECT relkind FROM pg_class WHERE oid = to_regclass($1)", {&name_, 1}));
  if (kind.empty()) return false;
  if (kind != "r") return Invalid("it is not a plain table; give the stage another");
  ASSIGN_OR_RETURN(const std::string row, sql_.Ask(Cat("SELECT 1 FROM ", name_, " LIMIT 1")));
  if (row.empty()) return false;
  return Invalid(
      "it has rows that Freshet did not write; empty it, or give the stage another table");
}

std::string TargetTable::KeyList() const {
  return absl::StrJoin(layout_.key_columns(), ", ",
                       [this](std::string* list, size_t column) { *list += NameOf(column); });
}

// With no identity, a publication of all tables would forbid updates. And unlike TRUNCATE, DELETE
// lets readers go on seeing the old rows.
absl::Status TargetTable::Replace(const RowChanges& rows) {
  RETURN_IF_ERROR(IsOwn().status());
  ASSIGN_OR_RETURN(const std::string exists, sql_.Ask("SELECT to_regclass($1)", {&name_, 1}));
  RETURN_IF_ERROR(sql_.Run(exists.empty() ? Cat("CREATE TABLE ", name_, " (); ALTER TABLE ", name_,
                                                " REPLICA IDENTITY FULL")
                                          : Cat("DELETE FROM ", name_)));
  ASSIGN_OR_RETURN(const std::string index, FindKeyIndex());
  if (!index.empty()) RETURN_IF_ERROR(sql_.Run(Cat("DROP INDEX ", index)));
  RETURN_IF_ERROR(ReadColumns());
  RETURN_IF_ERROR(DropUnusedColumns());
  RETURN_IF_ERROR(FitColumns(rows));
  ASSIGN_OR_RETURN(const std::string oid, sql_.Ask("SELECT to_regclass($1)::oid", {&name_, 1}));
  RETURN_IF_ERROR(sql_.Run(Cat("CREATE ", layout_.is_bag() ? "" : "UNIQUE ", "INDEX _freshet_key_",
                               oid, " ON ", name_, " (", KeyList(), ")")));
  return Upsert(rows.upserts);
}

absl::Status TargetTable::Apply(const RowChanges& rows) {
  if (columns_.empty()) RETURN_IF_ERROR(ReadColumns());
  RETURN_IF_ERROR(FitColumns(rows));
  // A key with a null in it never conflicts, so its old row has to be deleted.
  std::vector<TableRow> with_nulls;
  for (const TableRow& row : rows.upserts) {
    const auto is_null = [&](size_t column) { return row.cells[column].is_null(); };
    if (std::ranges::any_of(layout_.key_columns(), is_null))
      with_nulls.push_back({layout_.KeyOf(row)});
  }
  RowList keys;
  for (const TableRow& key : rows.deletes) keys.push_back(&key);
  for (const TableRow& key : with_nulls) keys.push_back(&key);
  RETURN_IF_ERROR(Delete(keys));
  return Upsert(rows.upserts);
}

absl::Status TargetTable::ReadColumns() {
  constexpr const char* kColumns = R"(
SELECT attname, format_type(atttypid, atttypmod), format_type(atttypid, -1), t.typcategory = 'A',
  coalesce(element.typoutput, t.typoutput) IN ('json_out'::regproc, 'jsonb_out'::regproc),
  col_description(attrelid, attnum)
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
  LEFT JOIN pg_type element ON element.oid = t.typelem
WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped)";
  ASSIGN_OR_RETURN(const Rows rows, sql_.Query(kColumns, {&name_, 1}));
  columns_.clear();
  for (const std::vector<std::string>& row : rows)
    columns_[row[0]] = {row[1], row[2], row[3] == "t", row[4] == "t", row[5] == kOwnColumn};
  return absl::OkStatus();
}

absl::Status TargetTable::FitColumns(const RowChanges& rows) {
  std::vector<Type> needed(layout_.columns().size(), Type::kNull);
  const auto note = [&](size_t column, const Value& cell) {
    needed[column] = Holding(needed[column], cell.type());
  };
  for (const TableRow& row : rows.upserts) {
    for (size_t i = 0; i < needed.size(); ++i) note(i, row.cells[i]);
  }
  for (const TableRow& key : rows.deletes) {
    for (size_t i = 0; i < key.cells.size(); ++i) note(layout_.key_columns()[i], key.cells[i]);
  }
  if (layout_.has_digest()) needed[layout_.key_columns()[0]] = Type::kText;
  for (size_t i = 0; i < needed.size(); ++i) {
    if (!columns_.contains(layout_.columns()[i])) {
      RETURN_IF_ERROR(Add(i, needed[i]));
    } else if (const auto type = ColumnAt(i).OwnType(); type && Holding(*type, needed[i]) != type) {
      RETURN_IF_ERROR(Widen(i, *type, needed[i]));
    }
  }
  for (const size_t column : layout_.key_columns()) {
    const auto has_time = [&](const TableRow& row) { return row.cells[column].is_time(); };
    if (ColumnAt(column).is_json && std::ranges::any_of(rows.upserts, has_time))
      return MixedKey(NameOf(column));
  }
  return absl::OkStatus();
}

absl::Status TargetTable::Add(size_t column, Type type) {
  RETURN_IF_ERROR(CheckName(layout_.columns()[column]));
  RETURN_IF_ERROR(
      sql_.Run(Cat("ALTER TABLE ", name_, " ADD ", NameOf(column), " ", SqlTypeOf(type),
                   "; COMMENT ON COLUMN ", name_, ".", NameOf(column), " IS '", kOwnColumn, "'")));
  return ReadColumns();
}

// While a column has only nulls, its type is not settled.
absl::Status TargetTable::Widen(size_t column, Type from, Type to_hold) {
  const std::string name = NameOf(column);
  ASSIGN_OR_RETURN(const std::string is_used,
                   sql_.Ask(Cat("SELECT 1 FROM ", name_, " WHERE ", name, " IS NOT NULL LIMIT 1")));
  const Type to = is_used.empty() ? to_hold : Holding(from, to_hold);
  const std::string_view type = SqlTypeOf(to);
  // By way of text, a double keeps all its digits.
  std::string converted = is_used.empty() ? "NULL" : Cat(name, "::text::", type);
  if (to == Type::kObject && !is_used.empty()) {
    const bool has_times = from >= Type::kTimestamp && from <= Type::kInterval;
    if (has_times && std::ranges::count(layout_.key_columns(), column) != 0) return MixedKey(name);
    converted = Cat("to_jsonb(", name, ")");
    if (from == Type::kTimestamp)
      converted = Cat("to_jsonb(replace(", converted, " #>> '{}', '+00:00', 'Z'))");
  }
  RETURN_IF_ERROR(
      sql_.Run(Cat("ALTER TABLE ", name_, " ALTER ", name, " TYPE ", type, " USING ", converted)));
  return ReadColumns();
}

// One stays if something of the user's, such as an index or a view, depends on it.
absl::Status TargetTable::DropUnusedColumns() {
  for (const auto& [name, column] : columns_) {
    if (!column.OwnType() || std::ranges::count(layout_.columns(), name) != 0) continue;
    ASSIGN_OR_RETURN(const std::string is_needed,
                     sql_.Ask("SELECT 1 FROM pg_depend JOIN pg_attribute"
                              " ON refobjid = attrelid AND refobjsubid = attnum"
                              " WHERE attrelid = $1::regclass AND attname = $2",
                              {{name_, name}}));
    if (is_needed.empty())
      RETURN_IF_ERROR(sql_.Run(Cat("ALTER TABLE ", name_, " DROP ", QuoteName(name))));
  }
  return ReadColumns();
}

// IS NOT DISTINCT FROM can use no index, so there is a statement for each pattern of nulls.
absl::Status TargetTable::Delete(const RowList& keys) {
  std::map<std::vector<bool>, RowList> by_nulls;
  std::vector<bool> is_null(layout_.key_columns().size());
  for (const TableRow* key : keys) {
    for (size_t i = 0; i < is_null.size(); ++i) is_null[i] = key->cells[i].is_null();
    by_nulls[is_null].push_back(key);
  }
  for (const auto& [pattern, alike] : by_nulls)
    RETURN_IF_ERROR(RunFor(DeleteStatement(pattern), alike, layout_.key_columns()));
  return absl::OkStatus();
}

std::string TargetTable::DeleteStatement(const std::vector<bool>& is_null) const {
  std::string match;
  for (size_t i = 0; const size_t column : layout_.key_columns()) {
    match += Cat(i == 0 ? " WHERE t." : " AND t.", NameOf(column),
                 is_null[i] ? " IS NULL" : Cat(" = r.c", i, "::", ColumnAt(column).type));
    ++i;
  }
  const std::string keys = Unnested(is_null.size());
  if (!layout_.is_bag()) return Cat("DELETE FROM ", name_, " t USING ", keys, match);
  return Cat("DELETE FROM ", name_, " WHERE ctid = ANY (ARRAY(SELECT some_copies.place FROM ", keys,
             ", LATERAL (SELECT ctid AS place FROM ", name_, " t", match,
             " LIMIT r.copies) some_copies))");
}

absl::Status TargetTable::Upsert(const std::vector<TableRow>& rows) {
  std::vector<size_t> columns(layout_.columns().size());
  std::iota(columns.begin(), columns.end(), 0);
  const auto each = [&](const auto& write) {
    return absl::StrJoin(columns, ", ", [&](std::string* list, size_t i) { *list += write(i); });
  };
  std::string statement =
      Cat("INSERT INTO ", name_, " (", each([&](size_t i) { return NameOf(i); }), ") SELECT ",
          each([&](size_t i) { return Cat("r.c", i, "::", ColumnAt(i).loose_type); }), " FROM ",
          Unnested(columns.size()));
  statement += layout_.is_bag()
                   ? ", generate_series(1, r.copies)"
                   : Cat(" ON CONFLICT (", KeyList(), ") DO UPDATE SET ",
                         each([&](size_t i) { return Cat(NameOf(i), " = excluded.", NameOf(i)); }));
  RowList list;
  list.reserve(rows.size());
  for (const TableRow& row : rows) list.push_back(&row);
  return RunFor(statement, list, columns);
}

// The parameters as rows.
std::string TargetTable::Unnested(size_t cells) {
  std::string arrays;
  std::string names;
  for (size_t i = 0; i < cells; ++i) {
    arrays += Cat("$", i + 1, "::text[], ");
    names += Cat("c", i, ", ");
  }
  return Cat("unnest(", arrays, "$", cells + 1, "::bigint[]) r (", names, "copies)");
}

absl::Status TargetTable::RunFor(const std::string& statement, const RowList& rows,
                                 const std::vector<size_t>& columns) {
  constexpr size_t kMostBytes = size_t{4} << 20;
  std::vector<const TargetColumn*> targets;
  targets.reserve(columns.size());
  for (const size_t column : columns) targets.push_back(&ColumnAt(column));
  for (auto row = rows.begin(); row != rows.end();) {
    std::vector<std::string> arrays(columns.size() + 1);
    for (size_t bytes = 0; row != rows.end() && bytes < kMostBytes; ++row) {
      bytes = 0;
      for (size_t i = 0; i < targets.size(); ++i) {
        RETURN_IF_ERROR(targets[i]->Append((*row)->cells[i], arrays[i]));
        bytes += arrays[i].size();
      }
      arrays.back() += Cat(arrays.back().empty() ? '{' : ',', (*row)->copies);
    }
    for (std::string& array : arrays) array += '}';
    RETURN_IF_ERROR(sql_.Run(statement, arrays));
  }
  return absl::OkStatus();
}

}  // namespace freshet::postgres
