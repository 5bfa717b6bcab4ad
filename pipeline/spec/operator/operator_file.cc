#include "pipeline/spec/operator/operator_file.h"

#include <algorithm>
#include <map>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/reader.h"
#include "expr/syntax.h"
#include "pipeline/spec/branches.h"
#include "pipeline/spec/operator/objects.h"
#include "pipeline/spec/operator/refresh.h"
#include "pipeline/spec/operator/wiring.h"

namespace freshet::kubernetes {
namespace {

constexpr const char* kClusterStage = "_cluster";
constexpr std::string_view kWithUid = "::uid";

constexpr std::string_view kSameName = R"({"@and": [
    {"@eq": ["$.left.metadata.name", "$.right.metadata.name"]},
    {"@eq": [{"@definedOr": ["$.left.metadata.namespace", ""]},
             {"@definedOr": ["$.right.metadata.namespace", ""]}]}]})";
constexpr std::string_view kUidPatch =
    R"({"metadata": {"uid": {"@definedOr": ["$.left.metadata.uid", "$.right.metadata.uid"]}}})";
constexpr std::string_view kTrigger = R"({"metadata":
    {"name": "one-shot-trigger", "labels": {"dcontroller.io/last-triggered": "@now"}}})";

// For the views that stand between controllers.
const expr::FunctionTable& GlueFunctions() {
  static const expr::FunctionTable kFunctions = [] {
    expr::FunctionTable table;
    const auto patch = [](const expr::Arguments& args) { return Patch(args[0], args[1]); };
    table.Add(expr::Function::Eager("@patch", 2, 2, patch, expr::Function::kSafe)).IgnoreError();
    return table;
  }();
  return kFunctions;
}

Located Word(std::string_view text, const Place& place) {
  return Located::From(Value::Text(text), place);
}

void Put(Located& map, std::string_view key, const Located& value) {
  map.At(Word(key, value.place)) = value;
}

void CopySettings(const Located& from, std::initializer_list<std::string_view> keys, Located& to) {
  for (const std::string_view key : keys) {
    const Located* setting = from.Find(key);
    if (setting != nullptr && !(setting->text.empty() && setting->items.empty()))
      Put(to, key, *setting);
  }
}

Located ResourceOf(const Collection& collection, const Located& written) {
  Located resource = Located::From(MakeObject({{"kind", Value::Text(collection.kind)},
                                               {"apiGroup", Value::Text(collection.group)}}),
                                   written.place);
  CopySettings(written, {"version"}, resource);
  return resource;
}

// The test of a source's namespace and selector, or null if it has neither.
Value FilterOf(const Located& source) {
  Located filters{.kind = Located::kMap};
  CopySettings(source, {"namespace", "labelSelector"}, filters);
  const auto call = [](std::string_view name, std::initializer_list<Value> operands) {
    return MakeObject({{name, Value::List(operands)}});
  };
  const auto literal = [](const Value& value) { return MakeObject({{"@literal", value}}); };
  std::vector<Value> tests;
  if (const Located* name = filters.Find("namespace")) {
    tests.push_back(
        call("@eq", {Value::Text("$.metadata.namespace"), literal(Value::Text(name->text))}));
  }
  if (const Located* selector = filters.Find("labelSelector")) {
    const Value labels =
        call("@definedOr", {Value::Text("$.metadata.labels"), literal(MakeObject({}))});
    tests.push_back(call("@selector", {literal(*ParseLabelSelector(*selector)), labels}));
  }
  return tests.empty() ? kNull : MakeObject({{"@and", Value::List(tests)}});
}

class OperatorLowering {
 public:
  OperatorLowering(Spec& spec, const std::vector<Controller>& controllers, const Wiring& wiring,
                   const expr::FunctionTable& functions, const Place& place)
      : spec_(spec),
        controllers_(controllers),
        wiring_(wiring),
        functions_(functions),
        resources_{.kind = Located::kList, .place = place},
        timers_{.kind = Located::kMap, .place = place} {}

