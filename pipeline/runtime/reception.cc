#include "pipeline/runtime/reception.h"

#include <algorithm>
#include <optional>

#include "expr/json/writer.h"

namespace freshet {

// A batch that has reached an exit.
struct Reception::Arrival {
  const Route& route;
  const Route::Exit& exit;
  Transactions& transactions;
  Batch& batch;
  std::span<Record> records;  // Those that no earlier run has used.

  Cursor& cursor() const { return transactions.cursor(); }
  bool Reports(const Record& record) const {
    return route.hops[record.hop].reporter == static_cast<size_t>(&exit - route.exits.data());
  }
  std::string PlaceOf(const Record& record) const {
    return Place{batch.file, record.position.line}.ToString();
  }
};

Reception::Reception(Engine& engine, Network& network, Stepper& stepper, Courier& courier,
                     Monitor& monitor, const RunOptions& options)
    : engine_(engine), stepper_(stepper), courier_(courier), monitor_(monitor), options_(options) {
  // An attachable engine may hold documents that this run does not see.
  const std::vector<ColumnUse> uses =
      engine_.options().attachable ? std::vector<ColumnUse>() : engine_.ColumnUses();
  watches_.reserve(engine_.tables().size());
  for (const Intake& table : engine_.tables()) {
    watches_.emplace_back(table, uses);
    table_tallies_.push_back(&network.tallies[table.spec().name]);
    has_retention_ |= table.spec().retention.has_value();
  }
}

const std::vector<const Projection*>& Reception::Needed() {
  needed_.clear();
  for (const ColumnWatch& watch : watches_)
    needed_.push_back(options_.whole_documents ? &everything_ : &watch.needed());
  return needed_;
}

void Reception::WarnOfUnseenColumns() {
  for (ColumnWatch& watch : watches_) {
    for (const std::string& warning : watch.TakeWarnings()) monitor_.OnWarning(warning);
  }
}

absl::Status Reception::Take(const Route& route, std::span<Transactions> transactions,
                             std::span<Batch> batches) {
  for (size_t i = 0; i < route.exits.size(); ++i) {
    const Route::Exit& exit = route.exits[i];
    Batch& batch = batches[exit.batch];
    const Arrival arrival{route, exit, transactions[i], batch,
                          transactions[i].cursor().Enter(batch)};
    RETURN_IF_ERROR(exit.to_tables ? ToTables(arrival) : ToSink(arrival));
  }
  return absl::OkStatus();
}

// A strict run fails at the exit that reports the record. Those before it go just as far.
bool Reception::HaltsAt(const Record& record, const Arrival& arrival) const {
  return options_.strict && record.kind == Record::kUnreadable && !arrival.Reports(record);
}

absl::Status Reception::ToSink(const Arrival& arrival) {
  for (std::span<const Record> rest = arrival.records; !rest.empty();) {
    const auto report = std::ranges::find_if(
        rest, [](const Record& record) { return record.kind >= Record::kUnreadable; });
    if (arrival.exit.outlet) RETURN_IF_ERROR(PassOn({rest.begin(), report}, arrival));
    for (const Record& record : std::span(rest.begin(), report)) arrival.cursor().Pass(record);
    if (report == rest.end() || HaltsAt(*report, arrival)) break;
    RETURN_IF_ERROR(Report(*report, arrival));
    arrival.cursor().Pass(*report);
    rest = {report + 1, rest.end()};
  }
  return absl::OkStatus();
}

// Chunks are cut anywhere, so an earlier run may have ended within one.
absl::Status Reception::PassOn(std::span<const Record> records, const Arrival& arrival) {
  const Route::Exit& exit = arrival.exit;
  const std::string& origin = arrival.batch.origin;
  if (exit.carries != Carries::kBytes || records.empty() || origin.empty())
    return courier_.PassOn(*exit.outlet, records, exit.carries);
  std::vector<Record> rest(records.begin(), records.end());
  const uint64_t unused = rest[0].position.offset - exit.UsedByAll(origin);
  if (unused < rest[0].raw.size()) rest[0].raw.remove_prefix(rest[0].raw.size() - unused);
  return courier_.PassOn(*exit.outlet, rest, exit.carries);
}

// For the text that `rest` starts with. A strict run must stop before any table has taken a part of
// it, since the next run reads all of it again. A transaction sees to that by itself.
absl::Status Reception::StopIfAnyPartFails(std::span<Record> rest, const Arrival& arrival) {
  Timestamp ahead = dbsp::kFirstClock;
  for (Record& record : rest) {
    if (arrival.transactions.is_open() || record.kind == Record::kBegin) break;
    if (record.kind == Record::kRefused) return Reject(record, record.problem, arrival);
    if (record.kind == Record::kUnreadable) return Report(record, arrival);
    if (Change& change = record.change; record.kind == Record::kChange) {
      RETURN_IF_ERROR(
          CheckAge(change, arrival.batch.file, record.position.line, record.raw, ahead));
      ahead.micros =
          std::max(ahead.micros, engine_.tables()[change.table].EventTime(change).micros);
    }
    if (!record.more) break;
  }
  return absl::OkStatus();
}

absl::Status Reception::ToTables(const Arrival& arrival) {
  Transactions& transactions = arrival.transactions;
  bool starts_text = true;
  for (Record& record : arrival.records) {
    if (options_.strict && starts_text && record.more)
      RETURN_IF_ERROR(
          StopIfAnyPartFails(arrival.records.subspan(&record - arrival.records.data()), arrival));
    starts_text = !record.more;
    if (record.kind == Record::kChange && !transactions.is_open()) [[likely]] {
      RETURN_IF_ERROR(TakeChange(record, arrival));
    } else {
      if (HaltsAt(record, arrival)) break;
      RETURN_IF_ERROR(TakeWithCare(record, arrival));
    }
    if (record.more) continue;
    transactions.cursor().Pass(record);
    if (stepper_.is_full()) RETURN_IF_ERROR(stepper_.EndStep());
  }
  return absl::OkStatus();
}

absl::Status Reception::TakeChange(Record& record, const Arrival& arrival) {
  if (has_retention_)
    RETURN_IF_ERROR(CheckAge(record.change, arrival.batch.file, record.position.line, record.raw));
  Accept(record.change);
  return absl::OkStatus();
}

absl::Status Reception::TakeWithCare(Record& record, const Arrival& arrival) {
  Transactions& transactions = arrival.transactions;
  if (record.kind >= Record::kUnreadable) RETURN_IF_ERROR(Report(record, arrival));
  if (record.kind > Record::kUnreadable) return absl::OkStatus();
  if (record.kind == Record::kClock) return TakeClock(record, arrival);
  if (record.kind == Record::kRefused) RETURN_IF_ERROR(Reject(record, record.problem, arrival));
  if (record.kind == Record::kUnknownTable) RETURN_IF_ERROR(Skip(record, arrival));
  if (record.kind == Record::kCommit && !transactions.is_open() && record.change.key.is_null())
    return Reject(record, "a commit with no begin", arrival);
  return transactions.Take(record, arrival.batch.file);
}

absl::Status Reception::TakeClock(Record& record, const Arrival& arrival) {
  Transactions& transactions = arrival.transactions;
  Value& time = record.change.doc;
  if (const absl::Status verdict = engine_.options().clock.Admit(time); !verdict.ok()) {
    record.kind = Record::kUnreadable;
    record.hop = 0;
    RETURN_IF_ERROR(Reject(record, MessageOf(verdict), arrival));
  } else if (const std::optional<std::string> warning = engine_.WarningIfPast(time.as_timestamp());
             warning && IsNews(Cat(arrival.batch.file, ": the clock"))) {
    monitor_.OnWarning(Cat(arrival.PlaceOf(record), ": ", *warning));
  }
  if (record.kind == Record::kClock && !transactions.is_open()) Accept(record.change);
  return transactions.Take(record, arrival.batch.file);
}

absl::Status Reception::CheckAge(Change& change, const std::string& file, int64_t line,
                                 std::string_view text, Timestamp ahead) {
  std::optional<Error> late = engine_.TurnAwayIfLate(change, ahead);
  if (!late) return absl::OkStatus();
  late->file = file;
  late->line = line;
  if (!text.empty()) late->record = Value::Text(text);
  return stepper_.Reject(*late);
}

void Reception::Accept(Change& change) {
  if (change.op != Change::kClock) {
    if (options_.whole_documents) monitor_.OnChange(change);
    watches_[change.table].Note(change);
    ++table_tallies_[change.table]->in;
  }
  stepper_.Stage({&change, 1});
}

// Its rows are late or not by the clock before it.
absl::Status Reception::OnCommitted(Transactions::Open& transaction) {
  const std::string_view raw = transaction.raw;
  for (size_t i = 0; has_retention_ && i < transaction.changes.size(); ++i) {
    const auto [line, start, size] = transaction.texts[i];
    RETURN_IF_ERROR(CheckAge(transaction.changes[i], transaction.file, line,
                             raw.substr(std::min(start, raw.size()), size)));
  }
  for (Change& change : transaction.changes) Accept(change);
  return absl::OkStatus();
}

void Reception::OnPostponed(const std::string& file, int64_t line) {
  monitor_.OnWarning(Cat(Place{file, line}.ToString(),
                         ": the transaction that begins here has no commit yet; the next run "
                         "reads it again"));
}

absl::Status Reception::Report(const Record& record, const Arrival& arrival) {
  if (!arrival.Reports(record)) return absl::OkStatus();
  if (record.kind == Record::kUnreadable) return Reject(record, record.problem, arrival);
  if (record.kind == Record::kSnapshotBegin) {
    stepper_.Await(*arrival.route.source);
  } else if (record.kind == Record::kSnapshotEnd) {
    stepper_.NoteCaughtUp(*arrival.route.source);
    monitor_.OnSnapshotEnd(arrival.batch.file);
  } else if (IsNews(Cat(arrival.batch.file, ": ", record.problem)) || record.position.line == 0) {
    monitor_.OnWarning(Cat(arrival.PlaceOf(record), ": ", record.problem));
  }
  return absl::OkStatus();
}

bool Reception::IsNews(const std::string& subject) {
  constexpr size_t kMostWarnings = 1000;
  return warned_of_.size() < kMostWarnings && warned_of_.insert(subject).second;
}

absl::Status Reception::Skip(const Record& record, const Arrival& arrival) {
  if (!options_.strict && !IsNews(record.problem)) return absl::OkStatus();
  std::string unknown =
      Cat("the ", UnknownName("table", record.problem, engine_.spec().TableNames()));
  if (engine_.FindTable(record.problem))
    unknown =
        Cat(Quote(record.problem), ", which no table takes from stage ", Quote(arrival.exit.stage));
  if (options_.strict) return Reject(record, Cat("a change for ", unknown), arrival);
  monitor_.OnUnknownTable(record.problem,
                          Cat(arrival.PlaceOf(record), ": skipping all changes for ", unknown));
  return absl::OkStatus();
}

absl::Status Reception::Reject(const Record& record, const std::string& cause,
                               const Arrival& arrival) {
  Error error{.kind = record.is_of_plugin ? ErrorKind::kPlugin : ErrorKind::kInvalidDocument,
              .stage = arrival.exit.stage,
              .is_of_stage = record.kind != Record::kRefused,
              .message = cause,
              .file = arrival.batch.file,
              .line = record.position.line,
              .record = Value::Text(record.raw)};
  if (record.kind == Record::kUnreadable) error.stage = arrival.route.hops[record.hop].stage;
  if (record.kind == Record::kRefused)
    error.stage = engine_.spec().tables[record.change.table].name;
  if (options_.strict || !arrival.transactions.is_open()) return stepper_.Reject(error);
  monitor_.OnRejected(error);  // The sinks get it with the rest of its transaction.
  return absl::OkStatus();
}

}  // namespace freshet
