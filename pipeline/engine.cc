#include "pipeline/engine.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "dbsp/operators/clock_filter.h"
#include "expr/json/writer.h"
#include "pipeline/assembly.h"
#include "pipeline/handover.h"
#include "pipeline/plugins/registry.h"
#include "pipeline/spec/revision.h"

namespace freshet {
namespace {

absl::Status FindTransformers(const plan::Plan& plan, Plugins& plugins) {
  for (const plan::PlanPtr& input : plan.inputs) RETURN_IF_ERROR(FindTransformers(*input, plugins));
  const auto* transform = plan.As<plan::Transform>();
  return transform == nullptr
             ? absl::OkStatus()
             : plugins.FindTransformer(transform->plugin, plan.origin.place).status();
}

}  // namespace

class Engine::Impl : public Assembly {
 public:
  using Assembly::Assembly;

  // Does some work on the circuit, unless earlier work has failed.
  absl::Status Guard(auto work) {
    try {
      if (health.ok()) work();
    } catch (const std::overflow_error& overflow) {
      health = absl::OutOfRangeError(Cat("step ", steps + 1, " failed: ", overflow.what()));
    }
    return health;
  }

  void Feed(Change& change) {
    if (change.op == Change::kClock) return clock.AdvanceTo(change.doc.as_timestamp());
    clock.AdvanceTo(intakes[change.table].EventTime(change));
    TableInput* table = tables[change.table].get();
    if (table == nullptr) return;
    if (change.has_other_key && trusts_keys) DistrustKeys();
    if (!change.unchanged.is_null() && change.op == Change::kUpsert && table->is_moving())
        [[unlikely]] {
      Pass();  // The two keys may lie on different shards.
      if (!table->moved().is_null()) FillUnchanged(table->moved(), change);
    }
    table->Queue(std::move(change), blueprint.circuit());
    if (++fed == options.changes_per_pass * table->shards()) Pass();
  }

  void Pass() {
    context.clock = clock.Read();
    blueprint.circuit().Pass(context);
    fed = 0;
  }

  // Documents may now share a key, so each view needs its cache. It learns what it shows by seeing
  // the tables emptied, and then filled again.
  void DistrustKeys() {
    const auto restate = [&](dbsp::Weight sign) {
      for (const std::shared_ptr<TableInput>& table : tables) {
        if (table != nullptr) table->Restate(sign, blueprint.circuit());
      }
      Pass();
    };
    trusts_keys = false;
    Pass();
    restate(-1);
    for (const auto& [name, output] : outputs) output->StartCaching();
    restate(+1);
  }

  absl::StatusOr<StepResult> Run(dbsp::ZSet (dbsp::Circuit::*step)(dbsp::Context&)) {
    StepResult result{.step = steps + 1, .clock = context.clock};
    dbsp::ZSet faults;
    RETURN_IF_ERROR(Guard([&] {
      faults = (blueprint.circuit().*step)(context);
      std::ranges::sort(reached.views, [](auto* a, auto* b) { return a->RunsBefore(*b); });
      for (ViewOutput* view : reached.views) view->Harvest(result);
    }));
    reached.views.clear();
    if (options.durable) std::ranges::for_each(tables, &TableInput::NoteMoved);
    ++steps;
    fed = 0;
    staged = false;
    result.SetFaults(faults);
    for (const dbsp::Row& fault : faults) held_errors += fault.weight;
    return result;
  }

  void ForEachDue(const auto& visit) {
    for (const std::weak_ptr<dbsp::Consult>& known : plugin_calls.operators) {
      const std::shared_ptr<dbsp::Consult> op = known.lock();
      for (size_t shard = 0; shard < op->shards(); ++shard) {
        if (op->IsDue(shard)) visit(*op, shard);
      }
    }
  }

  // Each operator and shard that has rows which this time may let in or out.
  void ForEachBehind(Timestamp time, const auto& visit) {
    const auto visit_shards = [&](auto& op) {
      for (size_t shard = 0; shard < op.shards(); ++shard) {
        if (op.IsDue(shard, time)) visit(op, shard);
      }
    };
    for (const std::shared_ptr<TableInput>& table : tables) {
      if (table != nullptr && table->retains()) visit_shards(*table);
    }
    for (const std::weak_ptr<dbsp::ClockFilter>& known : blueprint.clock_filters()) {
      if (const std::shared_ptr<dbsp::ClockFilter> filter = known.lock()) visit_shards(*filter);
    }
  }

