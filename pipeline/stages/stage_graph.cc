#include "pipeline/stages/stage_graph.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <set>

#include "expr/json/writer.h"
#include "pipeline/spec/operator/operator_file.h"
#include "pipeline/spec/secrets.h"
#include "pipeline/text_list.h"

namespace freshet {
namespace {

std::string_view WordFor(Carries carries) {
  switch (carries) {
    case Carries::kBytes:
      return "chunks of bytes";
    case Carries::kLines:
      return "lines";
    case Carries::kDocuments:
    case Carries::kRows:
      return "documents";
    case Carries::kChanges:
    case Carries::kRowChanges:
      return "changes";
    case Carries::kDeltas:
      return "deltas";
    default:
      return "nothing";
  }
}

bool FeedsTables(Carries carries) {
  return carries >= Carries::kDocuments && carries <= Carries::kRowChanges;
}

absl::Status Mismatch(const std::string& reader, Carries takes, const Located& input,
                      Carries gives) {
  if (WordFor(takes) == WordFor(gives)) {
    return input.Refuse(
        reader, " cannot mix ", WordFor(takes), " as they were read with ones that ",
        "were converted or transformed; give ", Quote(input.text), " a stage of its own");
  }
  std::string_view hint;
  if (gives == Carries::kBytes && takes == Carries::kLines)
    hint = "; add a parse-lines stage between them";
  if (gives == Carries::kBytes && FeedsTables(takes))
    hint = "; add parse-lines and parse-json stages between them, or give the source a format";
  if (gives == Carries::kLines && FeedsTables(takes))
    hint = "; add a parse-json stage between them";
  if (FeedsTables(gives)) hint = "; they are parsed already";
  if (gives == Carries::kNothing) hint = "; it is a sink";
  return input.Refuse(reader, " takes ", WordFor(takes), ", but ", Quote(input.text), " gives ",
                      WordFor(gives), hint);
}

// A sink reads a table through a view that copies it.
absl::Status AddViewsOfTables(const std::map<std::string, std::string>& read, Spec& spec) {
  std::vector<std::pair<std::string, Located>> copies;
  std::map<std::string, std::vector<expr::Path>> keys;
  for (const TableSpec& table : spec.tables) {
    const std::string view = ViewOfTable(table.name);
    if (!read.contains(view)) continue;
    copies.emplace_back(view, Located::From(MakeObject({{"inputs", Value::Text(table.name)}}), {}));
    keys[view] = table.key;
  }
  if (copies.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(spec, spec.WithViews(copies));
  for (ViewSpec& view : std::span(spec.views).last(copies.size())) view.key = keys.at(view.name);
  return absl::OkStatus();
}

std::string WarningOfNoInputs(const Spec& spec, const TableSpec& table) {
  const Entry* entry = spec.FindEntry(table.name);
  const std::string place = entry == nullptr ? "" : entry->name.place.ToString() + ": ";
  if (!kubernetes::IsLiveOperator(spec)) {
    return Cat(place, "table ", Quote(table.name),
               " has no inputs, so none of the spec's sources feeds it");
  }
  return Cat(place, Quote(table.name_in_changes()),
             " is a view that no controller updates, so it stays empty; a kind in the cluster "
             "needs its apiGroup, which for the core group is `apiGroup: \"\"`");
}

}  // namespace

class StageGraph::Checker {
 public:
  Checker(const Spec& spec, StageGraph& graph)
      : spec_(spec), graph_(graph), nodes_(graph.nodes_), names_(spec.RelationNames()) {
    names_.Add(kErrorsChannel);
    names_.Add(kStatsChannel);
    for (const StageSpec& stage : spec.stages) {
      nodes_.push_back({stage});
      names_.Add(stage.name);
    }
    for (Node& node : nodes_) {
      stages_.emplace(node.spec.name, &node);
      for (const Located& input : node.spec.inputs) readers_[input.text].stages.push_back(&node);
    }
    for (const TableSpec& table : spec.tables) {
      for (const Located& input : table.inputs) readers_[input.text].has_table = true;
    }
  }

