#include "pipeline/spec/ops.h"

#include <algorithm>
#include <array>
#include <map>

#include "dbsp/value/hash.h"
#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/plan/rewrite.h"
#include "pipeline/spec/written.h"
#include "pipeline/text_list.h"

namespace freshet {
namespace {

using expr::ExprPtr;
using plan::PlanPtr;

bool IsOperand(const Located& argument) {
  return !argument.items.empty() || !(argument.scalar.is_null() || argument.text == "true");
}

absl::StatusOr<PlanPtr> LowerUnion(const Located& argument, std::span<const OpsInput> inputs,
                                   const plan::Origin& origin, const OpsScope& /*scope*/) {
  if (IsOperand(argument))
    return argument.Refuse("@union takes no operand; it adds up the view's inputs");
  std::vector<PlanPtr> scans;
  for (const OpsInput& input : inputs) scans.push_back(plan::Make(plan::Scan{input.name}, {}, {}));
  return plan::Make(plan::Union{}, std::move(scans), origin);
}

// Lowers one operator on top of `input`.
struct OpLowering {
  PlanPtr input;
  plan::Origin origin;
  const OpsScope& scope;

  template <class Node>
  PlanPtr On(PlanPtr below, Node node) const {
    return plan::Make(std::move(node), {std::move(below)}, origin);
  }

  absl::StatusOr<ExprPtr> Expression(const Located& written) const {
    ASSIGN_OR_RETURN(ExprPtr parsed, expr::Parse(written, scope.functions));
    if (const auto* join = plan::BelowSelects(*input).As<plan::Join>()) {
      WarnOfUnknownAliases(*parsed, *join, written.place, scope);
    }
    return parsed;
  }

  absl::StatusOr<expr::Path> ListPath(const Located& written) const {
    ASSIGN_OR_RETURN(expr::Path path, expr::ParsePath(written, origin.op));
    if (path.is_root())
      return written.Refuse(origin.op, " needs the path of a field, not of the whole document");
    return path;
  }

  absl::StatusOr<PlanPtr> Select(const Located& argument) const {
    ASSIGN_OR_RETURN(ExprPtr test, Expression(argument));
    const bool can_be_bool = test->kind == expr::Expr::kCall || test->kind == expr::Expr::kPath;
    if (!can_be_bool && !expr::GivesBool(*test)) {
      scope.warnings.push_back(
          Cat(argument.place.ToString(),
              ": this test is never a boolean, so every document will fail; ",
              "write one call such as {\"@gt\": [$.a, 1]}, and join several with @and"));
    }
    return On(input, plan::Select{std::move(test)});
  }

  absl::StatusOr<PlanPtr> Project(const Located& argument) const {
    ASSIGN_OR_RETURN(ExprPtr document, Expression(argument));
    return On(input, plan::Project{std::move(document)});
  }

  absl::StatusOr<PlanPtr> Unwind(const Located& argument) const {
    plan::Unwind unwind{.numbers_name = argument.kind != Located::kMap};
    const Located* path = &argument;
    if (argument.kind == Located::kMap) {
      RETURN_IF_ERROR(argument.ExpectSettings(origin.op, {"path", "index"}));
      path = argument.Find("path");
      if (path == nullptr) return argument.Refuse(origin.op, " needs a path");
    }
    ASSIGN_OR_RETURN(unwind.path, ListPath(*path));
    if (const Located* index = argument.Find("index")) {
      ASSIGN_OR_RETURN(expr::Path place, expr::ParseFieldOrPath(*index, "index"));
      if (!place.IsPlain() || place.is_root())
        return index->Refuse("the index's path holds field names only");
      unwind.index = std::move(place);
    }
    return On(input, std::move(unwind));
  }

  absl::StatusOr<PlanPtr> Gather(const Located& argument) const {
    if (argument.AsItems().size() != 2) return argument.Refuse(origin.op, " takes [key, path]");
    ASSIGN_OR_RETURN(const ExprPtr key, Expression(argument.items[0]));
    ASSIGN_OR_RETURN(const expr::Path path, ListPath(argument.items[1]));
    if (!expr::IsVolatile(*key)) return On(input, plan::Gather{key, path});

    // The key is drawn first, beside its document.
    if (path.ReadsRoot())
      return argument.Refuse("with @now or @rnd in the key, the path's filter cannot use `$`");
    const PlanPtr keyed =
        On(input, plan::Project{expr::MakeRecord({{"key", key}, {"member", expr::MakePath({})}})});
    const PlanPtr gathered =
        On(keyed, plan::Gather{expr::MakeField("key"), expr::Path::Field("member").Then(path)});
    return On(gathered, plan::Project{expr::MakeField("member")});
  }

