// The table that a sink keeps. Its caller opens and ends the transactions.
//
// Rows go in bulk, as one array parameter for each column. Freshet knows a table of its own by the
// name of the index on its key.
#pragma once

#include <map>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/target_column.h"
#include "connectors/tables/row_layout.h"

namespace freshet::postgres {

// PostgreSQL would cut a long one short.
absl::Status CheckName(std::string_view name);

class TargetTable {
 public:
  TargetTable(Connection& sql, std::string sql_name, const RowLayout& layout)
      : sql_(sql), name_(std::move(sql_name)), layout_(layout) {}

  // Fails if it has rows that Freshet did not write.
  absl::StatusOr<bool> IsOwn();
  absl::Status Replace(const RowChanges& rows);
  absl::Status Apply(const RowChanges& rows);

 private:
  using RowList = std::vector<const TableRow*>;

  absl::StatusOr<std::string> FindKeyIndex();
  std::string NameOf(size_t column) const { return QuoteName(layout_.columns()[column]); }
  std::string KeyList() const;

  absl::Status ReadColumns();
  absl::Status FitColumns(const RowChanges& rows);
  absl::Status Add(size_t column, Type type);
  absl::Status Widen(size_t column, Type from, Type to_hold);
  absl::Status DropUnusedColumns();

  absl::Status Delete(const RowList& keys);
  std::string DeleteStatement(const std::vector<bool>& is_null) const;
  absl::Status Upsert(const std::vector<TableRow>& rows);
  static std::string Unnested(size_t cells);
  // `columns` says where the rows' cells belong.
  absl::Status RunFor(const std::string& statement, const RowList& rows,
                      const std::vector<size_t>& columns);
  const TargetColumn& ColumnAt(size_t column) const {
    return columns_.at(layout_.columns()[column]);
  }

  Connection& sql_;
  const std::string name_;
  const RowLayout& layout_;
  std::map<std::string, TargetColumn> columns_;  // Empty until they are read.
};

}  // namespace freshet::postgres