  absl::Status Check(const ModuleMaker& make) {
    // Sources come last, since what they give may depend on their readers.
    for (const bool sources : {false, true}) {
      for (Node& node : nodes_) {
        if (node.spec.inputs.empty() != sources) continue;
        absl::StatusOr<Module> module = make(node.spec, WantedOf(node.spec.name));
        if (!module.ok())
          return node.spec.is_argument ? module.status() : SpecError(module.status());
        node.module = *std::move(module);
      }
    }
    return SpecError(LinkAll());
  }

 private:
  struct Readers {
    std::vector<const Node*> stages;
    bool has_table = false;
  };

  absl::Status LinkAll() {
    for (const Node& node : nodes_) RETURN_IF_ERROR(CheckNames(node.spec.name, node.spec.inputs));
    for (const TableSpec& table : spec_.tables)
      RETURN_IF_ERROR(CheckNames(table.name, table.inputs));
    for (const Node& node : nodes_) RETURN_IF_ERROR(RefuseCycle(node));
    for (Node& node : nodes_) RETURN_IF_ERROR(FitToInput(node));
    for (size_t i = 0; i < nodes_.size(); ++i) RETURN_IF_ERROR(LinkStage(i));
    const bool has_own_source = std::ranges::any_of(
        nodes_, [](const Node& node) { return node.module.source && !node.spec.is_argument; });
    for (uint32_t i = 0; i < spec_.tables.size(); ++i)
      RETURN_IF_ERROR(LinkTable(i, has_own_source));
    for (Node& node : nodes_) {
      node.is_fused = graph_.options_.fuse && IsInChain(node);
      if (!node.module.sink && !node.module.needs_no_reader && !node.spec.is_argument &&
          !readers_.contains(node.spec.name)) {
        const bool may_be_sink = node.module.source && node.spec.module != "stdin";
        graph_.warnings_.push_back(
            Cat(node.spec.place.ToString(), ": nothing reads stage ", Quote(node.spec.name),
                "; list it among the inputs of a table or a stage",
                may_be_sink ? ", or if it is to write, give it `inputs`" : ""));
      }
    }
    return absl::OkStatus();
  }

  Node* Find(const std::string& name) {
    const auto stage = stages_.find(name);
    return stage == stages_.end() ? nullptr : stage->second;
  }

  // A stage that fits itself to its input passes on the wishes of its readers, and is asked only
  // once, however many ways lead to it.
  Carries WantedOf(const std::string& name) const {
    std::set<std::string> passed;
    return WantedOf(name, passed);
  }
  Carries WantedOf(const std::string& name, std::set<std::string>& passed) const {
    const auto readers = readers_.find(name);
    if (readers == readers_.end()) return Carries::kNothing;
    bool of_tables = readers->second.has_table;
    for (const Node* node : readers->second.stages) {
      if (node->module.takes != Carries::kNothing) return Carries::kBytes;
      if (node->module.for_input && passed.insert(node->spec.name).second)
        of_tables |= WantedOf(node->spec.name, passed) == Carries::kChanges;
    }
    return of_tables ? Carries::kChanges : Carries::kNothing;
  }

  absl::Status FitToInput(Node& node) {
    if (!node.module.for_input) return absl::OkStatus();
    const Located& input = node.spec.inputs[0];
    Node* before = Find(input.text);
    if (before != nullptr) RETURN_IF_ERROR(FitToInput(*before));
    const Carries wanted = WantedOf(node.spec.name);
    const auto fit = std::move(node.module.for_input);
    ASSIGN_OR_RETURN(
        node.module,
        input.Blame(
            fit(before == nullptr ? Module{.gives = Carries::kDeltas} : before->module, wanted)));
    return absl::OkStatus();
  }

