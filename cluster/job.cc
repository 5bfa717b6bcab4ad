#include "cluster/job.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <filesystem>

#include "cluster/refusals.h"
#include "connectors/arguments.h"
#include "connectors/formats/lenient.h"
#include "connectors/modules.h"
#include "dbsp/value/digest.h"
#include "expr/json/writer.h"
#include "pipeline/plugins/registry.h"
#include "pipeline/runtime/descriptor.h"
#include "pipeline/stages/stage_graph.h"
#include "pipeline/text_list.h"

namespace freshet::cluster {
namespace {

constexpr int kWireFormat = 1;  // Raise it when a parcel's bytes or a key's hash change.

Located TextAt(const std::string& text, const Place& place) {
  return Located::From(Value::Text(text), place);
}

// One process reads its INPUTs in turn, and before its other sources. Here only one stage's files
// have an order.
absl::Status CheckOrderOfInputs(const Spec& spec) {
  for (const TableSpec& table : spec.tables) {
    if (table.append_only || table.inputs.size() < 2) continue;
    if (const Located& last = table.inputs.back(); last.text.starts_with("_input")) {
      return CannotBeDistributed(
          last.place, Cat("the order of two sources of table ", Quote(table.name)),
          "give all its changes in one format, or write TABLE=FILE for each other table's file");
    }
  }
  return absl::OkStatus();
}

// Inputs that follow each other and feed the same tables are one stage, and so are read in order.
absl::Status AddInputs(const Request& request, Spec& spec) {
  std::optional<NamedInput> last;
  size_t stages = 0;
  for (const std::string& written : request.inputs) {
    const NamedInput input(written);
    const std::string format = input.FormatUnder(request.format);
    if (!last || last->table != input.table || last->FormatUnder(request.format) != format) {
      StageSpec stage = ArgumentStage("", "file", written);
      Configure(stage, "format", Value::Text(format));
      Configure(stage, "path", Value::List({}));
      RETURN_IF_ERROR(input.AddTo(spec, std::move(stage), format));
      ++stages;
    }
    Located& paths = spec.stages[stages - 1].config.At(TextAt("path", {written}));
    paths.items.push_back(TextAt(input.path, {written}));
    last = input;
  }
  return CheckOrderOfInputs(spec);
}

// It stands in place of the spec's sinks.
absl::Status AddOutput(const Request& request, Spec& spec) {
  if (request.views.empty() && request.out.empty() && std::ranges::any_of(spec.stages, IsSink))
    return absl::OkStatus();
  std::erase_if(spec.stages, IsSink);
  StageSpec stage = ArgumentStage("_output", request.out.empty() ? "stdout" : "file", "--view");
  const Place place = stage.place;
  Configure(stage, "format", Value::Text("changes"));
  if (!request.out.empty()) Configure(stage, "path", Value::Text(request.out));
  for (const std::string& name : request.views.empty() ? spec.ViewNames() : request.views)
    stage.inputs.push_back(
        TextAt(spec.outputs.contains(name) ? spec.outputs.at(name) : name, place));
  if (stage.inputs.empty()) return Invalid(request.spec, ": there is no view and no sink");
  spec.stages.push_back(std::move(stage));
  return absl::OkStatus();
}

std::vector<std::string> TextsIn(const Value& list) { return TextsOf(ItemsOf(list), TextOf); }

Value NumbersToValue(const std::set<size_t>& numbers) {
  std::vector<Value> items;
  std::ranges::transform(numbers, std::back_inserter(items),
                         [](size_t number) { return Value::Int(static_cast<int64_t>(number)); });
  return Value::List(items);
}

}  // namespace

Request Request::From(const Value& json) {
  const auto text = [&](std::string_view name) { return std::string(TextOf(FieldOf(json, name))); };
  return {.spec = text("spec"),
          .inputs = TextsIn(FieldOf(json, "inputs")),
          .views = TextsIn(FieldOf(json, "views")),
          .format = text("format"),
          .out = text("out")};
}

absl::StatusOr<std::unique_ptr<Job>> Job::Plan(const Request& request) {
  ASSIGN_OR_RETURN(std::string text, ReadWholeFile(request.spec));
  ASSIGN_OR_RETURN(Spec spec, Spec::Parse(text, request.spec));
  RETURN_IF_ERROR(AddInputs(request, spec));
  RETURN_IF_ERROR(AddOutput(request, spec));
  return Build(std::filesystem::absolute(request.spec), std::move(text), std::move(spec));
}

absl::StatusOr<std::unique_ptr<Job>> Job::FromDescription(const Value& description) {
  if (!FieldOf(description, "digest").is_text()) return Invalid("this is no description of a job");
  std::string file(FieldOf(description, "file").as_text());
  std::string text(FieldOf(description, "text").as_text());
  ASSIGN_OR_RETURN(Spec spec, Spec::Parse(text, file));
  spec.stages.clear();
  for (TableSpec& table : spec.tables) table.inputs.clear();
  for (const Value& source : FieldOf(description, "sources").items()) {
    const StageSpec& stage = spec.stages.emplace_back(Endpoint::StageFrom(source));
    const std::vector<std::string> fed = TextsIn(FieldOf(source, "tables"));
    for (TableSpec& table : spec.tables) {
      if (std::ranges::count(fed, table.name) != 0)
        table.inputs.push_back(TextAt(stage.name, stage.place));
    }
  }
  for (const Value& sink : FieldOf(description, "sinks").items())
    spec.stages.push_back(Endpoint::StageFrom(sink));
  ASSIGN_OR_RETURN(std::unique_ptr<Job> job,
                   Build(std::move(file), std::move(text), std::move(spec)));
  const auto read_pace = [&](std::string_view name, size_t& amount) {
    if (const Value& given = FieldOf(description, name); given.type() == Type::kInt)
      amount = given.as_int();
  };
  read_pace("pass_rows", job->pace_.pass_rows);
  read_pace("send_bytes", job->pace_.send_bytes);
  if (job->Digest() == FieldOf(description, "digest").as_text()) return job;
  return Invalid(job->file_, " has another plan here than where the job was made; every machine ",
                 "needs the same files of templates");
}

absl::StatusOr<std::unique_ptr<Job>> Job::Build(std::string file, std::string text, Spec spec) {
  Stages stages;
  const auto make = [&](const StageSpec& stage, Carries /*wanted*/) -> absl::StatusOr<Module> {
    ASSIGN_OR_RETURN(Endpoint end, Endpoint::Of(stage));
    return (end.is_source() ? stages.sources : stages.sinks)
        .emplace_back(std::move(end))
        .ToModule();
  };
  ASSIGN_OR_RETURN(const StageGraph graph, StageGraph::Check(spec, make, {}));
  EngineOptions options{.readable = false, .plugins = std::make_shared<Plugins>()};
  RETURN_IF_ERROR(graph.Prepare(spec, options));
  if (options.views.empty()) options.views = spec.ViewNames();  // A sink reads _errors.
  if (options.views.empty()) return Invalid(file, ": there is no view");
  RETURN_IF_ERROR(CheckPlans(file, spec, options.views));
  std::ranges::copy(graph.warnings(), std::back_inserter(spec.warnings));
  std::unique_ptr<Job> job(new Job(std::move(file), std::move(text), std::move(spec),
                                   std::move(options), std::move(stages)));
  RETURN_IF_ERROR(CheckOperators(job->assembly_));
  std::erase_if(job->stages_.sources,
                [&](const Endpoint& source) { return job->TargetsOf(source).empty(); });
  return job;
}

Job::Job(std::string file, std::string text, Spec spec, EngineOptions options, Stages stages)
    : file_(std::move(file)),
      text_(std::move(text)),
      stages_(std::move(stages)),
      assembly_(std::move(spec), std::move(options)),
      cut_(assembly_.blueprint, RecalledViews()) {}

std::string Job::ViewFor(const std::string& input) const {
  return assembly_.spec.FindTable(input) != nullptr ? ViewOfTable(input) : input;
}

size_t Job::FragmentOf(const std::string& input) const {
  if (input == kErrorsChannel) return cut_.last();
  return cut_.nodes[cut_.NumberOf(*assembly_.outputs.at(ViewFor(input)))].fragment;
}

// Debezium's updates have the row as it was, which their writer learns again after a restart.
std::set<std::string> Job::RecalledViews() const {
  std::set<std::string> views;
  for (const Endpoint& sink : sinks()) {
    if (sink.format.name != "debezium") continue;
    for (const Located& input : sink.stage.inputs) views.insert(ViewFor(input.text));
  }
  return views;
}

Targets Job::TargetsOf(const Endpoint& source) const {
  Targets targets;
  for (uint32_t i = 0; i < assembly_.intakes.size(); ++i) {
    const TableSpec& table = assembly_.intakes[i].spec();
    if (std::ranges::count(table.inputs, source.stage.name, &Located::text) == 0) continue;
    targets.push_back({source.stage.undivided ? kEveryTable : table.name_in_changes(), i, &table});
  }
  return targets;
}

std::string Job::Explain() const {
  return lower::Explain(assembly_.blueprint, PlanFormat::kText, false, {}) + cut_.Explain();
}

std::string Job::Digest() const {
  return absl::BytesToHexString(DigestOf(Cat(kWireFormat, text_, Explain())));
}

Value Job::Describe() const {
  std::vector<Value> sources;
  for (const Endpoint& source : stages_.sources) {
    std::vector<std::string> tables;
    for (const Target& target : TargetsOf(source)) tables.push_back(target.spec->name);
    sources.emplace_back(source.ToValue()).Set(Value::Text("tables"), TextList(tables));
  }
  std::vector<Value> fragments(cut_.fragments);
  for (size_t fragment = 0; fragment < cut_.fragments; ++fragment)
    fragments[fragment] = MakeObject({{"from", NumbersToValue(cut_.SendersTo(fragment))}});
  std::vector<Value> sinks;
  for (const Endpoint& sink : stages_.sinks) {
    std::set<size_t> from;
    for (const Located& input : sink.stage.inputs) from.insert(FragmentOf(input.text));
    sinks.emplace_back(sink.ToValue()).Set(Value::Text("from"), NumbersToValue(from));
  }
  return MakeObject({{"file", Value::Text(file_)},
                     {"text", Value::Text(text_)},
                     {"digest", Value::Text(Digest())},
                     {"warnings", TextList(warnings())},
                     {"sources", Value::List(sources)},
                     {"fragments", Value::List(fragments)},
                     {"sinks", Value::List(sinks)}});
}

}  // namespace freshet::cluster