  bool IsBehind(Timestamp time) {
    bool is_behind = false;
    ForEachBehind(time, [&](dbsp::Operator& /*op*/, size_t /*shard*/) { is_behind = true; });
    return is_behind;
  }

  void CountHeldErrors() {
    held_errors = 0;
    for (const dbsp::Row& fault : HeldFaults()) held_errors += fault.weight;
  }

  absl::Status CheckBetweenSteps() const {
    RETURN_IF_ERROR(health);
    return staged ? absl::FailedPreconditionError("changes are staged; finish the step first")
                  : absl::OkStatus();
  }

  EngineClock clock{options.clock};
  dbsp::Context context{
      .seed = options.seed, .max_expansion = options.max_expansion, .recursion = options.recursion};
  int64_t steps = 0;
  size_t fed = 0;  // Changes since the last pass.
  int64_t held_errors = 0;
  bool staged = false;
  absl::Status health;
};

Engine::Engine(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Engine::~Engine() = default;

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(Spec spec, EngineOptions options) {
  if (options.workers == 0 || options.changes_per_pass == 0)
    return Invalid("workers and changes_per_pass must be at least 1");
  const std::vector<std::string> views = spec.ViewNames();
  const std::set<std::string_view> known(views.begin(), views.end());
  for (const std::string& view : options.views) {
    if (!known.contains(view)) return Invalid(UnknownName("view", view, views));
  }
  // An attachable engine with no tables yet may get that one later.
  if (const std::vector<std::string> tables = spec.TableNames();
      options.clock.kind == ClockSource::kTable && !(options.attachable && tables.empty()) &&
      std::ranges::count(tables, options.clock.table) == 0)
    return Invalid("--clock: ", UnknownName("table", options.clock.table, tables));
  if (options.plugins == nullptr) {
    options.plugins = std::make_shared<Plugins>();
    RETURN_IF_ERROR(options.plugins->Declare(spec));
  }
  for (const ViewSpec& view : spec.views)
    RETURN_IF_ERROR(FindTransformers(*view.plan, *options.plugins));
  return std::unique_ptr<Engine>(
      new Engine(std::make_unique<Impl>(std::move(spec), std::move(options))));
}

const Spec& Engine::spec() const { return impl_->spec; }
const EngineOptions& Engine::options() const { return impl_->options; }
int64_t Engine::steps() const { return impl_->steps; }
dbsp::Workers& Engine::workers() { return impl_->workers; }
const std::vector<std::string>& Engine::warnings() const { return impl_->warnings; }
std::span<const Intake> Engine::tables() const { return impl_->intakes; }
int64_t Engine::held_error_count() const { return impl_->held_errors; }

std::vector<ColumnUse> Engine::ColumnUses() const {
  std::vector<ColumnUse> uses;
  for (const ViewSpec& view : spec().views) {
    if (impl_->relations.contains(view.name))
      uses.insert(uses.end(), view.column_uses.begin(), view.column_uses.end());
  }
  return uses;
}

std::optional<uint32_t> Engine::FindTable(std::string_view name) const {
  const TableSpec* table = spec().FindTable(name);
  if (table == nullptr) return std::nullopt;
  return static_cast<uint32_t>(table - spec().tables.data());
}

absl::StatusOr<StepResult> Engine::Apply(Change change) {
  std::vector<Change> changes;
  changes.push_back(std::move(change));
  return Apply(std::move(changes));
}

absl::StatusOr<StepResult> Engine::Apply(std::vector<Change> changes) {
  std::vector<Error> refused;
  for (Change& change : changes) {
    const bool known = change.op != Change::kClock && change.table < tables().size();
    absl::Status verdict = known ? tables()[change.table].Admit(change) : absl::OkStatus();
    if (!known) {
      verdict = change.op == Change::kClock ? options().clock.Admit(change.doc)
                                            : Invalid("there is no table ", change.table);
    }
    if (verdict.ok()) {
      if (std::optional<Error> late = TurnAwayIfLate(change)) refused.push_back(*std::move(late));
      Stage({&change, 1});
    } else {
      refused.push_back({.kind = ErrorKind::kInvalidDocument,
                         .stage = known ? spec().tables[change.table].name : "",
                         .message = MessageOf(verdict),
                         .record = change.doc});
    }
  }
  ASSIGN_OR_RETURN(StepResult result, Step());
  result.errors.insert(result.errors.begin(), refused.begin(), refused.end());
  return result;
}

void Engine::Stage(std::span<Change> changes) {
  impl_->staged |= !changes.empty();
  const auto feed = [&] {
    for (Change& change : changes) impl_->Feed(change);
  };
  impl_->Guard(feed).IgnoreError();  // Step() reports it.
}

absl::StatusOr<StepResult> Engine::Step() {
  const auto wake = [&](dbsp::Operator& op, size_t shard) {
    impl_->blueprint.circuit().Wake(op, shard);
  };
  impl_->context.clock = Now();
  impl_->ForEachDue(wake);
  impl_->ForEachBehind(impl_->context.clock, wake);
  return impl_->Run(&dbsp::Circuit::Step);
}

std::optional<Error> Engine::TurnAwayIfLate(Change& change, Timestamp ahead) const {
  if (!change.writes()) return std::nullopt;
  const TableSpec& table = spec().tables[change.table];
  if (!table.retention) return std::nullopt;
  const absl::StatusOr<Timestamp> time = table.retention->by.Read(change.doc);
  const Timestamp horizon = table.retention->HorizonAt({std::max(Now().micros, ahead.micros)});
  if (!time.ok() || time->micros > horizon.micros) return std::nullopt;
  change.op = Change::kDelete;
  change.unchanged = kNull;
  return Error{.kind = ErrorKind::kLate,
               .stage = table.name,
               .key = change.keyed ? Value::List(KeyParts(change.key)) : kNull,
               .message = Cat("its time is ", time->ToString(),
                              ", and the table keeps only rows after ", horizon.ToString()),
               .record = change.doc};
}

std::optional<std::string> Engine::WarningIfPast(Timestamp time) const {
  if (time.micros >= Now().micros) return std::nullopt;
  return Cat("the clock never moves back, so it stays at ", Now().ToString(), " and ignores ",
             time.ToString());
}

Timestamp Engine::Now() const { return impl_->clock.Read(); }
bool Engine::IsBehindClock() const { return impl_->IsBehind(Now()); }
void Engine::HoldClock(bool is_held) { impl_->clock.Hold(is_held); }
void Engine::ResumeClockAt(Timestamp time) { impl_->clock.AdvanceTo(time); }

Ledgers& Engine::ledgers() { return impl_->ledgers; }
void Engine::CountStepsFrom(int64_t last) { impl_->steps = last; }
bool Engine::Maintains(const std::string& name) const { return impl_->relations.contains(name); }

bool Engine::Reports(const std::string& view) const {
  const auto output = impl_->outputs.find(view);
  return output != impl_->outputs.end() && output->second->is_reported();
}

size_t Engine::table_rows() const {
  size_t rows = 0;
  for (const std::shared_ptr<TableInput>& table : impl_->tables)
    rows += table == nullptr ? 0 : table->size();
  return rows;
}

bool Engine::HasRetries() const {
  bool has_any = false;
  impl_->ForEachDue([&](dbsp::Operator& /*op*/, size_t /*shard*/) { has_any = true; });
  return has_any;
}

plan::Offer Engine::OfferFor(uint32_t table) const {
  if (options().keeps_every_row() || !options().rewrites) return {};
  std::vector<plan::PlanPtr> plans;
  for (const ViewSpec& view : spec().views) {
    if (impl_->relations.contains(view.name)) plans.push_back(impl_->PlanOf(view));
  }
  plan::Offer offer = plan::OfferFor(spec().tables[table], plans, tables()[table].kept());
  if (options().clock.table == spec().tables[table].name) offer.selects.clear();  // All rows tick.
  return offer;
}

absl::StatusOr<StepResult> Engine::Attach(Spec wider) { return Revise({std::move(wider)}); }

absl::StatusOr<StepResult> Engine::Revise(Revision revision) {
  if (!options().attachable)
    return absl::FailedPreconditionError("the engine was not created as attachable");
  RETURN_IF_ERROR(impl_->CheckBetweenSteps());
  if (revision.spec.tables.size() > std::max(kMostAttachedTables, spec().tables.size()))
    return absl::FailedPreconditionError(Cat("there can be only ", kMostAttachedTables, " tables"));
  for (const ViewSpec& view : revision.spec.views)
    RETURN_IF_ERROR(FindTransformers(*view.plan, plugins()));
  ASSIGN_OR_RETURN(Handover handover, Handover::From(*impl_, revision));
  for (const std::string& name : revision.stale) impl_->Remove(name);
  impl_->Extend(std::move(revision.spec));
  handover.Refill(*impl_);
  // The older operators stand still in this step, so the clock must if they would notice.
  if (const Timestamp now = Now(); !impl_->IsBehind(now)) impl_->context.clock = now;
  ASSIGN_OR_RETURN(StepResult step, impl_->Run(&dbsp::Circuit::Fill));
  handover.KeepDifference(*impl_, step);
  impl_->CountHeldErrors();
  return step;
}

absl::Status Engine::Detach(const std::string& name) {
  RETURN_IF_ERROR(impl_->CheckBetweenSteps());
  const std::vector<std::string> views = spec().ViewNames();
  if (std::ranges::count(views, name) == 0 && !FindTable(name))
    return Invalid(UnknownName("view", name, views));
  for (const ViewSpec& other : spec().views) RETURN_IF_ERROR(CheckReadsNoneOf(other, {name}));
  impl_->Remove(name);
  impl_->CountHeldErrors();
  return absl::OkStatus();
}

std::vector<Value> Engine::Keys(uint32_t table, size_t most) const {
  return impl_->tables[table] == nullptr ? std::vector<Value>() : impl_->tables[table]->Keys(most);
}

bool Engine::Holds(uint32_t table, const Value& key) const {
  return impl_->tables[table]->Holds(key);
}

std::vector<Change> Engine::Upserts(uint32_t table) const {
  return impl_->tables[table]->Upserts();
}

absl::StatusOr<dbsp::ZSet> Engine::Read(const std::string& view) const {
  if (const std::optional<uint32_t> table = FindTable(view); table && options().attachable)
    return impl_->tables[*table]->Content();
  ASSIGN_OR_RETURN(ViewChange whole, Whole(view));
  dbsp::ZSet rows;
  rows.reserve(whole.deltas.upserts.size());
  for (Delta& row : whole.deltas.upserts) rows.push_back({std::move(row.doc), row.copies});
  return rows;
}

absl::StatusOr<ViewChange> Engine::Whole(const std::string& view) const {
  const auto output = impl_->outputs.find(view);
  if (output == impl_->outputs.end() || !(options().readable || options().attachable)) {
    return absl::NotFoundError(
        Cat("the engine does not keep the content of a view named ", Quote(view)));
  }
  return output->second->Whole();
}

std::vector<Error> Engine::HeldErrors() const {
  std::vector<Error> errors;
  for (const auto& [fault, copies] : impl_->HeldFaults())
    errors.push_back(Error::FromFault(fault, copies));
  return errors;
}

std::string Engine::Explain(PlanFormat format, bool analyze,
                            std::span<const StageNote> stages) const {
  return lower::Explain(impl_->blueprint, format, analyze, stages);
}

dbsp::Footprint Engine::footprint() const {
  dbsp::Footprint total;
  impl_->blueprint.ForEach([&](const dbsp::Operator& op, const lower::Note& /*note*/) {
    total += op.footprint();
    total += {op.held_faults().rows().size(), op.held_faults().bytes()};
  });
  return total;
}

Engine::Work Engine::WorkOf(const std::string& name) const {
  Work work;
  impl_->blueprint.ForEach([&](const dbsp::Operator& op, const lower::Note& note) {
    if (note.owner != name) return;
    work.time += op.figures().time;
    work.rows_out = (note.kind == "view" ? *op.inputs()[0] : op).figures().rows_out;
    for (const auto& input : op.inputs()) {
      if (impl_->blueprint.OwnerOf(*input) != name) work.rows_in += input->figures().rows_out;
    }
  });
  return work;
}

int64_t Engine::rows_processed() const {
  int64_t rows = 0;
  impl_->blueprint.ForEach([&](const dbsp::Operator& op, const lower::Note& /*note*/) {
    rows += op.figures().rows_out;
  });
  return rows;
}

}  // namespace freshet
