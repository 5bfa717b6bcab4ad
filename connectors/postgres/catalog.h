// What the server's catalogue says of the tables that a source follows.
#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/cells.h"
#include "pipeline/spec/spec.h"

namespace freshet::postgres {

using Names = std::vector<std::string>;

// A table of the spec that the source feeds.
struct Wanted {
  const TableSpec* spec = nullptr;
  uint32_t number = 0;        // In the spec.
  bool only_inserts = false;  // As its user says.

  const std::string& name() const { return spec->name_in_changes(); }
  // With another input, so that the source may not empty it.
  bool is_shared() const { return spec->inputs.size() > 1; }
};

struct SourceColumn {
  std::string name;
  uint32_t type_oid = 0;
  int32_t modifier = 0;
  CellType type;
};

// What holds rows, and is named in the log: a table, or each leaf of a partitioned one.
struct Part {
  uint32_t oid = 0;
  std::string sql_name;
  bool is_logged = true;
  std::vector<size_t> columns;  // In its own order, as positions among its table's.
  bool has_full_identity = false;
  Names identity;  // The columns that the log has of a row that is updated or deleted.
};

struct SourceTable {
  Wanted wanted;
  std::string sql_name;
  bool is_readable = false;
  std::vector<SourceColumn> columns;  // Without those that are generated, which the log lacks.
  Names generated;
  Names primary_key;
  std::vector<Part> parts;

  std::string InFrom() const;  // What selects its rows, and none of its heirs'.
  bool HasIdentity() const;
  Names Key() const;  // By which the log finds a row. Empty if it takes the whole row, or cannot.
  bool IsKeyedAsInCatalog() const;
  // Whether the spec's table can be kept equal to it.
  absl::Status Check(const std::string& role) const;
};

struct Catalog {
  std::vector<SourceTable> tables;  // One for each that is wanted.
  // Changes with all of the above, and with the publications.
  std::string signature;
};

class CatalogReader {
 public:
  CatalogReader(Connection& sql, std::vector<Wanted> wanted, const Names& publications);

  absl::StatusOr<Catalog> Read();
  absl::StatusOr<std::string> ReadSignature();

 private:
  absl::StatusOr<SourceTable> TableFrom(const Wanted& wanted, const Value& described);

  Connection* sql_;
  std::vector<Wanted> wanted_;
  std::array<std::string, 2> parameters_;
};

// Whether the server writes a log that can be followed.
absl::Status CheckServer(Connection& sql);
// The names of the users' tables, but for partitions.
absl::StatusOr<Names> ReadableTables(Connection& sql);

}  // namespace freshet::postgres