  absl::Status Lower() {
    for (const Controller& each : controllers_) {
      if (each.target.is_view()) NameOfView(each.target);  // Views have the first pick of names.
    }
    for (const Controller& each : controllers_) {
      if (each.target.is_view()) {
        RETURN_IF_ERROR(ViewFor(nullptr, each.target, each.written_target.place).status());
      } else if (each.patches) {
        RETURN_IF_ERROR(AddPatcherSink(each));
      } else if (const auto all = WritersOf(each.target, false); all[0] == &each) {
        RETURN_IF_ERROR(AddUpdaterSink(all));
      }
    }
    Located config{.kind = Located::kMap, .place = resources_.place};
    Put(config, "resources", resources_);
    if (!timers_.items.empty()) Put(config, "timers", timers_);
    AddStage(kClusterStage, config, {});
    return absl::OkStatus();
  }

 private:
  using Writers = std::vector<const Controller*>;

  std::string Claim(const std::string& wanted) {
    std::string name = wanted;
    for (int number = 2; !taken_.insert(name).second; ++number) name = Cat(wanted, "-", number);
    return name;
  }

  const std::string& NameOfView(const Collection& view) {
    if (!view_names_.contains(view)) view_names_[view] = Claim(view.kind);
    return view_names_[view];
  }

  Writers WritersOf(const Collection& target, bool patchers) const {
    Writers writers;
    for (const Controller& each : controllers_) {
      if (each.target == target && each.patches == patchers) writers.push_back(&each);
    }
    return writers;
  }

  bool Has(const std::string& name) const { return defined_.contains(name); }

  void Define(const std::string& name, const std::string& module, Located settings) {
    const Value key = *ParseJson(R"(["$.metadata.namespace", "$.metadata.name"])");
    Put(settings, "key", Located::From(key, settings.place));
    spec_.entries.push_back({Word(name, settings.place), module, settings});
    defined_.Add(name);
  }

  void AddTable(const std::string& name, const Place& place, bool is_live,
                const std::string& from = "") {
    TableSpec table{.name = name, .key = ObjectKey(), .from = from == name ? "" : from};
    Located settings{.kind = Located::kMap, .place = place};
    if (is_live) Put(settings, "inputs", table.inputs.emplace_back(Word(kClusterStage, place)));
    if (!table.from.empty()) Put(settings, "from", Word(from, place));
    spec_.tables.push_back(std::move(table));
    Define(name, "table", settings);
  }

  void AddStage(const std::string& name, const Located& config, std::vector<Located> inputs) {
    Located settings{.kind = Located::kMap, .place = config.place};
    Put(settings, "config", config);
    Put(settings, "inputs", {.kind = Located::kList, .items = inputs});
    spec_.entries.push_back({Word(name, config.place), "kubernetes", settings});
    spec_.stages.push_back({name, "kubernetes", config, std::move(inputs), config.place});
  }

  // It is hidden unless it is its own `owner`.
  absl::StatusOr<std::string> AddView(const std::string& name, const std::string& owner,
                                      const Located& settings,
                                      const expr::FunctionTable& functions = GlueFunctions()) {
    ASSIGN_OR_RETURN(std::vector<ViewSpec> views,
                     LowerView(Word(name, settings.place), settings, defined_,
                               {name, functions, spec_.warnings}));
    views.back().key = ObjectKey();
    if (owner != name) views.back().part_of = owner;
    std::ranges::move(views, std::back_inserter(spec_.views));
    Define(name, "view", settings);
    return name;
  }

  static Located ViewOf(const Value& inputs, const Value& ops, const Place& place) {
    return Located::From(MakeObject({{"inputs", inputs}, {"ops", ops}}), place);
  }

  // Patches each document of `left` by an expression of it and its namesake in `right`, if any.
  static Located PatchView(const std::string& left, const std::string& right,
                           std::string_view patch, const Place& place) {
    return ViewOf(MakeObject({{"left", Value::Text(left)}, {"right", Value::Text(right)}}),
                  *ParseJson(Cat(R"([{"@join": [)", kSameName, R"(, {"left": ["right"]}]},)",
                                 R"({"@project": {"@patch": ["$.left", )", patch, "]}}]")),
                  place);
  }

  // Sources that ask the cluster for the same share a table.
  std::string TableFor(const Controller::Input& input) {
    const Place& place = input.written.place;
    Located resource = ResourceOf(input.collection, input.written);
    CopySettings(input.written, {"namespace", "labelSelector", "predicate"}, resource);
    if (input.collection == Collection{"Secret", ""})
      Put(resource, "decode", Located::From(Value::Bool(true), place));
    std::string& name = tables_[resource.ToValue()];
    if (!name.empty()) return name;
    name = Claim(input.collection.kind);
    Put(resource, "as", Word(name, place));
    resources_.items.push_back(resource);
    AddTable(name, place, true);
    return name;
  }