  // Volatile parts are drawn first, by a projection that keeps the whole document beside them.
  PlanPtr Grouped(plan::Group group) const {
    std::vector<ExprPtr*> parts;
    parts.reserve(group.by.size() + group.aggregates.size());
    for (auto& [name, part] : group.by) parts.push_back(&part);
    for (plan::Group::Aggregate& aggregate : group.aggregates) parts.push_back(&aggregate.argument);
    if (std::ranges::none_of(parts, [](const ExprPtr* part) { return expr::IsVolatile(**part); })) {
      return On(input, std::move(group));
    }
    std::vector<std::pair<std::string, ExprPtr>> drawn;
    for (ExprPtr* part : parts) {
      const std::string name = Cat("part", drawn.size());
      drawn.emplace_back(name, std::exchange(*part, expr::MakeField(name)));
    }
    return On(On(input, plan::Project{expr::MakeRecord(drawn)}), std::move(group));
  }

  absl::StatusOr<plan::Group::Aggregate> Aggregate(const std::string& name,
                                                   const Located& call) const {
    static const std::map<std::string, dbsp::Fold> kFolds = {{"@count", dbsp::Fold::kCount},
                                                             {"@sum", dbsp::Fold::kSum},
                                                             {"@avg", dbsp::Fold::kMean},
                                                             {"@min", dbsp::Fold::kLeast},
                                                             {"@max", dbsp::Fold::kGreatest}};
    if (call.keys.size() != 1)
      return call.Refuse(Quote(name), " must be one aggregate, such as {\"@sum\": $.total}");
    const auto fold = kFolds.find(call.keys[0].text);
    if (fold == kFolds.end()) {
      return call.Refuse(
          UnknownName("aggregate", call.keys[0].text, {"@count", "@sum", "@avg", "@min", "@max"}));
    }
    if (call.items[0].is_null())
      return call.Refuse(fold->first, " needs an expression; `$` is the document");
    ASSIGN_OR_RETURN(ExprPtr argument, Expression(call.items[0]));
    // A document is never null, so counting documents reads none of their fields.
    if (fold->second == dbsp::Fold::kCount && argument->IsPlainPath() && argument->path.is_root()) {
      argument = expr::MakeLiteral(Value::Bool(true));
    }
    return plan::Group::Aggregate{name, fold->second, std::move(argument)};
  }

  absl::StatusOr<PlanPtr> Group(const Located& argument) const {
    RETURN_IF_ERROR(argument.ExpectSettings("@group", {"by", "compute"}));
    constexpr std::string_view kHolds = "from field names to expressions";
    ASSIGN_OR_RETURN(const Located by, MapIn(argument, "by", kHolds));
    ASSIGN_OR_RETURN(const Located compute, MapIn(argument, "compute", kHolds));
    plan::Group group;
    for (size_t i = 0; i < by.keys.size(); ++i) {
      ASSIGN_OR_RETURN(ExprPtr part, Expression(by.items[i]));
      group.by.emplace_back(by.keys[i].text, std::move(part));
    }
    for (size_t i = 0; i < compute.keys.size(); ++i) {
      const Located& name = compute.keys[i];
      if (by.Find(name.text) != nullptr)
        return name.Refuse(Quote(name.text), " is in both by and compute");
      ASSIGN_OR_RETURN(group.aggregates.emplace_back(), Aggregate(name.text, compute.items[i]));
    }
    if (group.by.empty() && group.aggregates.empty())
      return argument.Refuse("@group needs by, compute or both");
    return Grouped(std::move(group));
  }

  absl::StatusOr<PlanPtr> GroupBy(const Located& argument) const {
    const std::span<const Located> operands = argument.AsItems();
    if (operands.size() < 2 || operands.size() > 3 || operands[0].is_null()) {
      return argument.Refuse("@groupBy takes [key, value] or [key, value, {distinct: true}]");
    }
    bool once = false;
    if (operands.size() == 3) {
      RETURN_IF_ERROR(operands[2].ExpectSettings("@groupBy", {"distinct"}));
      ASSIGN_OR_RETURN(once, FlagIn(operands[2], "distinct"));
    }
    const ExprPtr document = expr::MakePath({});
    ASSIGN_OR_RETURN(const ExprPtr key, Expression(operands[0]));
    ASSIGN_OR_RETURN(const ExprPtr value,
                     operands[1].is_null() ? document : Expression(operands[1]));
    return Grouped({{{"key", key}},
                    {{"values", dbsp::Fold::kList, value, false, once},
                     {"documents", dbsp::Fold::kList, document}}});
  }

