// Each step that changes the view is one transaction, which also moves the table's row in
// `_freshet_steps` from the step before to this one. So a step that comes again, or whose commit
// was never answered, is applied once.

#include "connectors/postgres/sink.h"

#include <random>

#include "connectors/formats/lenient.h"
#include "connectors/grace.h"
#include "connectors/postgres/target_table.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/text_list.h"

namespace freshet::postgres {
namespace {

// `state` is empty where no run can go on from the table. `writer` stands for the sink that opened
// it last, and shuts out any other.
constexpr const char* kStepsColumns =
    "(name text PRIMARY KEY, step bigint NOT NULL, state text NOT NULL, writer bigint NOT NULL)";

class DatabaseSink final : public Sink {
 public:
  DatabaseSink(SinkOptions options, const SinkInputs& inputs)
      : options_(std::move(options)),
        server_(options_.server),
        inputs_(inputs),
        layout_(inputs, {.digests_key = options_.digests_key}) {
    std::vector<Value> parts = {Value::Text(options_.input), Value::Bool(options_.digests_key)};
    for (const expr::Path& part : inputs.key) parts.push_back(Value::Text(part.ToString()));
    content_ = Value::List(parts);
  }

  absl::Status Open(bool resumes) {
    return Concluded(server_.PersistAtStart([&] {
      return Transact([&] {
        RETURN_IF_ERROR(Claim());
        return resumes ? absl::OkStatus() : Disown();
      });
    }));
  }

  // It goes on if the table is at a step of this state, from which the stored steps lead on.
  absl::StatusOr<bool> Resume(const SinkHistory& history) override {
    const Value& noted = FieldOf(history.note, "step");
    is_filled_ = is_own_ && found_state_ == history.state_id && noted.is_int() &&
                 recorded_ >= noted.as_int() && recorded_ <= history.last_step &&
                 Equal(FieldOf(history.note, "content"), content_);
    state_ = history.state_id;
    if (!is_filled_) {
      RETURN_IF_ERROR(Insist([this] { return Disown(); }));  // Or the state might catch up with it.
      return false;
    }
    // An upsert must also clear the columns that only earlier documents had.
    for (const Value& name : ItemsOf(FieldOf(history.note, "columns")))
      inputs_.columns.emplace_back(name.as_text());
    layout_ = RowLayout(inputs_, {.digests_key = options_.digests_key});
    return true;
  }

  absl::StatusOr<Value> Confirm() override {
    return MakeObject({{"content", content_},
                       {"columns", TextList(layout_.columns())},
                       {"step", Value::Int(recorded_)}});
  }

  absl::Status Write(const StepResult& result) override {
    absl::Status written = WriteStep(result);
    if (written.ok()) {
      step_ = result.step;
    } else if (!absl::IsUnavailable(written)) {
      // The same step would fail in every run, even once the view is mended. A refill need not.
      Transact([this] { return Disown(); }).IgnoreError();
    }
    return written;
  }

  int64_t acknowledged_step() const override { return step_; }
  Value Figures() const override {
    return MakeObject({{"connection", Value::Text(sql_ ? "connected" : "reconnecting")},
                       {"connections", Value::Int(connections_)},
                       {"step", Value::Int(step_)}});
  }

 private:
  using Work = std::function<absl::Status()>;

  absl::Status Connect() {
    ASSIGN_OR_RETURN(
        sql_, Connection::Open(server_.url, Connection::kSql, [this] { return grace_.IsOver(); }));
    ++connections_;
    // A step that is acknowledged must outlast a crash of the server.
    RETURN_IF_ERROR(
        sql_->Run("SELECT set_config('synchronous_commit', 'local', false)"
                  " WHERE current_setting('synchronous_commit') = 'off'"));
    if (schema_.empty()) RETURN_IF_ERROR(FindSchema());
    table_.emplace(*sql_, Cat(schema_, ".", QuoteName(options_.table)), layout_);
    return absl::OkStatus();
  }

  absl::Status FindSchema() {
    ASSIGN_OR_RETURN(const std::string schema,
                     sql_->Ask("SELECT coalesce(nullif($1, ''), (SELECT nspname FROM pg_class c"
                               " JOIN pg_namespace n ON n.oid = relnamespace"
                               " WHERE c.oid = to_regclass(quote_ident($2))), current_schema())",
                               {{options_.schema, options_.table}}));
    if (schema.empty()) return Invalid("the search path has no schema; write it as SCHEMA.TABLE");
    schema_ = QuoteName(schema);
    return absl::OkStatus();
  }

  std::string StepsTable() const { return schema_ + "._freshet_steps"; }

  // A failure closes the connection, which rolls back.
  absl::Status Transact(const Work& work) {
    absl::Status status = sql_ ? absl::OkStatus() : Connect();
    if (status.ok()) status = sql_->Run("BEGIN ISOLATION LEVEL READ COMMITTED");
    if (status.ok()) status = work();
    if (status.ok()) status = sql_->Run("COMMIT");
    if (status.ok()) return status;
    if (!schema_.empty() && sql_) {
      status = WithFix(status, Cat(sql_->role(), " must own the table, or have CREATE on schema ",
                                   schema_, " to make it, and be able to write _freshet_steps"));
    }
    table_.reset();
    sql_.reset();
    return Placed(status);
  }

