#include "pipeline/runtime/runner.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <set>

#include "expr/json/writer.h"
#include "pipeline/runtime/column_watch.h"
#include "pipeline/runtime/read_ahead.h"

namespace freshet {
namespace {

// Held back until its commit, so that it goes in whole or not at all.
struct Transaction {
  int64_t first_line = 0;
  int64_t records = 0;
  std::string raw;
  std::vector<Change> changes;
  std::optional<int64_t> bad_line;
};

struct Feed {
  Source* source = nullptr;
  std::unique_ptr<ReadAhead> ahead;  // While it is being read.
  bool ended = false;
  std::optional<Transaction> open;
  std::optional<Position> settled;  // How far the next step reaches, if further than the last.
};

class Runner {
 public:
  Runner(Engine& engine, Sink& sink, Monitor& monitor, const RunOptions& options)
      : engine_(engine), sink_(sink), monitor_(monitor), options_(options) {}

  absl::StatusOr<RunSummary> Run(std::span<const std::unique_ptr<Source>> sources) {
    // An attachable engine may hold documents that this run does not see.
    const std::vector<ColumnUse> uses =
        engine_.options().attachable ? std::vector<ColumnUse>() : engine_.ColumnUses();
    watches_.reserve(engine_.tables().size());
    for (const Intake& table : engine_.tables()) watches_.emplace_back(table, uses);
    for (const std::unique_ptr<Source>& source : sources) {
      RETURN_IF_ERROR(source->Open(engine_.spec().tables));
      feeds_.push_back({source.get()});
    }
    const absl::Status outcome = ReadAll();
    // Whatever ended the input, what was accepted before it is delivered.
    if (!step_failed_ && (pending_ > 0 || (summary_.steps == 0 && outcome.ok())))
      RETURN_IF_ERROR(EndStep());
    RETURN_IF_ERROR(outcome);
    WarnOfUnseenColumns();
    Acknowledge();
    return summary_;
  }

 private:
  bool Stopping() const { return options_.stop != nullptr && options_.stop->load(); }

  void WarnOfUnseenColumns() {
    for (ColumnWatch& watch : watches_) {
      for (const std::string& warning : watch.TakeWarnings()) monitor_.OnWarning(warning);
    }
  }

  absl::Status ReadAll() {
    while (!Stopping()) {
      Feed* idle = nullptr;
      for (Feed& feed : feeds_) {
        RETURN_IF_ERROR(Drain(feed));
        if (!feed.ended && idle == nullptr) idle = &feed;
        if (!feed.ended && !options_.interleave) break;
      }
      if (idle == nullptr) break;
      if (pending_ > 0) RETURN_IF_ERROR(EndStep());
      RETURN_IF_ERROR(sink_.Flush());
      WarnOfUnseenColumns();
      Acknowledge();
      if (!Stopping()) idle->source->Wait();
    }
    for (Feed& feed : feeds_)
      RETURN_IF_ERROR(Abandon(feed, "the run was stopped before its commit"));
    return absl::OkStatus();
  }

  std::span<const Projection* const> Needed() {
    needed_.clear();
    for (const ColumnWatch& watch : watches_)
      needed_.push_back(options_.whole_documents ? &everything_ : &watch.needed());
    return needed_;
  }

  // Takes all that the source has for now. A run that is stopping still takes what it has read,
  // if that would otherwise be lost.
  absl::Status Drain(Feed& feed) {
    while (!feed.ended) {
      if (feed.ahead == nullptr)
        feed.ahead = std::make_unique<ReadAhead>(*feed.source, engine_.tables(), engine_.workers());
      if (!Stopping()) feed.ahead->Fill(Needed());
      if (feed.ahead->empty() || (Stopping() && feed.source->can_read_again())) break;
      for (Record& record : feed.ahead->Front()) {
        RETURN_IF_ERROR(Take(record, feed));
        if (!feed.open) feed.settled = record.position;
        if (pending_ >= options_.batch) RETURN_IF_ERROR(EndStep());
      }
      ASSIGN_OR_RETURN(const Source::State state, feed.ahead->Pop());
      if (state == Source::State::kIdle) break;
      feed.ended = state == Source::State::kEnded;
    }
    if (!feed.ended) return absl::OkStatus();
    feed.ahead.reset();
    return Abandon(feed, "the input ends before its commit");
  }

  absl::Status Take(Record& record, Feed& feed) {
    if (record.kind == Record::kSnapshotEnd) {
      monitor_.OnSnapshotEnd(*feed.source);
      return absl::OkStatus();
    }
    if (record.kind == Record::kBegin) {
      RETURN_IF_ERROR(Abandon(
          feed, Cat("another begins at line ", record.position.line, " before its commit")));
      feed.open = Transaction{record.position.line};
    }
    if (feed.open) {
      if (feed.open->records++ > 0) feed.open->raw += '\n';
      feed.open->raw += record.raw;
    }
    switch (record.kind) {
      case Record::kChange:
        feed.open ? feed.open->changes.push_back(std::move(record.change)) : Accept(record.change);
        return absl::OkStatus();
      case Record::kRefused:
        return Reject(record, engine_.spec().tables[record.change.table].name, record.problem,
                      feed);
      case Record::kCommit:
        return Commit(record, feed);
      case Record::kUnreadable:
        return Reject(record, "", record.problem, feed);
      case Record::kUnknownTable:
        return Skip(record, feed);
      default:
        return absl::OkStatus();
    }
  }