  // No cycle passes a table, since only sinks read deltas.
  absl::Status RefuseCycle(const Node& node) {
    if (acyclic_.contains(node.spec.name)) return absl::OkStatus();
    if (const auto again = std::ranges::find(trail_, node.spec.name); again != trail_.end()) {
      return Invalid(node.spec.place.ToString(),
                     ": the stages form a cycle: ", absl::StrJoin(again, trail_.end(), " reads "),
                     " reads ", node.spec.name);
    }
    trail_.push_back(node.spec.name);
    for (const Located& input : node.spec.inputs) {
      if (const Node* before = Find(input.text)) RETURN_IF_ERROR(RefuseCycle(*before));
    }
    trail_.pop_back();
    acyclic_.insert(node.spec.name);
    return absl::OkStatus();
  }

  absl::Status CheckNames(const std::string& reader, std::span<const Located> inputs) {
    std::set<std::string> seen;
    for (const Located& input : inputs) {
      if (!names_.contains(input.text)) {
        std::vector<std::string> others = names_.all();
        std::erase(others, reader);
        return input.Refuse(UnknownName("input", input.text, others));
      }
      if (!seen.insert(input.text).second)
        return input.Refuse("the input ", Quote(input.text), " stands twice");
    }
    return absl::OkStatus();
  }

  Carries GivenBy(const Located& input) {
    const Node* stage = Find(input.text);
    return stage == nullptr ? Carries::kDeltas : stage->module.gives;
  }

  absl::Status LinkStage(size_t index) {
    Node& node = nodes_[index];
    const std::string reader = Cat("stage ", Quote(node.spec.name), " (", node.spec.module, ")");
    for (const Located& input : node.spec.inputs) {
      const Carries gives = GivenBy(input);
      if (const Node* source = Find(input.text); source != nullptr && source->module.describe) {
        return input.Refuse("stage ", Quote(input.text),
                            " feeds only tables; read one of those, or a view, which may use "
                            "@transform");
      }
      const Carries takes = node.module.sink ? Carries::kDeltas : node.module.takes;
      if (node.module.sink ? gives == Carries::kNothing : gives != takes)
        return Mismatch(reader, takes, input, gives);
      if (node.module.sink && gives == Carries::kRowChanges)
        return input.Refuse("the changes of ", Quote(input.text),
                            " are transformed for its tables; let the sink read those");
      node.sink_inputs.carries.push_back(gives);
      if (gives != Carries::kDeltas && graph_.Runs(node))
        Find(input.text)->readers.push_back(index);
    }
    if (!node.module.check_inputs) return absl::OkStatus();
    if (node.sink_inputs.carries == std::vector{Carries::kDeltas} &&
        !IsChannel(node.spec.inputs[0].text)) {
      const Heading heading = spec_.HeadingOf(node.spec.inputs[0].text);
      if (!heading.open) node.sink_inputs.columns = TextsOf(heading.fields, &Heading::Field::name);
    }
    if (node.spec.inputs[0].text == kErrorsChannel) node.sink_inputs.columns = Error::FieldNames();
    return node.module.check_inputs(node.sink_inputs);
  }

  absl::Status LinkTable(uint32_t index, bool has_own_source) {
    const TableSpec& table = spec_.tables[index];
    if (table.inputs.empty() && has_own_source)
      graph_.warnings_.push_back(WarningOfNoInputs(spec_, table));
    for (const Located& input : table.inputs) {
      const Carries gives = GivenBy(input);
      if (!FeedsTables(gives))
        return Mismatch(Cat("table ", Quote(table.name)), Carries::kChanges, input, gives);
      Node& stage = *Find(input.text);
      stage.tables.push_back(index);
      if (stage.module.describe && table.from == kEveryTable)
        return input.Refuse("stage ", Quote(input.text), " needs the name of one table as `from`");
      if (!table.key.empty() || table.append_only || !stage.module.key.empty()) continue;
      if (stage.module.prepare && NamesTables(stage.module.gives)) {
        graph_.warnings_.push_back(Cat(
            "table ", Quote(table.name), " has no key, so a delete cannot find a row that stage ",
            Quote(input.text), " has changed; use @transform in a view"));
      } else if (stage.module.has_partial_deletes) {
        graph_.warnings_.push_back(Cat("table ", Quote(table.name),
                                       " has no key, so a delete finds its row only if the event "
                                       "has the whole of it, and a repeated event counts twice"));
      }
    }
    return absl::OkStatus();
  }

