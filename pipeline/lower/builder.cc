#include "pipeline/lower/builder.h"

#include <array>

#include "dbsp/operators/constant.h"
#include "dbsp/operators/group.h"
#include "dbsp/operators/remember.h"
#include "dbsp/operators/union.h"
#include "expr/compile.h"
#include "expr/syntax.h"
#include "pipeline/lower/item_placer.h"
#include "pipeline/lower/plugin_advisor.h"
#include "pipeline/lower/row_functions.h"
#include "pipeline/plan/rewrite.h"
#include "pipeline/plugins/registry.h"

namespace freshet::lower {
namespace {

using dbsp::Stage;

// Where a projection puts the value that `part` reads; null if it does not copy it.
ExprPtr CopyOf(const expr::Expr& part, const expr::Expr& projection) {
  if (projection.IsPlainPath() && part.kind == expr::Expr::kPath) {
    const std::optional<expr::Path> rest = plan::After(projection.path, part.path);
    return rest ? expr::MakePath(*rest) : nullptr;
  }
  for (size_t i = 0; i < projection.keys.size(); ++i) {
    const expr::Key& key = projection.keys[i];
    if (const ExprPtr inside = CopyOf(part, *projection.operands[i])) {
      return expr::MakePath(
          key.setter.value_or(expr::Path::Field(key.name.as_text())).Then(inside->path));
    }
  }
  return nullptr;
}

Identity IdentityAfter(const expr::Expr& projection, Identity identity) {
  for (ExprPtr& part : identity) {
    part = CopyOf(*part, projection);
    if (part == nullptr) return {};
  }
  return identity;
}

}  // namespace

std::string_view FoldName(dbsp::Fold fold) {
  constexpr std::array<std::string_view, 12> kNames = {
      "count",   "sum",        "sum", "avg", "var_samp", "stddev_samp",
      "var_pop", "stddev_pop", "sum", "min", "max",      "list"};
  return kNames[static_cast<size_t>(fold)];
}

std::string ListText(const std::vector<ExprPtr>& exprs) {
  std::string text;
  for (const ExprPtr& each : exprs) text += Cat(text.empty() ? "" : ", ", expr::ToString(*each));
  return text;
}

std::string KeyText(const std::vector<ExprPtr>& parts) {
  return parts.empty() ? "nothing" : ListText(parts);
}

Identity IdentityOf(const std::vector<expr::Path>& key) {
  Identity identity;
  for (const expr::Path& part : key) identity.push_back(expr::MakePath(part));
  return identity;
}

Flow Builder::Build(const plan::Plan& plan) {
  return std::visit([&](const auto& node) { return this->Lower(node, plan); }, plan.node);
}

dbsp::Site Builder::SiteOf(const plan::Origin& origin, const Identity& identity) const {
  const Error label{.kind = origin.kind,
                    .stage = view_,
                    .op = origin.op,
                    .file = origin.place.file,
                    .line = origin.place.line};
  return {label.AsLabel(),
          identity.empty() ? nullptr : expr::Compile(expr::MakeCall("@list", identity))};
}

const dbsp::StreamPtr& Builder::Seal(Flow& flow) {
  if (!flow.stages.empty()) {
    auto chain =
        Add<dbsp::Chain>("chain", std::move(flow.stage_notes), flow.source, std::move(flow.stages));
    UniqueKey unique = std::move(flow.unique);
    flow = Flow::From(std::move(chain), flow.identity, flow.signature);
    flow.unique = std::move(unique);
  }
  return flow.source;
}

dbsp::KeyByPtr Builder::KeyBy(Flow flow, FunctionPtr key, std::string note,
                              const plan::Origin& origin, dbsp::Keying::Count count,
                              FunctionPtr payload) {
  const dbsp::StreamPtr& input = Seal(flow);
  return Add<dbsp::KeyBy>(
      "key by", {std::move(note)}, input,
      dbsp::Keying{std::move(key), count, SiteOf(origin, flow.identity), std::move(payload)});
}

void Builder::AddStage(Flow& flow, Stage::Kind kind, FunctionPtr function, const std::string& note,
                       const plan::Origin& origin) const {
  flow.stages.push_back({kind, std::move(function), SiteOf(origin, flow.source_identity)});
  flow.stage_notes.push_back(note);
  flow.signature.clear();
  if (kind != Stage::kFilter) flow.unique = {};
}

void Builder::AddRemembered(Flow& flow, Stage::Kind kind, FunctionPtr function,
                            const std::string& note, const plan::Origin& origin) {
  const Stage stage{kind, std::move(function), SiteOf(origin, flow.identity)};
  const dbsp::KeyByPtr input = KeyBy(flow, nullptr, "$", origin);
  dbsp::Ledger* ledger = ledgers_.Add({Collection::kDraws, view_});
  flow = Flow::From(Add<dbsp::Remember>("remember", {note}, input, stage, origin.salt, ledger),
                    flow.identity);
}

Flow Builder::Lower(const plan::Scan& scan, const plan::Plan& /*plan*/) {
  return relations_.at(scan.name);
}

Flow Builder::Lower(const plan::Values& values, const plan::Plan& /*plan*/) {
  return Flow::From(
      Add<dbsp::Constant>("values", {Cat("rows: ", values.documents.size())}, values.documents),
      {});
}

Flow Builder::Lower(const plan::Select& select, const plan::Plan& plan) {
  Flow flow = Build(*plan.inputs[0]);
  const std::string note =
      Cat(select.lenient ? "select early " : "select ", expr::ToString(*select.test));
  FunctionPtr test = select.lenient ? TestFunction({select.test}, expr::MakeAnd({}))
                                    : TestFunction({}, select.test);
  if (plan.IsVolatile()) {
    AddRemembered(flow, Stage::kFilter, std::move(test), note, plan.origin);
    return flow;
  }
  const std::string signature = flow.signature;
  AddStage(flow, Stage::kFilter, std::move(test), note, plan.origin);
  if (!signature.empty() && (select.lenient || plan::IsSafeTest(*select.test)))
    flow.signature =
        Cat(signature, select.lenient ? "\nearly " : "\nselect ", expr::Signature(*select.test));
  return flow;
}

Flow Builder::Lower(const plan::Project& project, const plan::Plan& plan) {
  Flow flow = Build(*plan.inputs[0]);
  const std::string note = Cat("project ", expr::ToString(*project.document));
  if (plan.IsVolatile()) {
    AddRemembered(flow, Stage::kMap, DocumentFunction(project.document), note, plan.origin);
    return Flow::From(flow.source, IdentityAfter(*project.document, flow.identity));
  }
  UniqueKey unique = flow.unique.After(*project.document);
  AddStage(flow, Stage::kMap, DocumentFunction(project.document), note, plan.origin);
  flow.unique = std::move(unique);
  flow.identity = IdentityAfter(*project.document, flow.identity);
  return flow;
}

Flow Builder::Lower(const plan::Unwind& unwind, const plan::Plan& plan) {
  Flow flow = Build(*plan.inputs[0]);
  const std::string index =
      unwind.index ? Cat(" with its index at ", unwind.index->ToString()) : "";
  AddStage(flow, Stage::kExpand, ListToUnwind(unwind.path),
           Cat("unwind ", unwind.path.ToString(), index), plan.origin);
  flow.stages.back().placer = PlacerFor(unwind);
  return flow;
}

Flow Builder::Lower(const plan::Repeat& repeat, const plan::Plan& plan) {
  Flow flow = Build(*plan.inputs[0]);
  AddStage(flow, Stage::kRepeat, expr::Compile(repeat.copies),
           Cat("repeat ", expr::ToString(*repeat.copies)), plan.origin);
  return flow;
}

Flow Builder::Lower(const plan::Group& group, const plan::Plan& plan) {
  const Flow input = Build(*plan.inputs[0]);
  std::vector<ExprPtr> parts;
  Identity identity;
  for (const auto& [name, part] : group.by) {
    parts.push_back(part);
    identity.push_back(expr::MakeField(name));
  }
  dbsp::Grouping grouping{{}, GroupRow(group), parts.empty(), SiteOf(plan.origin, input.identity)};
  std::vector<std::string> details;
  for (const plan::Group::Aggregate& aggregate : group.aggregates) {
    grouping.aggregates.push_back({aggregate.fold, aggregate.skips_null, aggregate.distinct});
    const bool of_rows = aggregate.argument->literal.is_bool();
    details.push_back(Cat(aggregate.name, " = ", FoldName(aggregate.fold),
                          aggregate.distinct ? " of distinct " : " of ",
                          of_rows ? "rows" : expr::ToString(*aggregate.argument)));
  }
  const dbsp::KeyByPtr keyed = KeyBy(input, GroupKey(parts), KeyText(parts), plan.origin,
                                     dbsp::Keying::kOne, GroupArguments(group));
  return Flow::From(Add<dbsp::Group>("group", std::move(details), keyed, std::move(grouping)),
                    identity);
}

Flow Builder::Lower(const plan::Gather& gather, const plan::Plan& plan) {
  Flow input = Build(*plan.inputs[0]);
  const ExprPtr value = expr::MakePath(gather.path);
  const ExprPtr has_value = expr::MakeCall("@exists", {value});
  AddStage(input, Stage::kFilter, expr::Compile(has_value),
           Cat("select ", expr::ToString(*has_value)), plan.origin);
  dbsp::Grouping grouping{{{dbsp::Fold::kLeast}, {dbsp::Fold::kList}},
                          GatherRow(gather),
                          false,
                          SiteOf(plan.origin, input.identity)};
  const dbsp::KeyByPtr keyed =
      KeyBy(input, expr::Compile(gather.key), expr::ToString(*gather.key), plan.origin,
            dbsp::Keying::kUnlessNull,
            expr::Compile(expr::MakeCall("@list", {expr::MakePath({}), value})));
  return Flow::From(
      Add<dbsp::Group>("gather", {gather.path.ToString()}, keyed, std::move(grouping)),
      {gather.key});
}

Flow Builder::Lower(const plan::Transform& transform, const plan::Plan& plan) {
  const Flow input = Build(*plan.inputs[0]);
  Plugin& plugin = **calls_.plugins.FindTransformer(transform.plugin, plan.origin.place);
  calls_.plugins.Use(plugin);
  const bool has_argument = transform.argument != nullptr;
  auto advisor = std::make_shared<PluginAdvisor>(
      PluginAdvisor::Setup{plugin, view_, SiteOf(plan.origin, input.identity),
                           has_argument ? expr::Compile(transform.argument) : nullptr,
                           plan.origin.salt, calls_.journal});
  const std::string note =
      Cat(transform.plugin, " of ", has_argument ? expr::ToString(*transform.argument) : "$");
  // Stored answers hold only for the same question, put to a plugin with the same settings.
  dbsp::Ledger* ledger =
      ledgers_.Add({Collection::kAnswers, view_, note + plugin.DigestOfSettings()});
  const auto consult = Add<dbsp::Consult>(
      "transform", {note}, KeyBy(input, nullptr, "$", plan.origin), std::move(advisor), ledger);
  calls_.operators.push_back(consult);
  return Flow::From(consult, {});
}

Flow Builder::Lower(const plan::Distinct& /*distinct*/, const plan::Plan& plan) {
  const Flow input = Build(*plan.inputs[0]);
  const dbsp::KeyByPtr keyed = KeyBy(input, nullptr, "$", plan.origin);
  return Flow::From(
      Add<dbsp::Group>("distinct", {}, keyed, dbsp::Grouping{.finish = DistinctRow()}),
      input.identity);
}

Flow Builder::Lower(const plan::Union& /*all*/, const plan::Plan& plan) {
  std::vector<dbsp::StreamPtr> streams;
  for (const plan::PlanPtr& input : plan.inputs) {
    Flow flow = Build(*input);
    streams.push_back(Seal(flow));
  }
  return Flow::From(Add<dbsp::Union>("union", {}, streams), {});
}

}  // namespace freshet::lower