  void Accept(Change& change) {
    if (options_.whole_documents) monitor_.OnChange(change);
    watches_[change.table].Note(change);
    engine_.Stage({&change, 1});
    ++pending_;
  }

  absl::Status Commit(const Record& record, Feed& feed) {
    if (!feed.open) return Reject(record, "", "a commit with no begin", feed);
    if (const std::optional<int64_t> line = feed.open->bad_line)
      return Abandon(feed, Cat("line ", *line, " in it is bad"));
    for (Change& change : feed.open->changes) Accept(change);
    feed.open.reset();
    return absl::OkStatus();
  }

  absl::Status Skip(const Record& record, Feed& feed) {
    constexpr size_t kMostWarnings = 1000;
    const bool first =
        unknown_tables_.size() < kMostWarnings && unknown_tables_.insert(record.problem).second;
    if (!first) return absl::OkStatus();
    const std::string unknown = UnknownName("table", record.problem, engine_.spec().TableNames());
    if (options_.strict) return Reject(record, "", unknown, feed);
    monitor_.OnUnknownTable(record.problem, Cat(feed.source->name(), ":", record.position.line,
                                                ": skipping all changes for the ", unknown));
    return absl::OkStatus();
  }

  absl::Status Reject(const Record& record, const std::string& table, const std::string& cause,
                      Feed& feed) {
    const Error error{.kind = ErrorKind::kInvalidDocument,
                      .stage = table,
                      .message = cause,
                      .file = feed.source->name(),
                      .line = record.position.line,
                      .record = Value::Text(record.raw)};
    if (!feed.open || options_.strict) return PassOn(error, 1);
    monitor_.OnRejected(error);  // The sink gets it with the rest of its transaction.
    if (!feed.open->bad_line) feed.open->bad_line = record.position.line;
    return absl::OkStatus();
  }

  absl::Status Abandon(Feed& feed, const std::string& cause) {
    const std::optional<Transaction> open = std::exchange(feed.open, std::nullopt);
    if (!open) return absl::OkStatus();
    return PassOn({.kind = ErrorKind::kInvalidDocument,
                   .message = Cat("the transaction that begins here is rejected whole: ", cause),
                   .file = feed.source->name(),
                   .line = open->first_line,
                   .record = Value::Text(open->raw)},
                  open->records);
  }

  absl::Status PassOn(const Error& error, int64_t records) {
    summary_.rejected_records += records;
    monitor_.OnRejected(error);
    RETURN_IF_ERROR(sink_.WriteRejected(summary_.steps + 1, error));
    return options_.strict ? absl::AbortedError("stopped at the first bad input")
                           : absl::OkStatus();
  }

  absl::Status EndStep() {
    step_failed_ = true;
    ASSIGN_OR_RETURN(const StepResult result, engine_.Step());
    summary_.steps = result.step;
    summary_.changes += std::exchange(pending_, 0);
    monitor_.OnStep(result);
    // Such a step shows views that lack a document, so a strict run does not deliver it.
    if (options_.strict && !result.errors.empty())
      return absl::AbortedError("stopped at the first failing document");
    RETURN_IF_ERROR(sink_.Write(result));
    step_failed_ = false;
    monitor_.OnProgress(summary_);
    Acknowledge();
    return absl::OkStatus();
  }

  // Between steps. What was read and led to no change is settled with the last step.
  void Acknowledge() {
    for (Feed& feed : feeds_) {
      if (const auto position = std::exchange(feed.settled, std::nullopt))
        unconfirmed_.push_back({summary_.steps, feed.source, *position});
    }
    for (; !unconfirmed_.empty() && unconfirmed_.front().step <= sink_.acknowledged_step();
         unconfirmed_.pop_front()) {
      unconfirmed_.front().source->Acknowledge(unconfirmed_.front().position);
    }
  }

  struct Unconfirmed {
    int64_t step;
    Source* source;
    Position position;
  };

  Engine& engine_;
  Sink& sink_;
  Monitor& monitor_;
  const RunOptions& options_;
  const Projection everything_;
  std::vector<ColumnWatch> watches_;  // By table.
  std::vector<const Projection*> needed_;
  std::vector<Feed> feeds_;

  int64_t pending_ = 0;  // Changes in the step being gathered.
  bool step_failed_ = false;
  std::set<std::string> unknown_tables_;
  std::deque<Unconfirmed> unconfirmed_;
  RunSummary summary_;
};

}  // namespace

absl::StatusOr<RunSummary> Run(Engine& engine, std::span<const std::unique_ptr<Source>> sources,
                               Sink& sink, Monitor& monitor, const RunOptions& options) {
  return Runner(engine, sink, monitor, options).Run(sources);
}

}  // namespace freshet