  // Work that is done in order cannot wait for a task that it shares a queue with.
  bool IsInChain(const Node& node) {
    if (!node.module.fusible || node.spec.inputs.size() != 1) return false;
    const Node& before = *Find(node.spec.inputs[0].text);
    return before.module.fusible && before.readers.size() == 1 && before.tables.empty() &&
           (before.module.keeps_state || !node.module.keeps_state);
  }

  const Spec& spec_;
  StageGraph& graph_;
  std::vector<Node>& nodes_;
  NameIndex names_;  // All that an input can name.
  std::map<std::string, Node*> stages_;
  std::map<std::string, Readers> readers_;  // By each name that is among some inputs.
  std::set<std::string> acyclic_;
  std::vector<std::string> trail_;  // Of RefuseCycle(): each stage reads the next.
};

absl::StatusOr<StageGraph> StageGraph::Check(const Spec& spec, const ModuleMaker& make,
                                             Options options) {
  StageGraph graph;
  graph.options_ = options;
  RETURN_IF_ERROR(Checker(spec, graph).Check(make));
  return graph;
}

std::vector<StageNote> StageGraph::Notes(const Spec& spec) const {
  std::vector<StageNote> notes;
  for (const Node& node : nodes_) {
    if (node.spec.is_argument) continue;
    StageNote& note = notes.emplace_back(StageNote{node.spec.name, node.spec.module});
    note.inputs = TextsOf(node.spec.inputs, &Located::text);
    for (const uint32_t table : node.tables) note.tables.push_back(spec.tables[table].name);
    if (!node.spec.config.keys.empty())
      note.details.push_back(ToJson(WithoutSecrets(node.spec.config).ToValue()));
    if (node.is_fused) note.details.push_back(Cat("fused with ", node.spec.inputs[0].text));
  }
  return notes;
}

Outlet StageGraph::OutletOf(const Node& sink, const Spec& spec) {
  Outlet outlet{.stage = sink.spec.name};
  outlet.views.emplace();
  for (size_t i = 0; i < sink.spec.inputs.size(); ++i) {
    const std::string& name = sink.spec.inputs[i].text;
    outlet.reads_errors |= name == kErrorsChannel;
    outlet.reads_stats |= name == kStatsChannel;
    if (sink.sink_inputs.carries[i] != Carries::kDeltas || IsChannel(name)) continue;
    outlet.views->emplace(spec.FindTable(name) != nullptr ? ViewOfTable(name) : name, name);
  }
  return outlet;
}

absl::Status StageGraph::AskSources(Spec& spec) const {
  for (const Node& node : nodes_) {
    if (!node.module.describe || node.tables.empty()) continue;
    std::vector<TableSpec*> tables;
    tables.reserve(node.tables.size());
    for (const uint32_t index : node.tables) tables.push_back(&spec.tables[index]);
    RETURN_IF_ERROR(node.module.describe(tables));
  }
  return absl::OkStatus();
}

absl::Status StageGraph::Prepare(Spec& spec, EngineOptions& options) const {
  std::map<std::string, std::string> views;
  bool reads_channels = false;
  for (const Node& node : nodes_) {
    if (node.module.has_unchanged) options.complete_changes = false;
    for (const uint32_t index : node.tables) {
      TableSpec& table = spec.tables[index];
      if (table.key.empty() && !table.append_only) table.key = node.module.key;
      // Rows take their key's types from those of earlier inputs, so no view may filter those out.
      if (node.module.gives == Carries::kRows && !table.key.empty() && table.inputs.size() > 1)
        options.complete_changes &= options.keeps_every_row();
    }
    if (!node.module.sink || !Runs(node)) continue;
    Outlet outlet = OutletOf(node, spec);
    views.merge(*outlet.views);
    reads_channels |= outlet.reads_errors || outlet.reads_stats;
    options.timed |= outlet.reads_stats;
  }
  if (options.views.empty() && !reads_channels) options.views = KeysOf(views);
  return AddViewsOfTables(views, spec);
}

}  // namespace freshet
