#include "pipeline/runtime/dispatcher.h"

#include <algorithm>

#include "pipeline/plugins/registry.h"

namespace freshet {
namespace {

constexpr std::chrono::seconds kStatsPeriod{1};

}  // namespace

Tally TallyOf(const std::string& stage, const Network& network, const Engine& engine) {
  const Engine::Work work = engine.WorkOf(stage);
  Tally tally{.in = work.rows_in, .out = work.rows_out, .time = work.time};
  if (const auto own = network.tallies.find(stage); own != network.tallies.end())
    tally += own->second;
  if (std::ranges::count(network.outlets, stage, &Outlet::stage) != 0) tally.out = tally.in;
  return tally;
}

Dispatcher::Dispatcher(Network& network, const Engine& engine)
    : network_(network),
      engine_(engine),
      has_stats_reader_(std::ranges::any_of(network.outlets, &Outlet::reads_stats)),
      stats_due_(std::chrono::steady_clock::now() + kStatsPeriod) {}

absl::Status Dispatcher::WriteTo(const Outlet& outlet, StepResult& result) {
  StepResult own{.step = result.step, .clock = result.clock};
  Tally& tally = network_.tallies[outlet.stage];
  std::vector<ViewChange*> lent;
  for (ViewChange& change : result.views) {
    if (!outlet.Reads(change.view)) continue;
    tally.in += std::ssize(change.deltas.deletes) + std::ssize(change.deltas.upserts);
    own.views.push_back({outlet.views ? outlet.views->at(change.view) : change.view, change.keyed,
                         std::move(change.deltas), std::move(change.zset)});
    lent.push_back(&change);
  }
  if (outlet.reads_errors) {
    own.errors = result.errors;
    own.resolved = result.resolved;
    tally.in += std::ssize(own.errors) + std::ssize(own.resolved);
  }
  const Stopwatch watch(tally);
  absl::Status written = outlet.sink->Write(own);
  for (size_t i = 0; i < lent.size(); ++i) {
    lent[i]->deltas = std::move(own.views[i].deltas);
    lent[i]->zset = std::move(own.views[i].zset);
  }
  return written;
}

void Dispatcher::CountErrors(const StepResult& result) {
  for (const Error& error : result.errors) network_.tallies[error.stage].errors += error.copies;
}

absl::Status Dispatcher::Write(StepResult& result) {
  CountErrors(result);
  for (const Outlet& outlet : network_.outlets) RETURN_IF_ERROR(WriteTo(outlet, result));
  return absl::OkStatus();
}

absl::Status Dispatcher::WriteRejected(int64_t step, const Error& error) {
  ++network_.tallies[error.stage].errors;
  if (error.kind == ErrorKind::kLate) ++network_.tallies[error.stage].late;
  for (const Outlet& outlet : network_.outlets) {
    if (!outlet.reads_errors) continue;
    Tally& tally = network_.tallies[outlet.stage];
    const Stopwatch watch(tally);
    ++tally.in;
    RETURN_IF_ERROR(outlet.sink->WriteRejected(step, error));
  }
  return absl::OkStatus();
}

absl::Status Dispatcher::WriteRecords(size_t outlet, std::span<const Record> records,
                                      Carries carries) {
  Tally& tally = network_.tallies[network_.outlets[outlet].stage];
  const Stopwatch watch(tally);
  tally.in += std::ranges::count_if(records, &Record::is_data);
  return network_.outlets[outlet].sink->WriteRecords(records, carries);
}

Value FiguresOf(const std::string& stage, const Network& network) {
  for (const Route& route : network.routes) {
    if (route.hops[0].stage == stage) return route.source->Figures();
  }
  const auto outlet = std::ranges::find(network.outlets, stage, &Outlet::stage);
  return outlet == network.outlets.end() ? kNull : outlet->sink->Figures();
}

absl::Status Dispatcher::WriteStats(int64_t step, bool last) {
  if (!has_stats_reader_ || (!last && std::chrono::steady_clock::now() < stats_due_))
    return absl::OkStatus();
  std::vector<Value> stats;
  for (const auto& [stage, module] : network_.stages) {
    const Tally tally = TallyOf(stage, network_, engine_);
    const auto micros = std::chrono::duration_cast<std::chrono::microseconds>(tally.time).count();
    stats.push_back(MakeObject({{"stage", Value::Text(stage)},
                                {"module", Value::Text(module)},
                                {"in", Value::Int(tally.in)},
                                {"out", Value::Int(tally.out)},
                                {"errors", Value::Int(tally.errors)},
                                {"seconds", Value::Of(Decimal{micros, 6})}}));
    if (const auto table = engine_.FindTable(stage);
        table && engine_.spec().tables[*table].retention)
      stats.back().Set(Value::Text("late"), Value::Int(tally.late));
    const Value own = FiguresOf(stage, network_);
    for (size_t i = 0; own.is_object() && i < own.items().size(); ++i)
      stats.back().Set(own.shape().names()[i], own[i]);
  }
  for (const Plugin* plugin : engine_.plugins().all()) {
    const Plugin::Counts& counts = plugin->counts();
    stats.push_back(MakeObject({{"plugin", Value::Text(plugin->name())},
                                {"in", Value::Int(counts.in)},
                                {"out", Value::Int(counts.out)},
                                {"dropped", Value::Int(counts.dropped)},
                                {"errors", Value::Int(counts.errors)},
                                {"seconds", Value::Of(Decimal{counts.microseconds.load(), 6})}}));
  }
  for (const Outlet& outlet : network_.outlets) {
    if (outlet.reads_stats) RETURN_IF_ERROR(outlet.sink->WriteStats(step, stats));
  }
  stats_due_ = std::chrono::steady_clock::now() + kStatsPeriod;
  return absl::OkStatus();
}

absl::Status Dispatcher::Flush() {
  for (const Outlet& outlet : network_.outlets) RETURN_IF_ERROR(outlet.sink->Flush());
  return absl::OkStatus();
}

absl::Status Dispatcher::Finish() {
  absl::Status first_failure;
  for (const Outlet& outlet : network_.outlets) first_failure.Update(outlet.sink->Finish());
  return first_failure;
}

int64_t Dispatcher::acknowledged_step() const {
  int64_t step = INT64_MAX;
  for (const Outlet& outlet : network_.outlets)
    step = std::min(step, outlet.sink->acknowledged_step());
  return step;
}

}  // namespace freshet