  absl::StatusOr<std::string> TriggerFor(const std::string& name, const std::string& owner,
                                         const Place& place) {
    const Located trigger = Located::From(*ParseJson(kTrigger), place);
    ASSIGN_OR_RETURN(const expr::ExprPtr document, expr::Parse(trigger));
    const plan::Origin origin{.op = "OneShot", .place = place};
    const plan::PlanPtr seed = plan::Make(plan::Values{{MakeObject({})}}, {}, origin);
    spec_.views.push_back(
        {name, ObjectKey(), plan::Make(plan::Project{document}, {seed}, origin), place, owner});
    const Value ops = MakeObject({{"@project", trigger.ToValue()}});
    Define(name, "view", Located::From(MakeObject({{"ops", ops}}), place));
    return name;
  }

  absl::StatusOr<std::string> InputFor(const Controller& reader, const Controller::Input& input,
                                       const std::string& owner) {
    const Place& place = input.written.place;
    const std::string own_name = Cat(reader.name.text, "::from::", input.alias.text);
    if (input.is_one_shot) return TriggerFor(own_name, owner, place);
    if (!input.collection.is_view()) return TableFor(input);
    ASSIGN_OR_RETURN(const std::string view, ViewFor(&reader, input.collection, place));
    const Value filter = FilterOf(input.written);
    if (filter.is_null()) return view;
    return AddView(own_name, owner,
                   ViewOf(Value::Text(view), MakeObject({{"@select", filter}}), place));
  }

  // The controller's own output.
  absl::StatusOr<std::string> AddController(const Controller& controller, const std::string& name,
                                            const std::string& owner) {
    const Place& place = controller.name.place;
    Located inputs{.kind = Located::kMap, .place = place};
    for (const Controller::Input& input : controller.inputs) {
      ASSIGN_OR_RETURN(const std::string source, InputFor(controller, input, owner));
      inputs.At(input.alias) = Word(source, input.alias.place);
    }
    Located settings{.kind = Located::kMap, .place = place};
    Put(settings, "inputs", inputs);
    if (!controller.pipeline.is_null()) Put(settings, "ops", controller.pipeline);
    const size_t first = spec_.views.size();
    RETURN_IF_ERROR(AddView(name, owner, settings, functions_).status());
    if (owner != controller.name.text && !taken_.contains(controller.name.text))
      spec_.outputs[controller.name.text] = owner;
    if (!controller.period) return name;

    const std::string timer = controller.name.text + "::timer";
    Put(timers_, timer, *controller.period);
    AddTable(timer, place, true);
    for (ViewSpec& view : std::span(spec_.views).subspan(first)) {
      ASSIGN_OR_RETURN(view.plan, RefreshedBy(timer, *view.plan));
    }
    return name;
  }

  absl::StatusOr<std::string> PartFor(const Controller& controller, const std::string& owner) {
    const std::string name = controller.name.text + "::output";
    return Has(name) ? name : AddController(controller, name, owner);
  }

  absl::StatusOr<std::string> AddUnion(const Writers& updaters, const std::string& name,
                                       const std::string& owner) {
    if (updaters.size() == 1) return AddController(*updaters[0], name, owner);
    std::vector<Value> parts;
    for (const Controller* updater : updaters) {
      ASSIGN_OR_RETURN(const std::string part, PartFor(*updater, owner));
      parts.push_back(Value::Text(part));
    }
    return AddView(
        name, owner,
        ViewOf(Value::List(parts), Value::Text("@union"), updaters[0]->written_target.place));
  }

  // With the patches that this reader sees; with all if there is no reader.
  absl::StatusOr<std::string> ViewFor(const Controller* reader, const Collection& view,
                                      const Place& place) {
    const std::string whole = NameOfView(view);
    const Writers updaters = WritersOf(view, false);
    const Writers patchers = WritersOf(view, true);
    std::string name = patchers.empty() ? whole : whole + "::base";
    if (!Has(name) && updaters.empty()) AddTable(name, place, false, view.kind);
    if (!Has(name)) RETURN_IF_ERROR(AddUnion(updaters, name, whole).status());
    size_t seen = 0;
    for (const Controller* patcher : patchers) {
      if (reader != nullptr && !wiring_.Sees(*reader, *patcher)) continue;
      const std::string before = std::exchange(
          name, ++seen == patchers.size() ? whole : Cat(name, "::", patcher->name.text));
      ASSIGN_OR_RETURN(const std::string patch, PartFor(*patcher, whole));
      if (Has(name)) continue;
      RETURN_IF_ERROR(
          AddView(name, whole,
                  PatchView(before, patch, R"("$.right")", patcher->written_target.place))
              .status());
    }
    return name;
  }

