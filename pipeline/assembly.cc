#include "pipeline/assembly.h"

#include <algorithm>
#include <set>

#include "expr/syntax.h"
#include "pipeline/lower/row_functions.h"
#include "pipeline/plan/demand.h"
#include "pipeline/plan/rewrite.h"

namespace freshet {
namespace {

using Plans = std::map<std::string, plan::PlanPtr>;  // By view.

std::set<std::string> ReportedViews(const Spec& spec, const EngineOptions& options) {
  const std::vector<std::string> names = options.views.empty() ? spec.ViewNames() : options.views;
  return {names.begin(), names.end()};
}

// What is read of each table and view. One that is missing is not needed at all.
plan::Demands DemandsOf(const Spec& spec, const Plans& plans, const std::set<std::string>& reported,
                        const EngineOptions& options) {
  plan::Demands demands;
  for (size_t i = spec.views.size(); i-- > 0;) {
    const ViewSpec& view = spec.views[i];
    if (reported.contains(view.name) || options.attachable) demands[view.name] = Fields::All();
    if (!demands.contains(view.name)) continue;
    // Which document a shared key shows depends on all of its fields.
    plan::AddDemands(*plans.at(view.name), view.key.empty() ? demands[view.name] : Fields::All(),
                     demands);
  }
  for (const TableSpec& table : spec.tables) {
    if (options.durable) demands.try_emplace(table.name);
    // What is stored for a bag, or for a change with unchanged fields, comes from memory.
    const bool stores_from_memory =
        options.durable && (table.key.empty() || !options.complete_changes);
    if (options.attachable || stores_from_memory ||
        (!options.rewrites && demands.contains(table.name)))
      demands[table.name] = Fields::All();
  }
  return demands;
}

// For each table that needs only some of its documents, the test that tells which.
std::map<std::string, expr::ExprPtr> WantedOf(const Plans& plans, const plan::Demands& demands,
                                              const EngineOptions& options) {
  if (!options.rewrites || !options.complete_changes || options.keeps_every_row()) return {};
  plan::FirstTests first_tests;
  for (const auto& [view, plan] : plans) {
    if (demands.contains(view)) plan::AddFirstTests(*plan, first_tests);
  }
  std::map<std::string, expr::ExprPtr> wanted;
  for (const auto& [name, tests] : first_tests) {
    if (std::ranges::count(tests, nullptr) != 0) continue;
    wanted[name] = tests.size() == 1 ? tests[0] : expr::MakeCall("@or", tests);
  }
  return wanted;
}

TableInput::Kind KindOf(const TableSpec& table, const EngineOptions& options) {
  if (!table.only_grows() || options.rolls_back) return TableInput::Kind::kChanging;
  return options.keeps_every_row() ? TableInput::Kind::kAppendOnly : TableInput::Kind::kPassing;
}

std::string KeyNote(const lower::Identity& key) {
  return key.empty() ? "no key" : Cat("key ", lower::ListText(key));
}

}  // namespace

Assembly::Assembly(Spec whole, EngineOptions settings)
    : spec(std::move(whole)),
      options(std::move(settings)),
      warnings(spec.warnings),
      workers(options.workers),
      blueprint(workers, {options.timed, options.rows_to_share}),
      ledgers(options.durable, blueprint.circuit().shards()),
      plugin_calls{*options.plugins, options.journal.get()} {
  if (options.attachable) intakes.reserve(kMostAttachedTables);
  Plans plans;
  for (const ViewSpec& view : spec.views) plans[view.name] = PlanOf(view);
  const std::set<std::string> reported = ReportedViews(spec, options);
  const plan::Demands demands = DemandsOf(spec, plans, reported, options);
  std::map<std::string, expr::ExprPtr> wanted = WantedOf(plans, demands, options);
  for (const TableSpec& table : spec.tables) {
    const auto read = demands.find(table.name);
    AddTable(table, read == demands.end() ? nullptr : &read->second, wanted[table.name]);
  }
  for (const ViewSpec& view : spec.views) {
    if (demands.contains(view.name)) AddView(view, *plans[view.name], reported.contains(view.name));
  }
}

plan::PlanPtr Assembly::PlanOf(const ViewSpec& view) const {
  return options.rewrites ? plan::Rewrite(view.plan) : view.plan;
}

void Assembly::AddTable(const TableSpec& table, const Fields* read, const expr::ExprPtr& wanted) {
  const TableInput::Kind kind = KindOf(table, options);
  const Intake& intake =
      intakes.emplace_back(table, read == nullptr ? Fields() : *read,
                           kind != TableInput::Kind::kPassing, options.durable, options.clock);
  std::shared_ptr<TableInput>& input = tables.emplace_back();
  if (read == nullptr) return;
  const lower::Identity key = lower::IdentityOf(table.key);
  std::string keeps = Cat("keeps ", intake.kept().ToString());
  if (wanted != nullptr && !key.empty()) keeps += Cat(" where ", expr::ToString(*wanted));
  if (table.retention) keeps += Cat(", ", table.retention->ToString());
  input = blueprint.Add<TableInput>(
      {table.name, "table", {table.append_only ? "append only" : KeyNote(key), keeps}}, kind,
      Trimmer(intake.kept(), wanted), table, ledgers);
  relations[table.name] = lower::Flow::From(input, key, table.name);
  relations[table.name].unique = lower::UniqueKey::Of(table.key);
}

void Assembly::AddView(const ViewSpec& view, const plan::Plan& plan, bool reported) {
  lower::Builder builder(blueprint, relations, plugin_calls, ledgers, view.owner(),
                         options.rewrites);
  lower::Flow flow = builder.Build(plan);
  if (!IsQuery(view.name)) std::ranges::copy(builder.warnings(), std::back_inserter(warnings));

  const lower::Identity key = lower::IdentityOf(view.key);
  const lower::Note note{view.name, "view", {KeyNote(key)}};
  const ViewOutput::Settings settings{view.name, reported, options.readable || options.attachable,
                                      options.with_zsets && reported, &reached};
  dbsp::StreamPtr shown = builder.Seal(flow);
  if (!key.empty()) {
    const dbsp::KeyByPtr keyed = builder.KeyBy(
        flow, view.null_is_a_key ? lower::GroupKey(key) : lower::DeclaredKey(view.key),
        lower::ListText(key), {"key", ErrorKind::kInvalidDocument, view.place});
    const bool unique = !settings.readable && flow.unique.IsAmong(key);
    trusts_keys |= unique;
    shown = outputs[view.name] = blueprint.Add<KeyedOutput>(
        note, keyed, settings, unique, ledgers.Add({Collection::kTurns, view.name}));
  } else if (reported || (options.attachable && view.part_of.empty())) {
    shown = outputs[view.name] = blueprint.Add<BagOutput>(note, shown, settings);
  }
  relations[view.name] = lower::Flow::From(shown, key.empty() ? flow.identity : key, view.name);
  if (key.empty()) relations[view.name].unique = flow.unique;
}

void Assembly::Extend(Spec wider) {
  const Spec before = std::exchange(spec, std::move(wider));
  std::ranges::copy(std::span(spec.warnings).subspan(before.warnings.size()),
                    std::back_inserter(warnings));
  const Fields all = Fields::All();
  for (const TableSpec& table : std::span(spec.tables).subspan(before.tables.size()))
    AddTable(table, &all, nullptr);
  for (const ViewSpec& view : std::span(spec.views).subspan(before.views.size()))
    AddView(view, *PlanOf(view), view.part_of.empty());
  ledgers.NoteRevision();
}

dbsp::ZSet Assembly::HeldFaults() const {
  dbsp::ZSet faults;
  blueprint.ForEach([&](const dbsp::Operator& op, const lower::Note& /*note*/) {
    std::ranges::copy(op.held_faults().rows(), std::back_inserter(faults));
  });
  return faults;
}

void Assembly::Remove(const std::string& name) {
  if (const auto table = std::ranges::find(spec.tables, name, &TableSpec::name);
      table != spec.tables.end()) {
    intakes.erase(intakes.begin() + (table - spec.tables.begin()));
    tables.erase(tables.begin() + (table - spec.tables.begin()));
  }
  relations.erase(name);
  for (const ViewSpec& view : spec.views) {
    if (view.owner() != name) continue;
    relations.erase(view.name);
    outputs.erase(view.name);
    ledgers.Retire(view.name);
  }
  ledgers.Retire(name);
  spec.Remove(name);
  blueprint.Prune();
  std::erase_if(plugin_calls.operators, [](const auto& op) { return op.expired(); });
}

}  // namespace freshet
