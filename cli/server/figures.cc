#include "cli/server/figures.h"

#include <algorithm>

#include "cli/server/service.h"
#include "dbsp/value/shape.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "expr/sql_type.h"
#include "pipeline/durable/tables.h"
#include "pipeline/names.h"
#include "pipeline/runtime/dispatcher.h"
#include "pipeline/spec/secrets.h"
#include "pipeline/spec/yaml.h"
#include "pipeline/text_list.h"

namespace freshet::cli::server {
namespace {

Value SecondsOf(std::chrono::nanoseconds time) {
  return Value::Of(Decimal{std::chrono::duration_cast<std::chrono::microseconds>(time).count(), 6});
}

std::string DefinitionOf(const Entry* entry) {
  if (entry == nullptr) return "";
  if (const Located* query = entry->settings.Find("sql")) return query->text;
  return entry->settings.keys.empty() ? entry->statement : ToYaml(entry->settings);
}

Value ColumnsOf(const Heading& heading) {
  std::vector<Value> columns;
  columns.reserve(heading.fields.size());
  for (const Heading::Field& field : heading.fields) {
    columns.push_back(
        MakeObject({{"name", Value::Text(field.name)}, {"type", Value::Text(NameOf(field.type))}}));
  }
  return Value::List(columns);
}

class StageDescriber {
 public:
  StageDescriber(Service& service, Floor& floor, const Value& operators)
      : service_(service), floor_(floor), spec_(floor.engine().spec()) {
    for (const Value& op : operators.items()) {
      const std::string owner(FieldOf(op, "stage").as_text());
      const int64_t entries = FieldOf(op, "state_entries").as_int();
      State& state = states_[OwnerOf(owner)];
      state.rows += entries;
      state.bytes += FieldOf(op, "state_bytes").as_int();
      if (FieldOf(op, "kind").as_text() == "table") state.table_rows = entries;
    }
  }

  Value Describe(const StageSpec& stage) {
    std::string_view role = IsSource(stage) ? "source" : "transform";
    if (IsSink(stage)) role = "sink";
    Value fields = Common(stage.name, stage.module, role, TextsOf(stage.inputs, &Located::text));
    if (!stage.config.keys.empty())
      fields.Set(Value::Text("details"),
                 TextList({{ToJson(WithoutSecrets(stage.config).ToValue())}}));
    const Value own = FiguresOf(stage.name, floor_.network());
    Value lag = MakeObject({});
    for (const auto& [figure, unit] :
         {std::pair("lag", "messages"), {"lag_bytes", "bytes"}, {"lag_seconds", "seconds"}}) {
      if (FieldOf(own, figure).is_number()) lag.Set(Value::Text(unit), FieldOf(own, figure));
    }
    fields.Set(Value::Text("lag"), lag);
    return fields;
  }

  Value Describe(const TableSpec& table) {
    Value fields = Common(table.name, "table", "table", TextsOf(table.inputs, &Located::text));
    AddContent(table.name, table.key, states_[table.name].table_rows, fields);
    return fields;
  }

  Value Describe(const ViewSpec& view) {
    std::vector<std::string> inputs;
    for (const ViewSpec& part : spec_.views) {
      if (part.owner() != view.name) continue;
      for (const std::string& input : plan::NamesScanned(*part.plan)) {
        if (OwnerOf(input) != view.name && std::ranges::count(inputs, input) == 0)
          inputs.push_back(input);
      }
    }
    const live::Board::Figures figures = service_.board.FiguresOf(view.name);
    Value fields = Common(view.name, "view", "view", inputs);
    AddContent(view.name, view.key, figures.rows, fields);
    fields.Set(Value::Text("subscribers"), Value::Int(figures.subscribers));
    fields.Set(Value::Text("lag"), MakeObject({{"steps", Value::Int(figures.lag)}}));
    return fields;
  }

 private:
  struct State {
    int64_t rows = 0;
    int64_t bytes = 0;
    int64_t table_rows = 0;
  };

