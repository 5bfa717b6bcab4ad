#include "pipeline/spec/branches.h"

#include <algorithm>
#include <map>
#include <set>

#include "expr/json/writer.h"
#include "pipeline/plan/clock_tests.h"
#include "pipeline/plan/loop.h"
#include "pipeline/spec/written.h"

namespace freshet {
namespace {

struct Branch {
  const Located* inputs = nullptr;
  std::vector<Op> ops;
  std::string output;
};

// One stage, or Δ-controller's older {"@join": test, "@aggregate": [stages]}.
absl::Status AddStage(const Located& stage, Branch& branch) {
  static const Located kNoArgument;
  if (stage.scalar.is_text() && stage.text.starts_with('@')) {
    branch.ops.push_back({&stage, &kNoArgument});
    return absl::OkStatus();
  }
  const Located* aggregate = stage.Find("@aggregate");
  const size_t operators = stage.keys.size() - (aggregate != nullptr ? 1 : 0);
  if (stage.keys.empty() || operators > 1 ||
      (aggregate != nullptr && operators == 1 && stage.Find("@join") == nullptr)) {
    return stage.Refuse(
        "each item of ops is a map with one operator, such as \"@select\": ...; check the "
        "indentation");
  }
  for (size_t i = 0; i < stage.keys.size(); ++i) {
    const Located& argument = stage.items[i];
    if (stage.keys[i].text == "@inputs") {
      branch.inputs = &argument;
    } else if (stage.keys[i].text == "@output") {
      if (argument.text.empty()) return argument.Refuse("@output takes a name");
      branch.output = argument.text;
    } else if (&argument != aggregate) {
      branch.ops.push_back({&stage.keys[i], &argument});
    }
  }
  if (aggregate == nullptr || aggregate->is_null()) return absl::OkStatus();
  for (const Located& inner : aggregate->AsItems()) RETURN_IF_ERROR(AddStage(inner, branch));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Branch>> SplitBranches(const Located& view) {
  const Located* ops = view.Find("ops");
  const Branch blank{view.Find("inputs")};
  if (ops == nullptr || ops->is_null() || (ops->kind == Located::kMap && ops->keys.empty()))
    return std::vector{blank};
  const bool several =
      ops->kind == Located::kList && !ops->items.empty() && ops->items[0].kind == Located::kList;
  std::vector<Branch> branches;
  for (const Located& pipeline : several ? ops->AsItems() : std::span(ops, 1)) {
    Branch& branch = branches.emplace_back(blank);
    for (const Located& stage : pipeline.AsItems()) RETURN_IF_ERROR(AddStage(stage, branch));
  }
  return branches;
}

absl::StatusOr<std::vector<Input>> DistinctInputs(const Located& written) {
  const std::vector<Input> inputs = InputsIn(&written);
  std::set<std::string> aliases;
  for (const auto& [alias, name] : inputs) {
    if (name.text.empty()) return name.Refuse("an input is the name of a table or a view");
    if (IsChannel(name.text))
      return name.Refuse("only a sink can read ", name.text, ", not a view");
    if (!aliases.insert(alias.text).second) {
      return alias.Refuse("the input ", Quote(alias.text),
                          " stands twice; give each use an alias, as in ",
                          "inputs: {a: ", name.text, ", b: ", name.text, "}");
    }
  }
  if (inputs.empty()) return written.Refuse("a view needs at least one input");
  return inputs;
}

plan::PlanPtr UnionOf(const std::vector<plan::PlanPtr>& plans, const Place& place) {
  return plans.size() == 1 ? plans[0]
                           : plan::Make(plan::Union{}, plans, {.op = "@output", .place = place});
}

absl::StatusOr<plan::PlanPtr> LowerBranch(const Branch& branch, size_t number,
                                          const OpsScope& scope) {
  ASSIGN_OR_RETURN(const std::vector<Input> listed, DistinctInputs(*branch.inputs));
  std::vector<OpsInput> inputs;
  for (const auto& [alias, input] : listed) {
    ASSIGN_OR_RETURN(std::string scanned, scope.find_input(input));
    inputs.push_back({alias.text, std::move(scanned)});
  }
  return LowerOps(branch.ops, inputs, *branch.inputs, number, scope);
}

}  // namespace

absl::StatusOr<std::vector<plan::PlanPtr>> LowerArms(const Located& written, const Located& loop,
                                                     uint64_t salt, const OpsScope& scope) {
  ASSIGN_OR_RETURN(std::vector<Branch> branches, SplitBranches(written));
  std::vector<plan::PlanPtr> arms;
  for (Branch& branch : branches) {
    if (!branch.output.empty())
      return written.Refuse(
          "@output cannot be used within @recurse, whose pipelines all add to the next round");
    if (branch.inputs == nullptr) branch.inputs = &loop;
    const size_t number = salt + arms.size();
    ASSIGN_OR_RETURN(arms.emplace_back(), LowerBranch(branch, number, scope));
  }
  return arms;
}

absl::StatusOr<std::vector<ViewSpec>> LowerView(const Located& name, const Located& written,
                                                const NameIndex& known, const OpsScope& scope) {
  ASSIGN_OR_RETURN(const std::vector<Branch> branches, SplitBranches(written));
  std::set<std::string> outputs_read;
  OpsScope within = scope;
  within.find_input = [&](const Located& input) -> absl::StatusOr<std::string> {
    if (std::ranges::count(branches, input.text, &Branch::output) != 0) {
      outputs_read.insert(input.text);
      return Cat(name.text, "::", input.text);
    }
    if (known.contains(input.text)) return input.text;
    return input.Refuse(UnknownName("input", input.text, known.all()));
  };
  std::vector<plan::PlanPtr> plans;
  for (const Branch& branch : branches) {
    if (branch.inputs == nullptr)
      return name.Refuse("view ", Quote(name.text), " needs inputs, or sql");
    ASSIGN_OR_RETURN(const plan::PlanPtr lowered, LowerBranch(branch, plans.size(), within));
    RETURN_IF_ERROR(plan::CheckLoops(*lowered));
    ASSIGN_OR_RETURN(plans.emplace_back(), plan::SeparateClockTests(lowered));
  }

  // What no branch reads is the view's result.
  std::map<std::string, std::vector<plan::PlanPtr>> outputs;
  std::vector<plan::PlanPtr> results;
  for (size_t i = 0; i < branches.size(); ++i) {
    (outputs_read.contains(branches[i].output) ? outputs[branches[i].output] : results)
        .push_back(plans[i]);
  }
  if (results.empty())
    return name.Refuse("the branches of view ", Quote(name.text), " form a cycle");
  std::vector<ViewSpec> views;
  views.reserve(outputs.size() + 1);
  for (const auto& [output, parts] : outputs) {
    views.push_back(
        {Cat(name.text, "::", output), {}, UnionOf(parts, name.place), name.place, name.text});
  }
  views.push_back({name.text, {}, UnionOf(results, name.place), name.place});
  return views;
}

}  // namespace freshet
