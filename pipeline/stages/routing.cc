// Opens a stage graph: unfolds it into a route for each source.

#include <algorithm>

#include "expr/json/writer.h"
#include "pipeline/runtime/admission.h"
#include "pipeline/stages/stage_graph.h"

namespace freshet {

class StageGraph::Router {
 public:
  Router(const StageGraph& graph, const Engine& engine, Route& route)
      : graph_(graph), engine_(engine), route_(route) {}

  absl::Status Unfold(const Node& source) {
    route_.holds_up_others =
        source.spec.is_argument && source.spec.config.Find("follow") == nullptr;
    route_.hops.push_back({.stage = source.spec.name});
    RETURN_IF_ERROR(Visit(source, {}));
    route_.hops[0].reporter = route_.exits.size() - 1;
    ASSIGN_OR_RETURN(route_.source, source.module.source(TargetsOf(source)));
    return absl::OkStatus();
  }

 private:
  // Where a stage finds its input.
  struct Supply {
    size_t queue = 0;
    size_t batch = 0;
    bool is_shared = false;  // With other readers, so it must be left as it is.
  };

  Targets TargetsOf(const Node& node) const {
    Targets targets;
    for (const uint32_t index : node.tables) {
      const TableSpec& table = engine_.tables()[index].spec();
      targets.push_back(
          {node.spec.undivided ? kEveryTable : table.name_in_changes(), index, &table});
    }
    if (node.module.source && node.readers.empty() && targets.size() == 1 &&
        targets[0].spec->inputs.size() == 1)
      targets[0].offer = engine_.OfferFor(targets[0].table);
    return targets;
  }

  size_t AddHop(const Node& node, const Supply& supply,
                std::function<std::unique_ptr<Transform>()> make) {
    route_.hops.push_back({.stage = node.spec.name,
                           .queue = supply.queue,
                           .from = supply.batch,
                           .batch = supply.is_shared ? ++copies_ : supply.batch,
                           .keeps_state = node.module.keeps_state,
                           .make = std::move(make)});
    return route_.hops.size() - 1;
  }

  absl::Status Visit(const Node& node, Supply supply) {
    if (!node.module.prepare) return Feed(node, supply);
    const size_t hop = AddHop(node, supply, node.module.prepare);
    RETURN_IF_ERROR(Feed(node, {supply.queue, route_.hops[hop].batch}));
    route_.hops[hop].reporter = route_.exits.size() - 1;
    for (Route::Hop& later : std::span(route_.hops).subspan(hop + 1))
      later.counts &= later.stage != node.spec.name;
    return absl::OkStatus();
  }

  absl::Status Feed(const Node& node, Supply supply) {
    constexpr size_t kMostHops = 10'000;
    if (route_.hops.size() + route_.exits.size() > kMostHops) {
      return SpecError(Invalid(node.spec.place.ToString(), ": there are more than ", kMostHops,
                               " ways from one source through the stages"));
    }
    const bool feeds_stages = !node.readers.empty() || node.tables.empty();
    supply.is_shared |= feeds_stages && !node.tables.empty();
    if (feeds_stages) RETURN_IF_ERROR(FeedStages(node, supply));
    if (node.tables.empty()) return absl::OkStatus();
    const size_t hop =
        AddHop(node, supply, [&node, targets = TargetsOf(node), tables = engine_.tables()] {
          return std::make_unique<Admission>(node.module, targets, tables);
        });
    route_.hops[hop].reporter = route_.exits.size();
    route_.exits.push_back({node.spec.name, route_.hops[hop].batch, node.module.gives, true});
    for (const uint32_t table : node.tables) AddReader(engine_.spec().tables[table].name, table);
    return absl::OkStatus();
  }

  // To the last exit.
  void AddReader(const std::string& name, std::optional<uint32_t> table = {}) {
    route_.exits.back().readers.push_back({Route::Reader::NameOf(name, ++ways_[name]), table});
  }

  absl::Status FeedStages(const Node& node, const Supply& supply) {
    std::optional<size_t> hop;
    if (node.module.transform)
      hop = AddHop(node, supply, [&node] { return node.module.transform({}); });
    const size_t batch = hop ? route_.hops[*hop].batch : supply.batch;
    // With no reader there is still an exit, for what the stages report.
    if (node.readers.empty()) {
      route_.exits.push_back({node.spec.name, batch});
      AddReader(node.spec.name);
    }
    for (const size_t index : node.readers) {
      const Node& reader = graph_.nodes_[index];
      if (reader.module.sink) {
        route_.exits.push_back(
            {node.spec.name, batch, node.module.gives, false, OutletNumber(index)});
        AddReader(reader.spec.name);
      } else {
        RETURN_IF_ERROR(Visit(
            reader, {supply.queue + (reader.is_fused ? 0 : 1), batch, node.readers.size() > 1}));
      }
    }
    if (hop && node.tables.empty()) route_.hops[*hop].reporter = route_.exits.size() - 1;
    if (hop) route_.hops[*hop].counts = node.tables.empty();
    return absl::OkStatus();
  }

  size_t OutletNumber(size_t sink) const {
    return std::ranges::count_if(std::span(graph_.nodes_).first(sink), [&](const Node& node) {
      return node.module.sink && graph_.Runs(node);
    });
  }

  const StageGraph& graph_;
  const Engine& engine_;
  Route& route_;
  size_t copies_ = 0;
  std::map<std::string, int> ways_;
};

absl::StatusOr<Network> StageGraph::Open(Engine& engine) const {
  Network network;
  for (const Node& node : nodes_) {
    if (Runs(node)) network.stages.emplace_back(node.spec.name, node.spec.module);
    if (node.module.source)
      RETURN_IF_ERROR(Router(*this, engine, network.routes.emplace_back()).Unfold(node));
  }
  for (const std::string& table : engine.spec().TableNames())
    network.stages.emplace_back(table, "table");
  for (const std::string& view : engine.spec().ViewNames()) {
    if (!IsInternalName(view)) network.stages.emplace_back(view, "view");
  }
  for (const Node& node : nodes_) {
    if (!node.module.sink || !Runs(node)) continue;
    Outlet& outlet = network.outlets.emplace_back(OutletOf(node, engine.spec()));
    SinkInputs inputs = node.sink_inputs;
    inputs.resumes = engine.options().durable;
    if (inputs.carries.size() == 1 && outlet.views->size() == 1)
      inputs.key = engine.spec().FindView(outlet.views->begin()->first)->key;
    ASSIGN_OR_RETURN(outlet.sink, node.module.sink(inputs, engine.workers()));
  }
  return network;
}

}  // namespace freshet
