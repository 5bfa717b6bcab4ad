#include "cluster/refusals.h"

#include <set>

#include "expr/json/writer.h"

namespace freshet::cluster {
namespace {

template <class... Kinds>
bool IsOneOf(const plan::Plan& plan) {
  return (... || (plan.As<Kinds>() != nullptr));
}

absl::Status CheckPlan(const plan::Plan& plan, const ViewSpec& view) {
  const auto refuse = [&](const std::string& what) {
    return CannotBeDistributed(plan.origin.place.file.empty() ? view.place : plan.origin.place,
                               Cat(what, " in view ", Quote(view.owner())));
  };
  if (const auto* transform = plan.As<plan::Transform>())
    return refuse(Cat("the plugin ", Quote(transform->plugin)));
  if (plan.As<plan::ClockSelect>() != nullptr) return refuse("a filter on the clock");
  if (!IsOneOf<plan::Scan, plan::Values, plan::Select, plan::Project, plan::Unwind, plan::Repeat,
               plan::Join, plan::Group, plan::Gather, plan::Top, plan::Window, plan::Distinct,
               plan::Union>(plan))
    return refuse(plan.origin.op);
  if (plan.IsVolatile()) return refuse("the clock or a random draw (@now, @rnd)");
  for (const plan::PlanPtr& input : plan.inputs) RETURN_IF_ERROR(CheckPlan(*input, view));
  return absl::OkStatus();
}

absl::Status CheckEntry(const Entry& entry) {
  static const std::set<std::string> kSettings = {"key",  "columns", "append_only", "inputs",
                                                  "from", "ops",     "sql"};
  for (const Located& setting : entry.settings.keys) {
    if (kSettings.contains(setting.text)) continue;
    return CannotBeDistributed(setting.place, Cat("the setting ", setting.text, " of ",
                                                  entry.module, " ", Quote(entry.name.text)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CannotBeDistributed(const Place& place, const std::string& what,
                                 std::string_view hint) {
  return SpecError(Invalid(place.ToString(), ": ", what, " cannot be distributed",
                           hint.empty() ? "" : "; ", hint));
}

absl::Status CheckPlans(const std::string& file, const Spec& spec, std::vector<std::string> views) {
  std::vector<std::string> due = std::move(views);
  std::set<std::string> seen;
  while (!due.empty()) {
    const std::string name = std::move(due.back());
    due.pop_back();
    const ViewSpec* view = spec.FindView(name);
    if (!seen.insert(name).second || view == nullptr) continue;
    RETURN_IF_ERROR(CheckPlan(*view->plan, *view));
    std::ranges::copy(plan::NamesScanned(*view->plan), std::back_inserter(due));
  }
  for (const Entry& entry : spec.entries) {
    if (seen.contains(entry.name.text)) RETURN_IF_ERROR(CheckEntry(entry));
  }
  for (const TableSpec& table : spec.tables) {  // One that SQL declares has no entry.
    if (table.retention && seen.contains(table.name))
      return CannotBeDistributed({file}, Cat("the retention of table ", Quote(table.name)));
  }
  return absl::OkStatus();
}

absl::Status CheckOperators(const Assembly& assembly) {
  static const std::set<std::string> kKinds = {
      "table",     "view",  "values",    "chain",      "union",         "key by",
      "index",     "join",  "scan join", "as-of join", "selector join", "matched",
      "unmatched", "group", "gather",    "distinct",   "top",           "window"};
  absl::Status verdict;
  assembly.blueprint.ForEach([&](const dbsp::Operator& /*op*/, const lower::Note& note) {
    if (kKinds.contains(note.kind)) return;
    const ViewSpec* view = assembly.spec.FindView(note.owner);
    verdict.Update(
        CannotBeDistributed(view == nullptr ? Place{"spec"} : view->place,
                            Cat("the operator ", Quote(note.kind), " of ", Quote(note.owner))));
  });
  return verdict;
}

}  // namespace freshet::cluster
