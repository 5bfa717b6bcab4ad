#include "connectors/kafka/module.h"

#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "connectors/kafka/keys.h"
#include "connectors/kafka/sink.h"
#include "connectors/kafka/source.h"
#include "expr/json/writer.h"
#include "pipeline/spec/secrets.h"

namespace freshet::kafka {
namespace {

// Empty if the user may set it.
std::string_view WhyReserved(const std::string& name) {
  if (name == "bootstrap.servers" || name == "metadata.broker.list")
    return "the stage's setting brokers stands for it";
  if (name == "group.id") return "a source's setting group stands for it";
  if (name == "auto.offset.reset")
    return "a source starts at the oldest message, and passes a gap only with accept-loss";
  const bool is_fixed = Client::FixedProperties(RD_KAFKA_CONSUMER).contains(name) ||
                        Client::FixedProperties(RD_KAFKA_PRODUCER).contains(name);
  return is_fixed ? "Freshet depends on its value" : "";
}

absl::Status ReadClientProperties(const Located& client, Cluster& cluster) {
  if (client.kind != Located::kMap)
    return client.Refuse("client is a map of librdkafka's properties, such as sasl.username");
  const Located shown = WithoutSecrets(client);
  for (size_t i = 0; i < client.keys.size(); ++i) {
    const std::string& name = client.keys[i].text;
    const Located& value = client.items[i];
    if (value.kind != Located::kScalar) return value.Refuse(name, " is one piece of text");
    if (const std::string_view why = WhyReserved(name); !why.empty())
      return client.keys[i].Refuse(name, " cannot be set: ", why);
    cluster.properties[name] = value.text;
    if (shown.items[i].text != value.text) cluster.secrets.push_back(value.text);
    if (const absl::Status known = Client::CheckProperty(name, value.text); !known.ok())
      return client.keys[i].Refuse(cluster.Redacted(MessageOf(known)));
  }
  return absl::OkStatus();
}

absl::StatusOr<Cluster> ReadCluster(const StageSpec& stage, const Settings& settings,
                                    const ModuleDefaults& defaults) {
  std::vector<std::string> brokers;
  RETURN_IF_ERROR(settings.Read("brokers", brokers));
  if (brokers.empty())
    return RefuseStage(stage, "needs brokers in its config, such as localhost:9092");
  Cluster cluster{.stage = stage.name,
                  .brokers = absl::StrJoin(brokers, ","),
                  .notify = defaults.notify,
                  .is_stopping = defaults.is_stopping};
  if (cluster.brokers.find('@') != std::string::npos)
    return settings.Find("brokers")->Refuse(
        "a broker is HOST:PORT; give sasl.username and sasl.password under client");
  if (const Located* client = settings.Find("client"))
    RETURN_IF_ERROR(ReadClientProperties(*client, cluster));
  return cluster;
}

absl::StatusOr<std::vector<std::string>> ReadTopics(const StageSpec& stage,
                                                    const Settings& settings) {
  static const RE2 kTopicName(R"([\w.-]{1,249})");
  std::vector<std::string> topics;
  RETURN_IF_ERROR(settings.Read("topic", topics));
  if (topics.empty()) return RefuseStage(stage, "needs a topic in its config");
  const Located& written = *settings.Find("topic");
  for (const std::string& topic : topics) {
    if (!RE2::FullMatch(topic, kTopicName) || topic == "." || topic == "..")
      return written.Refuse(Quote(topic), " is no topic: a name has letters, digits, . _ and -");
    if (std::ranges::count(topics, topic) > 1)
      return written.Refuse("the topic ", Quote(topic), " stands twice");
  }
  return topics;
}

std::vector<std::string> SettingsOfSource(const std::string& format) {
  std::vector<std::string> known = Format::SettingsOf(format);
  // These are about finding the layout of a file.
  std::erase(known, "header-line");
  std::erase(known, "all-text");
  known.insert(known.end(), {"brokers", "topic", "format", "client", "follow", "snapshot", "group",
                             "accept-loss", "tombstones", "max-size"});
  if (format == "csv") known.emplace_back("columns");
  if (format == "csv" || format == "json") known.emplace_back("key-field");
  return known;
}

// Messages have no header, and no sample that every run would see alike. So a column is text unless
// its table declares it.
absl::StatusOr<std::shared_ptr<const CsvLayout>> ReadCsvLayout(const StageSpec& stage,
                                                               const Settings& settings,
                                                               const CsvOptions& options) {
  std::vector<std::string> names;
  RETURN_IF_ERROR(settings.Read("columns", names));
  if (names.empty())
    return RefuseStage(stage, "needs columns in its config, to name the cells of a row");
  if (std::set(names.begin(), names.end()).size() < names.size())
    return settings.Find("columns")->Refuse("a name stands twice among the columns");
  CsvLayout layout{.delimiter = options.delimiter.value_or(',')};
  layout.header = absl::StrJoin(names, std::string(1, layout.delimiter));
  for (const std::string& name : names) layout.columns.push_back({Value::Text(name)});
  return std::make_shared<const CsvLayout>(std::move(layout));
}

absl::StatusOr<Module> MakeSource(const StageSpec& stage, const ModuleDefaults& defaults) {
  Format format = defaults.format;
  format.name = "json";
  ASSIGN_OR_RETURN(Settings settings, Settings::Of(stage));
  RETURN_IF_ERROR(settings.ReadChoice("format", Format::Names(), format.name));
  ASSIGN_OR_RETURN(settings, Settings::Of(stage, SettingsOfSource(format.name)));
  RETURN_IF_ERROR(format.Read(settings));
  RETURN_IF_ERROR(ReadSizeLimit(stage, settings, format.max_size));

  SourceOptions options{.max_size = format.max_size};
  ASSIGN_OR_RETURN(options.cluster, ReadCluster(stage, settings, defaults));
  ASSIGN_OR_RETURN(options.topics, ReadTopics(stage, settings));
  RETURN_IF_ERROR(settings.Read("group", options.group));
  RETURN_IF_ERROR(settings.Read("follow", options.follow));
  RETURN_IF_ERROR(settings.Read("snapshot", options.has_snapshot));
  options.has_snapshot |= !defaults.stays_live;
  RETURN_IF_ERROR(settings.Read("accept-loss", options.accepts_loss));
  if (format.name == "csv") {
    ASSIGN_OR_RETURN(options.layout, ReadCsvLayout(stage, settings, format.csv));
  }
  std::string tombstones;
  std::string key_field;
  RETURN_IF_ERROR(settings.ReadChoice("tombstones", {"delete", "skip"}, tombstones));
  RETURN_IF_ERROR(settings.Read("key-field", key_field));
  if (format.name == "debezium") options.tombstones = Tombstones::kGiveIfAlone;
  if (tombstones == "skip") options.tombstones = Tombstones::kSkip;
  options.gives_keys = !key_field.empty();

  Module module = DecodingWithKeys(format, key_field);
  module.source = [options](const Targets& /*all*/) { return OpenSource(options); };
  return module;
}

absl::Status CheckSinkInputs(const StageSpec& stage, const std::string& format,
                             const SinkInputs& inputs) {
  for (size_t i = 0; i < inputs.carries.size(); ++i) {
    const Located& input = stage.inputs[i];
    const bool is_deltas = inputs.carries[i] == Carries::kDeltas;
    if (inputs.carries[i] == Carries::kBytes)
      return input.Refuse("a message is a whole record; add a parse-lines stage before the sink");
    if (format == "debezium" && !is_deltas)
      return input.Refuse("the format debezium is for the deltas of tables and views");
    if (format == "json" && is_deltas && !IsChannel(input.text) && inputs.carries.size() > 1)
      return input.Refuse("in the format json a message does not name its view; give ",
                          Quote(input.text), " a sink of its own, or use the format changes");
  }
  return absl::OkStatus();
}

absl::StatusOr<Module> MakeSink(const StageSpec& stage, const ModuleDefaults& defaults) {
  ASSIGN_OR_RETURN(const Settings settings,
                   Settings::Of(stage, {"brokers", "topic", "format", "client", "marks"}));
  SinkOptions options;
  ASSIGN_OR_RETURN(options.cluster, ReadCluster(stage, settings, defaults));
  ASSIGN_OR_RETURN(const std::vector<std::string> topics, ReadTopics(stage, settings));
  if (topics.size() > 1) return settings.Find("topic")->Refuse("a sink writes to one topic");
  options.topic = topics[0];
  Encoding& encoding = options.encoding;
  RETURN_IF_ERROR(settings.ReadChoice("format", {"json", "changes", "debezium"}, encoding.format));
  RETURN_IF_ERROR(settings.Read("marks", encoding.marks));
  if (encoding.marks && encoding.format == "json")
    return settings.Find("marks")->Refuse("marks are for the formats changes and debezium");
  Module module;
  module.sink = [options](const SinkInputs& inputs,
                          dbsp::Workers& /*workers*/) -> absl::StatusOr<std::unique_ptr<Sink>> {
    return NewSink(options, inputs);
  };
  module.check_inputs = [stage, format = encoding.format](const SinkInputs& inputs) {
    return CheckSinkInputs(stage, format, inputs);
  };
  return module;
}

}  // namespace

absl::StatusOr<Module> MakeModule(const StageSpec& stage, const ModuleDefaults& defaults) {
  return IsSource(stage) ? MakeSource(stage, defaults) : MakeSink(stage, defaults);
}

}  // namespace freshet::kafka
