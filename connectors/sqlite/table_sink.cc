#include "connectors/sqlite/table_sink.h"

#include <random>

#include "connectors/formats/lenient.h"
#include "connectors/sqlite/cells.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"

namespace freshet::sqlite {
namespace {

// At step 0 the table waits to be filled. `state` is null where no run can go on from it. `writer`
// stands for the sink that opened it last, and shuts out any other.
constexpr const char* kCreateSteps = R"(CREATE TABLE IF NOT EXISTS _freshet_steps (
  name TEXT PRIMARY KEY COLLATE NOCASE, step INTEGER, state TEXT, writer INTEGER) WITHOUT ROWID)";

absl::Status Placed(const TableOptions& options, const absl::Status& status) {
  if (status.ok()) return status;
  return absl::FailedPreconditionError(
      Cat(options.path, ": table ", Quote(options.table), ": ", MessageOf(status)));
}

Value PathsOf(std::span<const expr::Path> key) {
  Value paths = Value::BlankList(key.size());
  for (size_t i = 0; i < key.size(); ++i) paths.Edit()[i] = Value::Text(key[i].ToString());
  return paths;
}

class TableSink final : public Sink {
 public:
  TableSink(const TableOptions& options, const SinkInputs& inputs, Database database)
      : options_(options),
        key_paths_(PathsOf(inputs.key)),
        layout_(inputs, {.ignores_case = true, .digests_key = options.digests_key}),
        database_(std::move(database)),
        table_(database_, options.table, layout_) {
    for (const size_t column : layout_.key_columns()) key_.push_back({layout_.columns()[column]});
  }

  absl::Status Claim() {
    return database_.Transact([&]() -> absl::Status {
      RETURN_IF_ERROR(table_.CheckOwner());
      RETURN_IF_ERROR(database_.Execute(kCreateSteps));
      return database_.Execute(
          "INSERT INTO _freshet_steps (name, writer) VALUES (?1, ?2) "
          "ON CONFLICT DO UPDATE SET writer = ?2",
          {Value::Text(options_.table), writer_});
    });
  }

  absl::StatusOr<bool> Resume(const SinkHistory& history) override {
    state_ = Value::Text(history.state_id);
    absl::StatusOr<bool> goes_on = Recall(history);
    RETURN_IF_ERROR(Placed(options_, goes_on.status()));
    // At once, or the state might catch up with a table that has had other steps.
    if (!*goes_on) RETURN_IF_ERROR(Placed(options_, Record(0, state_)));
    return goes_on;
  }

  absl::StatusOr<Value> Confirm() override {
    if (std::exchange(needs_sync_, false)) RETURN_IF_ERROR(Placed(options_, database_.Sync()));
    std::vector<Value> types;
    types.reserve(key_.size());
    for (const KeyColumn& column : key_) types.push_back(Value::Int(column.types));
    return MakeObject(
        {{"key", key_paths_}, {"step", Value::Int(step_)}, {"key_types", Value::List(types)}});
  }

  absl::Status Write(const StepResult& result) override {
    const absl::Status written = WriteStep(result);
    // The same step would fail in every run, even once the view is mended. A refill need not.
    if (absl::IsInvalidArgument(written)) Record(step_, kNull).IgnoreError();
    return Placed(options_, written);
  }

  int64_t acknowledged_step() const override { return step_; }

 private:
  // It goes on if the table is at a step of this state from which the stored steps lead on.
  absl::StatusOr<bool> Recall(const SinkHistory& history) {
    ASSIGN_OR_RETURN(
        const Database::Rows found,
        database_.Query(
            "SELECT step FROM _freshet_steps WHERE name = ? AND state = ? AND step BETWEEN ? AND ?",
            {Value::Text(options_.table), state_, FieldOf(history.note, "step"),
             Value::Int(history.last_step)}));
    if (found.empty() || !Equal(FieldOf(history.note, "key"), key_paths_)) return false;
    const int64_t step = found[0][0].as_int();
    ASSIGN_OR_RETURN(const bool has_same_key, table_.HasSameKey());
    if (step > 0 && !has_same_key) return false;
    step_ = step;
    const std::span<const Value> types = ItemsOf(FieldOf(history.note, "key_types"));
    for (size_t i = 0; i < std::min(key_.size(), types.size()); ++i)
      key_[i].types = types[i].as_int();
    return true;
  }

  absl::Status AdmitKeys(RowChanges& rows) {
    for (size_t i = 0; i < key_.size(); ++i) {
      for (TableRow& row : rows.deletes) RETURN_IF_ERROR(key_[i].Admit(row.cells[i]));
      for (TableRow& row : rows.upserts)
        RETURN_IF_ERROR(key_[i].Admit(row.cells[layout_.key_columns()[i]]));
    }
    return absl::OkStatus();
  }

  absl::Status Record(int64_t step, const Value& state) {
    ASSIGN_OR_RETURN(
        const Database::Rows own,
        database_.Query("UPDATE _freshet_steps SET step = ?, state = ? WHERE name = ? AND writer = "
                        "? RETURNING 1",
                        {Value::Int(step), state, Value::Text(options_.table), writer_}));
    if (!own.empty()) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "another stage or run has taken it over; give each a table of its own");
  }

  absl::Status WriteStep(const StepResult& result) {
    ASSIGN_OR_RETURN(RowChanges rows, layout_.RowsOf(result));
    RETURN_IF_ERROR(AdmitKeys(rows));
    if (result.step <= step_) return absl::OkStatus();
    RETURN_IF_ERROR(database_.Transact([&]() -> absl::Status {
      RETURN_IF_ERROR(Record(result.step, state_));
      if (step_ == 0) RETURN_IF_ERROR(table_.StartAnew());
      return table_.Apply(rows);
    }));
    needs_sync_ = true;
    step_ = result.step;
    return absl::OkStatus();
  }

  const TableOptions options_;
  const Value key_paths_;
  const Value writer_ = Value::Int(std::random_device()());
  RowLayout layout_;
  Database database_;
  Table table_;
  std::vector<KeyColumn> key_;
  Value state_;
  int64_t step_ = 0;  // As recorded.
  bool needs_sync_ = true;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Sink>> OpenTableSink(const TableOptions& options,
                                                    const SinkInputs& inputs, Patience patience) {
  absl::StatusOr<Database> database = Database::Open(options.path, std::move(patience));
  RETURN_IF_ERROR(Placed(options, database.status()));
  auto sink = std::make_unique<TableSink>(options, inputs, *std::move(database));
  RETURN_IF_ERROR(Placed(options, sink->Claim()));
  return sink;
}

}  // namespace freshet::sqlite
