// Tables, circuit and reconcilers behind one class: changes in, ordered deltas out.
// One thread at a time may call it.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dbsp/footprint.h"
#include "pipeline/change.h"
#include "pipeline/lower/explain.h"
#include "pipeline/plan/offer.h"
#include "pipeline/spec/spec.h"
#include "pipeline/state/intake.h"

namespace freshet {

namespace dbsp {
class Workers;
}  // namespace dbsp

class AnswerJournal;
class Ledgers;
class Plugins;
struct Revision;

inline constexpr size_t kMostAttachedTables = 1000;

struct EngineOptions {
  // The views to report. Others are kept only as far as these need them. Empty for all.
  std::vector<std::string> views;
  size_t workers = 1;  // Threads, with the caller's. Results do not depend on it.
  // For each worker: few enough for their rows to stay in its cache.
  size_t changes_per_pass = 512;
  size_t rows_to_share = 256;  // A step that moves fewer stays on the caller's thread.
  bool rewrites = true;        // Off, plans run as they are written, on whole documents.
  bool attachable = false;     // Keeps whole documents and every view's content, for Attach().
  bool rolls_back = false;     // Deletes may be staged even for an append-only table.
  bool durable = false;        // Notes in ledgers what must be stored.
  // No change will have `unchanged` fields, so a table may forget what no view would let through.
  bool complete_changes = false;
  bool readable = true;     // Keeps the content of reported views, for Read().
  bool with_zsets = false;  // Fills in ViewChange::zset.
  bool timed = false;       // Times each operator, for Explain().
  ClockSource clock;
  uint64_t seed = 0;  // For @rnd.
  int64_t max_expansion = dbsp::kDefaultMaxExpansion;
  dbsp::RecursionLimits recursion;
  // With the spec declared. Unset, the engine makes its own, which knows only the type `inproc`.
  std::shared_ptr<Plugins> plugins;
  std::shared_ptr<AnswerJournal> journal;  // For a Verifier of views that call plugins.

  bool keeps_every_row() const { return attachable || durable; }
};

class Engine {
 public:
  static absl::StatusOr<std::unique_ptr<Engine>> Create(Spec spec, EngineOptions options = {});
  ~Engine();

  const Spec& spec() const;
  const EngineOptions& options() const;
  int64_t steps() const;     // The last one's number.
  dbsp::Workers& workers();  // Sources and sinks use the same threads.
  Plugins& plugins() const { return *options().plugins; }
  // What is allowed but likely a mistake, such as a join with no key.
  const std::vector<std::string>& warnings() const;
  std::vector<ColumnUse> ColumnUses() const;  // Of the views that it maintains.
  std::span<const Intake> tables() const;     // In the spec's order.
  std::optional<uint32_t> FindTable(std::string_view name) const;

  // One step. A change that is not valid is left out, and is among the result's errors, as is a row
  // that comes too late. After a failed step the engine refuses all others.
  absl::StatusOr<StepResult> Apply(Change change);
  absl::StatusOr<StepResult> Apply(std::vector<Change> changes);

  // The same in parts, for changes that their table's Intake has admitted. Stage() takes their
  // documents, and may be called many times for one step.
  void Stage(std::span<Change> changes);
  absl::StatusOr<StepResult> Step();
  // For an admitted change, before it is staged. A row that its table's retention would let go at
  // once becomes the delete of what it replaces, and gives an error with no place. `ahead` is where
  // changes that are not staged yet will move the clock.
  std::optional<Error> TurnAwayIfLate(Change& change, Timestamp ahead = dbsp::kFirstClock) const;

  Timestamp Now() const;  // The clock that a step would have.
  std::optional<std::string> WarningIfPast(Timestamp time) const;  // For a change of the clock.
  // Whether the clock has moved so far that a step may change something, even with no change.
  bool IsBehindClock() const;
  // While it is held, neither the time of day nor any change moves it.
  void HoldClock(bool is_held);

  // For an engine that is filled from stored state, between steps.
  Ledgers& ledgers();
  void CountStepsFrom(int64_t last);
  void ResumeClockAt(Timestamp time);
  bool Maintains(const std::string& name) const;  // A table or a view.
  bool Reports(const std::string& view) const;
  size_t table_rows() const;  // In all tables. Copies count once.

  // Whether a step would ask a plugin again, even with no change: it is healthy or active once
  // more.
  bool HasRetries() const;
  // For a data source that is the table's only input.
  plan::Offer OfferFor(uint32_t table) const;

  // Between steps, on an attachable engine: takes its own spec with more tables and views after it,
  // in a step that fills the views from what there is.
  absl::StatusOr<StepResult> Attach(Spec wider);
  // The same for any revision of its spec. The step has only the difference in what is rebuilt, and
  // a table that is replaced keeps its rows. If it is refused, nothing has changed.
  absl::StatusOr<StepResult> Revise(Revision revision);
  // Between steps: drops a view or table that no view reads, and frees what it alone needed. The
  // tables after a dropped one move up.
  absl::Status Detach(const std::string& name);

  // The packed keys that a table keeps or has staged, in no order, up to `most` of them.
  std::vector<Value> Keys(uint32_t table, size_t most = SIZE_MAX) const;
  // On an attachable engine: whether a table has a document with this packed key.
  bool Holds(uint32_t table, const Value& key) const;
  std::vector<Change> Upserts(uint32_t table) const;  // Likewise: its rows, with their keys.
  // What a view shows, in key order; each weight is a number of copies. On an attachable engine,
  // also what a table holds, in no order.
  absl::StatusOr<dbsp::ZSet> Read(const std::string& view) const;
  absl::StatusOr<ViewChange> Whole(const std::string& view) const;  // The same, as upserts.
  // The documents that are in error now, in no order, and how many there are with their copies.
  std::vector<Error> HeldErrors() const;
  int64_t held_error_count() const;

  std::string Explain(PlanFormat format = PlanFormat::kText, bool analyze = false,
                      std::span<const StageNote> stages = {}) const;
  dbsp::Footprint footprint() const;  // Of all state.
  // Of one table or view so far. Its time is measured only if the engine is `timed`.
  struct Work {
    int64_t rows_in = 0;  // From other tables and views.
    int64_t rows_out = 0;
    std::chrono::nanoseconds time{};
  };
  Work WorkOf(const std::string& name) const;
  int64_t rows_processed() const;  // By all operators so far: a measure of work done.

 private:
  class Impl;
  explicit Engine(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace freshet
