#include "cluster/endpoint.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>

#include "cluster/refusals.h"
#include "connectors/file/bytes.h"
#include "connectors/kafka/keys.h"
#include "expr/json/writer.h"
#include "pipeline/text_list.h"

namespace freshet::cluster {
namespace {

using Texts = std::vector<std::string>;

// The default comes first. wal2json is missing since an update of a key takes its unchanged fields
// from a row that lies in another shard.
Texts FormatsOf(const Endpoint& end) {
  if (end.is_source() && end.is_kafka())
    return {"json", "changes", "debezium", "maxwell", "canal", "k8s"};
  if (end.is_source()) return {"changes", "json", "csv", "debezium", "maxwell", "canal", "k8s"};
  return end.is_kafka() ? Texts{"json", "changes", "debezium"} : Texts{"changes", "debezium"};
}

Texts SettingsOf(const Endpoint& end) {
  Texts known = end.is_source() ? Format::SettingsOf(end.format.name) : Texts();
  known.emplace_back("format");
  if (end.is_source()) known.emplace_back("max-size");
  if (end.stage.module == "file") known.emplace_back("path");
  if (end.is_kafka()) known.insert(known.end(), {"brokers", "topic"});
  if (end.is_kafka() && end.is_source()) {
    known.insert(known.end(), {"follow", "group", "tombstones"});
    if (end.format.name == "json") known.emplace_back("key-field");
  }
  return known;
}

// Setting one of these to false asks for what a cluster does anyway.
bool IsSwitchedOff(const Settings& settings, const std::string& name) {
  bool is_on = true;
  const bool is_switch = name == "follow" || name == "snapshot" || name == "marks";
  return is_switch && settings.Read(name, is_on).ok() && !is_on;
}

absl::Status CheckSettings(const Endpoint& end, const Settings& settings) {
  const std::string stage = Cat(" of stage ", Quote(end.stage.name));
  if (const Texts all = Format::Names(); std::ranges::count(all, end.format.name) == 0)
    return Invalid(end.stage.place.ToString(), ": ", UnknownName("format", end.format.name, all));
  if (const Texts formats = FormatsOf(end); std::ranges::count(formats, end.format.name) == 0) {
    return CannotBeDistributed(end.stage.place, Cat("the format ", end.format.name, stage),
                               Cat("these can: ", absl::StrJoin(formats, ", ")));
  }
  const Texts known = SettingsOf(end);
  for (const Located& key : end.stage.config.keys) {
    if (std::ranges::count(known, key.text) != 0 || IsSwitchedOff(settings, key.text)) continue;
    return CannotBeDistributed(
        key.place, Cat("the setting ", key.text, stage),
        key.text == "client" ? "give the Java client's properties as -Dfreshet.kafka.NAME=VALUE"
                             : Cat("these can: ", absl::StrJoin(known, ", ")));
  }
  return absl::OkStatus();
}

absl::Status ReadPlaces(const Settings& settings, Endpoint& end) {
  if (end.stage.module == "stdout") return absl::OkStatus();
  const auto needs = [&](std::string_view what) {
    return Invalid(end.stage.place.ToString(), ": stage ", Quote(end.stage.name), " needs ", what,
                   " in its config");
  };
  const char* setting = end.is_kafka() ? "topic" : "path";
  RETURN_IF_ERROR(settings.Read(setting, end.places));
  RETURN_IF_ERROR(settings.Read("brokers", end.brokers));
  if (end.places.empty() || (!end.is_source() && end.places.size() > 1))
    return needs(Cat(end.is_source() ? "a " : "one ", setting));
  if (end.is_kafka()) return end.brokers.empty() ? needs("brokers") : absl::OkStatus();
  for (std::string& path : end.places) {
    if (path.find("://") == path.npos)
      path = std::filesystem::absolute(std::filesystem::path(end.stage.folder) / path);
  }
  return absl::OkStatus();
}

absl::Status ReadSourceSettings(const Settings& settings, Endpoint& end) {
  std::string tombstones;
  RETURN_IF_ERROR(settings.ReadChoice("tombstones", {"delete", "skip"}, tombstones));
  end.skips_tombstones = tombstones == "skip";
  end.format.max_size.setting = "the stage's max-size";
  RETURN_IF_ERROR(settings.ReadSize("max-size", end.format.max_size.bytes));
  RETURN_IF_ERROR(settings.Read("group", end.group));
  RETURN_IF_ERROR(settings.Read("key-field", end.key_field));
  RETURN_IF_ERROR(settings.Read("follow", end.follows));
  return end.format.Read(settings);
}

// Settings are read from their text, and a scalar's value may be spelled in another way.
Value AsWritten(const Located& setting) {
  if (setting.kind == Located::kScalar)
    return setting.is_null() ? kNull : Value::Text(setting.text);
  std::vector<Value> items;
  std::ranges::transform(setting.items, std::back_inserter(items), AsWritten);
  return Value::List(items);
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::Of(const StageSpec& stage) {
  Endpoint end{stage};
  if (stage.module != "file" && !end.is_kafka() && (stage.module != "stdout" || end.is_source())) {
    return CannotBeDistributed(stage.place,
                               Cat("stage ", Quote(stage.name), " (", stage.module, ")"),
                               "the modules that can are file, kafka and stdout");
  }
  ASSIGN_OR_RETURN(const Settings settings, Settings::Of(stage));
  RETURN_IF_ERROR(ReadPlaces(settings, end));
  const size_t of_csv = end.is_kafka() ? 0 : std::ranges::count_if(end.places, IsCsvName);
  if (of_csv > 0 && of_csv < end.places.size() && settings.Find("format") == nullptr)
    return settings.Find("path")->Refuse("only some of these are CSV; give each kind a stage");
  end.format.name = of_csv > 0 ? "csv" : FormatsOf(end).front();
  RETURN_IF_ERROR(settings.Read("format", end.format.name));
  RETURN_IF_ERROR(CheckSettings(end, settings));
  if (end.is_source()) RETURN_IF_ERROR(ReadSourceSettings(settings, end));
  for (const Located& key : stage.config.keys) {
    if (const Located* filled = settings.Find(key.text)) end.stage.config.At(key) = *filled;
  }
  return end;
}

Module Endpoint::ToModule() const {
  if (is_source()) {
    Module module = is_kafka() ? kafka::DecodingWithKeys(format, key_field) : format.Decoding();
    module.source = [](const Targets& /*all*/) { return std::unique_ptr<Source>(); };
    return module;
  }
  const auto check = [stage = stage, takes_one = format.name == "json"](const SinkInputs& inputs) {
    for (size_t i = 0; i < inputs.carries.size(); ++i) {
      const Located& input = stage.inputs[i];
      if (inputs.carries[i] != Carries::kDeltas || input.text == kStatsChannel) {
        return CannotBeDistributed(input.place, Cat("a sink that reads ", Quote(input.text)),
                                   "let it read tables, views or _errors");
      }
      if (takes_one && !IsChannel(input.text) && stage.inputs.size() > 1)
        return input.Refuse("in the format json a message does not name its view; give ",
                            Quote(input.text), " a sink of its own, or use the format changes");
    }
    return absl::OkStatus();
  };
  return {.sink = [](const SinkInputs& /*inputs*/,
                     dbsp::Workers& /*workers*/) { return std::unique_ptr<Sink>(); },
          .check_inputs = check};
}

Value Endpoint::ToValue() const {
  Value config = MakeObject({});
  for (size_t i = 0; i < stage.config.keys.size(); ++i)
    config.Set(Value::Text(stage.config.keys[i].text), AsWritten(stage.config.items[i]));
  Texts inputs;
  std::ranges::transform(stage.inputs, std::back_inserter(inputs), &Located::text);
  return MakeObject({{"name", Value::Text(stage.name)},
                     {"module", Value::Text(stage.module)},
                     {"config", config},
                     {"inputs", TextList(inputs)},
                     {"undivided", Value::Bool(stage.undivided)},
                     {"places", TextList(places)},
                     {"brokers", TextList(brokers)},
                     {"group", Value::Text(group)},
                     {"follows", Value::Bool(follows)},
                     {"guesses", Value::Bool(format.name == "csv" && !format.csv.all_text)}});
}

StageSpec Endpoint::StageFrom(const Value& described) {
  const Place place{"the job"};
  return {.name = std::string(FieldOf(described, "name").as_text()),
          .module = std::string(FieldOf(described, "module").as_text()),
          .config = Located::From(FieldOf(described, "config"), place),
          .inputs = Located::From(FieldOf(described, "inputs"), place).items,
          .place = place,
          .is_argument = true,
          .undivided = FieldOf(described, "undivided").as_bool()};
}

}  // namespace freshet::cluster