  absl::Status Insist(const Work& work) {
    return Concluded(server_.Persist([&] { return Transact(work); }, server_.run.is_stopping));
  }

  absl::Status Placed(const absl::Status& status) const {
    return {status.code(), Cat("table ", Quote(options_.table), ": ", MessageOf(status))};
  }

  // To the runner, kCancelled is a clean end, and kInvalidArgument a wrong use.
  static absl::Status Concluded(const absl::Status& status) {
    if (absl::IsCancelled(status)) return absl::UnavailableError(status.message());
    return absl::IsInvalidArgument(status) ? absl::FailedPreconditionError(status.message())
                                           : status;
  }

  absl::Status Claim() {
    ASSIGN_OR_RETURN(is_own_, table_->IsOwn());
    // Two runs that start together would both find it missing.
    RETURN_IF_ERROR(sql_->Run("SELECT pg_advisory_xact_lock(hashtext('_freshet_steps'))"));
    ASSIGN_OR_RETURN(const std::string exists,
                     sql_->Ask("SELECT to_regclass($1)", {{StepsTable()}}));
    if (exists.empty())
      RETURN_IF_ERROR(sql_->Run(Cat("CREATE TABLE ", StepsTable(), kStepsColumns)));
    ASSIGN_OR_RETURN(
        const Rows rows,
        sql_->Query(Cat("INSERT INTO ", StepsTable(), " VALUES ($1, 0, '', $2)",
                        " ON CONFLICT (name) DO UPDATE SET writer = $2", " RETURNING step, state"),
                    {{options_.table, writer_}}));
    recorded_ = std::stoll(rows[0][0]);
    found_state_ = rows[0][1];
    return absl::OkStatus();
  }

  absl::Status Disown() {
    recorded_ = 0;
    return sql_->Run(
        Cat("UPDATE ", StepsTable(), " SET step = 0, state = '' WHERE name = $1 AND writer = $2"),
        {{options_.table, writer_}});
  }

  // False if the table has that step already.
  absl::StatusOr<bool> MoveTo(int64_t step) {
    ASSIGN_OR_RETURN(const std::string moved,
                     sql_->Ask(Cat("UPDATE ", StepsTable(), " SET step = $4, state = $5",
                                   " WHERE name = $1 AND writer = $2 AND step = $3 RETURNING 1"),
                               {{options_.table, writer_, Cat(recorded_), Cat(step), state_}}));
    if (!moved.empty()) return true;
    ASSIGN_OR_RETURN(const std::string found, sql_->Ask(Cat("SELECT step FROM ", StepsTable(),
                                                            " WHERE name = $1 AND writer = $2"),
                                                        {{options_.table, writer_}}));
    if (found == Cat(step)) return false;
    if (found.empty())
      return Invalid("another stage or run has taken it over; give each a table of its own");
    return Invalid("the server has lost the steps after ", found,
                   "; run Freshet again, and it fills the table anew");
  }

  absl::Status WriteStep(const StepResult& result) {
    const absl::StatusOr<RowChanges> rows = layout_.RowsOf(result);
    if (!rows.ok()) return Concluded(server_.Signed(Placed(rows.status())));
    const bool is_silent = rows->deletes.empty() && rows->upserts.empty();
    if (is_filled_ && (is_silent || result.step <= recorded_)) return absl::OkStatus();
    RETURN_IF_ERROR(Insist([&]() -> absl::Status {
      ASSIGN_OR_RETURN(const bool is_new, MoveTo(result.step));
      if (!is_new) return absl::OkStatus();
      return is_filled_ ? table_->Apply(*rows) : table_->Replace(*rows);
    }));
    is_filled_ = true;
    recorded_ = result.step;
    return absl::OkStatus();
  }

  const SinkOptions options_;
  const Server& server_;
  const std::string writer_ = Cat(std::random_device()());
  SinkInputs inputs_;
  RowLayout layout_;
  Value content_;  // What the rows are of, and how they are keyed.

  std::optional<Connection> sql_;
  std::optional<TargetTable> table_;
  std::string schema_;  // Quoted.
  int64_t connections_ = 0;
  Grace grace_{server_.run.is_stopping, std::chrono::seconds(5)};

  bool is_own_ = false;      // As the table was found,
  std::string found_state_;  // and what it was written from.
  std::string state_;
  bool is_filled_ = false;  // The table holds the view as of `recorded_`.
  int64_t recorded_ = 0;
  int64_t step_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Sink>> OpenSink(const SinkOptions& options,
                                               const SinkInputs& inputs) {
  auto sink = std::make_unique<DatabaseSink>(options, inputs);
  RETURN_IF_ERROR(sink->Open(inputs.resumes));
  return sink;
}

}  // namespace freshet::postgres