  std::string OwnerOf(const std::string& name) const {
    const ViewSpec* view = spec_.FindView(name);
    return view == nullptr ? name : view->owner();
  }

  Value Common(const std::string& name, std::string_view module, std::string_view role,
               std::span<const std::string> inputs) {
    const Tally tally = TallyOf(name, floor_.network(), floor_.engine());
    return MakeObject(
        {{"name", Value::Text(name)},
         {"module", Value::Text(module)},
         {"role", Value::Text(role)},
         {"inputs", TextList(inputs)},
         {"details", Value::List({})},
         {"in", Value::Int(tally.in)},
         {"out", Value::Int(tally.out)},
         {"errors", Value::Int(tally.errors + service_.rejections.CountOfRequests(name))},
         {"seconds", SecondsOf(tally.time)},
         {"state_rows", Value::Int(states_[name].rows)},
         {"state_bytes", Value::Int(states_[name].bytes)},
         {"lag", MakeObject({})}});
  }

  void AddContent(const std::string& name, const std::vector<expr::Path>& key, int64_t rows,
                  Value& fields) const {
    fields.Set(Value::Text("key"), durable::KeyOf({.key = key}));
    fields.Set(Value::Text("columns"), ColumnsOf(spec_.HeadingOf(name)));
    fields.Set(Value::Text("rows"), Value::Int(rows));
    fields.Set(Value::Text("definition"), Value::Text(DefinitionOf(spec_.FindEntry(name))));
  }

  Service& service_;
  Floor& floor_;
  const Spec& spec_;
  std::map<std::string, State> states_;  // By table or view.
};

}  // namespace

Value Figures::Gather(Service& service, Floor& floor) {
  constexpr int kRestPerWalk = 49;
  const Engine& engine = floor.engine();
  if (const Clock::time_point start = Clock::now(); start >= next_walk_) {
    const Value plan = ParseJson(engine.Explain(PlanFormat::kJson, true)).value_or(kNull);
    operators_ = plan.is_null() ? Value::List({}) : FieldOf(plan, "operators");
    last_walk_ = start;
    next_walk_ = Clock::now() + kRestPerWalk * (Clock::now() - start);
  }
  StageDescriber describer(service, floor, operators_);
  std::vector<Value> stages;
  for (const StageSpec& stage : engine.spec().stages) stages.push_back(describer.Describe(stage));
  for (const TableSpec& table : engine.spec().tables) stages.push_back(describer.Describe(table));
  for (const ViewSpec& view : engine.spec().views) {
    if (view.part_of.empty() && !IsInternalName(view.name))
      stages.push_back(describer.Describe(view));
  }
  ObjectBuilder composites;
  for (const auto& [name, output] : engine.spec().outputs)
    composites.Set(Value::Text(name), Value::Text(output));
  return MakeObject({{"step", Value::Int(engine.steps())},
                     {"seconds", SecondsOf(Clock::now() - started_)},
                     {"durable", Value::Bool(engine.options().durable)},
                     {"held_errors", Value::Int(engine.held_error_count())},
                     {"composites", composites.Finish()},
                     {"stages", Value::List(stages)},
                     {"operators", operators_},
                     {"operators_seconds", SecondsOf(last_walk_ - started_)}});
}

absl::StatusOr<Value> Figures::Graph(Service& service) {
  const auto gather = [&](Floor& floor) {
    RETURN_IF_ERROR(floor.Settle());
    const Value graph = Gather(service, floor);
    const std::scoped_lock lock(mutex_);
    last_graph_ = graph;
    return absl::OkStatus();
  };
  absl::Status gathered = service.desk.Ask(gather, std::chrono::seconds(3));
  const std::scoped_lock lock(mutex_);
  if (last_graph_.is_null()) return gathered;
  return last_graph_;
}

absl::StatusOr<Reply> GetGraph(Service& service, const Request& request) {
  ASSIGN_OR_RETURN(Value graph, service.figures.Graph(service));
  graph.Set(Value::Text("can_write"), Value::Bool(request.may_write));
  return Reply::Json(graph);
}

}  // namespace freshet::cli::server
