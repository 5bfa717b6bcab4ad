// The table that holds a view's rows. Calls that change it belong in a transaction.
//
// It has an index on its key columns, whose name says that Freshet wrote the table, and whose
// definition says for which key. Its columns have no type, so SQLite converts no value.
#pragma once

#include "connectors/sqlite/database.h"
#include "connectors/tables/row_layout.h"

namespace freshet::sqlite {

inline constexpr const char* kOwnPrefix = "_freshet_";

class Table {
 public:
  Table(Database& database, std::string name, const RowLayout& layout)
      : database_(database), name_(std::move(name)), layout_(layout) {}

  // Fails if it holds rows that Freshet did not write.
  absl::Status CheckOwner();
  // Whether Freshet wrote it, with the layout's key.
  absl::StatusOr<bool> HasSameKey();
  // Creates or empties it.
  absl::Status StartAnew();
  absl::Status Apply(const RowChanges& rows);

 private:
  std::string IndexName() const { return Cat(kOwnPrefix, "key_", name_); }
  std::string IndexDefinition() const;
  absl::StatusOr<Database::Rows> FindIndex();
  absl::StatusOr<Database::Rows> FindColumns();
  absl::Status AddColumns();
  absl::Status DropUnusedColumns();
  absl::Status PrepareStatements();
  absl::StatusOr<std::string> ReturningConversions();
  absl::Status Delete(TableRow key);
  absl::Status Insert(const TableRow& row);

  Database& database_;
  std::string name_;
  const RowLayout& layout_;
  size_t prepared_columns_ = 0;
  Statement insert_;
  Statement delete_;
};

}  // namespace freshet::sqlite