  absl::StatusOr<PlanPtr> Top(const Located& argument) const {
    ASSIGN_OR_RETURN(plan::Top top, ParseTop(argument, scope));
    return On(input, std::move(top));
  }

  absl::StatusOr<PlanPtr> Transform(const Located& argument) const {
    if (argument.text.empty()) return argument.Refuse("@transform takes the name of one plugin");
    return On(input, plan::Transform{argument.text});
  }

  absl::StatusOr<PlanPtr> Recurse(const Located& argument) const {
    return LowerRecurse(argument, input, origin, scope);
  }

  absl::StatusOr<PlanPtr> Distinct(const Located& argument) const {
    if (IsOperand(argument)) {
      return argument.Refuse(
          "@distinct takes no operand; @project first to compare only some fields");
    }
    return On(input, plan::Distinct{});
  }
};

struct OpKind {
  std::string_view name;
  ErrorKind errors;
  absl::StatusOr<PlanPtr> (OpLowering::*lower)(const Located&) const;
  // In place of `lower`, for one that takes all the inputs.
  decltype(LowerJoin)* combine = nullptr;
};
constexpr std::array<OpKind, 14> kOpKinds = {{
    {"@join", ErrorKind::kJoin, nullptr, LowerJoin},
    {"@union", ErrorKind::kOperator, nullptr, LowerUnion},
    {"@select", ErrorKind::kOperator, &OpLowering::Select},
    {"@project", ErrorKind::kOperator, &OpLowering::Project},
    {"@unwind", ErrorKind::kOperator, &OpLowering::Unwind},
    {"@demux", ErrorKind::kOperator, &OpLowering::Unwind},
    {"@gather", ErrorKind::kAggregation, &OpLowering::Gather},
    {"@mux", ErrorKind::kAggregation, &OpLowering::Gather},
    {"@group", ErrorKind::kAggregation, &OpLowering::Group},
    {"@groupBy", ErrorKind::kAggregation, &OpLowering::GroupBy},
    {"@top", ErrorKind::kAggregation, &OpLowering::Top},
    {"@transform", ErrorKind::kPlugin, &OpLowering::Transform},
    {"@distinct", ErrorKind::kAggregation, &OpLowering::Distinct},
    {"@recurse", ErrorKind::kOperator, &OpLowering::Recurse},
}};

absl::StatusOr<OpKind> KindOf(const Located& name) {
  const auto* kind = std::ranges::find(kOpKinds, name.text, &OpKind::name);
  if (kind != kOpKinds.end()) return *kind;
  return name.Refuse(UnknownName("operator", name.text, TextsOf(kOpKinds, &OpKind::name)));
}

}  // namespace

absl::StatusOr<PlanPtr> LowerOps(std::span<const Op> ops, std::span<const OpsInput> inputs,
                                 const Located& listed, size_t branch, const OpsScope& scope) {
  constexpr size_t kMostOps = 1000;  // Plans are walked by recursion.
  if (ops.size() > kMostOps)
    return ops[kMostOps].name->Refuse("a pipeline has at most ", kMostOps, " operators");
  PlanPtr plan = plan::Make(plan::Scan{inputs[0].name}, {}, {});
  for (size_t i = 0; i < ops.size(); ++i) {
    const auto& [name, argument] = ops[i];
    ASSIGN_OR_RETURN(const OpKind kind, KindOf(*name));
    const plan::Origin origin{name->text, kind.errors, name->place,
                              Mix(Mix(Hash(Value::Text(scope.view)), branch), i)};
    if (kind.lower == nullptr && i > 0) {
      return name->Refuse(
          name->text,
          " can only be the first operator; make what comes before it a view of its own");
    }
    const OpLowering lowering{plan, origin, scope};
    ASSIGN_OR_RETURN(plan, kind.lower == nullptr ? kind.combine(*argument, inputs, origin, scope)
                                                 : (lowering.*kind.lower)(*argument));
  }
  if (inputs.size() > 1 && (ops.empty() || KindOf(*ops[0].name)->combine == nullptr)) {
    return listed.Refuse("with ", inputs.size(),
                         " inputs, the first operator must be @join or @union");
  }
  return plan;
}

}  // namespace freshet
