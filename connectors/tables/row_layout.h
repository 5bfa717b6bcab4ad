// How a view's deltas become the rows of a database table. No database is named here.
//
// The columns are the documents' top-level fields. A row is found by its key columns: the key's own
// parts where each is such a field, and otherwise one more column, `_key`, with a digest of the
// key. A bag's rows have a digest of the whole document there, which its copies share.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "pipeline/runtime/module.h"

namespace freshet {

// Text, of 30 hex digits. Equal values have the same, however they are spelled.
inline constexpr const char* kDigestColumn = "_key";

struct TableRow {
  std::vector<Value> cells;
  dbsp::Weight copies = 1;  // More only in a bag.
};

// One step, to be applied in this order.
struct RowChanges {
  std::vector<TableRow> deletes;  // With a cell for each key column.
  // With a cell for each column. Each replaces the row of its key, unless this is a bag.
  std::vector<TableRow> upserts;
};

class RowLayout {
 public:
  struct Options {
    bool ignores_case = false;  // Names that differ only in ASCII case are one column.
    bool digests_key = false;   // Even a key that could have columns of its own.
  };

  // For Module::check_inputs: it must read one table or view.
  static absl::Status CheckInputs(const StageSpec& stage, const SinkInputs& inputs);

  RowLayout(const SinkInputs& inputs, Options options);

  // Never empty. A step only appends to them.
  const std::vector<std::string>& columns() const { return columns_; }
  // Their places among the columns, in the key's order. Never empty, but their cells may be null.
  const std::vector<size_t>& key_columns() const { return key_columns_; }
  bool has_digest() const { return has_digest_; }
  bool is_bag() const { return is_bag_; }

  // Fails with absl::InvalidArgumentError for a document that cannot be a row.
  absl::StatusOr<RowChanges> RowsOf(const StepResult& step);
  std::vector<Value> KeyOf(const TableRow& upsert) const;

 private:
  size_t ColumnFor(std::string_view name);
  std::vector<Value> KeyCells(const Delta& delta) const;
  absl::Status Learn(const Shape& shape);
  absl::StatusOr<TableRow> RowOf(const Delta& delta);

  Options options_;
  bool is_bag_;
  bool has_digest_;
  std::vector<std::string> columns_;
  std::map<std::string, size_t> places_;  // By name, as the database compares them.
  std::vector<size_t> key_columns_;
  std::vector<size_t> key_parts_;  // What each of those holds. A key may repeat a field.

  uint64_t shape_id_ = UINT64_MAX;      // Of the last document,
  std::vector<size_t> places_by_slot_;  // and where its fields go.
};

}  // namespace freshet