  void AddSink(const Writers& writers, const std::string& name, const std::string& input) {
    const Located& target = writers[0]->written_target;
    Located config{.kind = Located::kMap, .place = target.place};
    Put(config, "resources", ResourceOf(writers[0]->target, target));
    CopySettings(target, {"type"}, config);
    for (const Controller* writer : writers) {
      const Located* other = config.Find("resync");
      if (writer->period &&
          (other == nullptr || *ParsePeriod(*writer->period) < *ParsePeriod(*other)))
        Put(config, "resync", *writer->period);
    }
    AddStage(name + "::target", config, {Word(input, target.place)});
  }

  // They share one sink, or one's delete would remove an object that another still wants.
  absl::Status AddUpdaterSink(const Writers& updaters) {
    const std::string name = Claim(updaters[0]->name.text);
    RETURN_IF_ERROR(AddUnion(updaters, name, name).status());
    AddSink(updaters, name, name);
    return absl::OkStatus();
  }

  // An object that is deleted and made again within a step needs its patch again, though the patch
  // is the same. So where the controller reads its target, the sink gets the uid too.
  absl::Status AddPatcherSink(const Controller& patcher) {
    const std::string name = Claim(patcher.name.text);
    ASSIGN_OR_RETURN(std::string input, AddController(patcher, name, name));
    const auto own =
        std::ranges::find(patcher.inputs, patcher.target, &Controller::Input::collection);
    if (own != patcher.inputs.end() && !own->is_one_shot) {
      input += kWithUid;
      const Located view = PatchView(name, TableFor(*own), kUidPatch, patcher.written_target.place);
      RETURN_IF_ERROR(AddView(input, input, view).status());
    }
    AddSink({&patcher}, name, input);
    return absl::OkStatus();
  }

  Spec& spec_;
  const std::vector<Controller>& controllers_;
  const Wiring& wiring_;
  const expr::FunctionTable& functions_;

  Located resources_;
  Located timers_;
  std::set<std::string> taken_;
  NameIndex defined_;  // Tables and views.
  std::map<Collection, std::string> view_names_;
  std::map<Value, std::string, ValueLess> tables_;  // By resource.
};

}  // namespace

bool IsOperatorFile(const Located& root) {
  return root.Find("controllers") != nullptr || root.Find("kind") != nullptr;
}

absl::StatusOr<Spec> LowerOperator(const Located& root, const expr::FunctionTable& functions) {
  Spec spec;
  ASSIGN_OR_RETURN(const std::vector<Controller> controllers,
                   ParseControllers(root, spec.warnings));
  ASSIGN_OR_RETURN(const Wiring wiring, Wiring::Of(controllers));
  RETURN_IF_ERROR(OperatorLowering(spec, controllers, wiring, functions, root.place).Lower());
  // A name that a table took later is no longer free to stand for a view.
  for (const TableSpec& table : spec.tables) spec.outputs.erase(table.name);
  return spec;
}

bool IsLiveOperator(const Spec& spec) {
  return std::ranges::count(spec.stages, kClusterStage, &StageSpec::name) != 0;
}

std::optional<Located> TakeOffline(Spec& spec, bool keeps_sinks) {
  const auto cluster = std::ranges::find(spec.stages, kClusterStage, &StageSpec::name);
  if (cluster == spec.stages.end()) return std::nullopt;
  const Located resources = *cluster->config.Find("resources");
  spec.stages.erase(cluster);
  if (!keeps_sinks) spec.stages.clear();
  for (TableSpec& table : spec.tables) table.inputs.clear();
  std::erase_if(spec.views, [](const ViewSpec& view) {
    return view.part_of.empty() && view.name.ends_with(kWithUid);
  });
  for (StageSpec& sink : spec.stages) {
    Located& input = sink.inputs[0];
    input = Word(input.text.substr(0, input.text.find("::")), input.place);
  }
  return resources;
}

}  // namespace freshet::kubernetes
