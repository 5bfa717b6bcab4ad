#include <absl/strings/str_join.h>

#include <future>

#include "cli/answers.h"
#include "cli/job.h"
#include "connectors/formats/tabular.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/plugins/in_process.h"

namespace freshet::cli {
namespace {

// `entry` is its name in the spec.
Value InventoryLine(const Value& entry, const PluginMetadata& metadata, std::string_view state,
                    const Value& health, const Value& settings) {
  std::vector<Value> capabilities;
  std::ranges::transform(metadata.capabilities, std::back_inserter(capabilities), Value::Text);
  return MakeObject({{"entry", entry},
                     {"kind", Value::Text(FamilyOf(metadata.kind))},
                     {"name", Value::Text(metadata.name)},
                     {"version", Value::Text(metadata.version)},
                     {"capabilities", Value::List(capabilities)},
                     {"state", Value::Text(state)},
                     {"health", health},
                     {"settings", settings}});
}

Value Examine(Plugin* plugin) {
  Value health;
  if (plugin->is_active()) {
    const absl::Status status = plugin->Health();
    health = Value::Text(status.ok() ? "ok" : MessageOf(status).substr(plugin->Signed("").size()));
  }
  return InventoryLine(Value::Text(plugin->name()), plugin->metadata(),
                       plugin->is_active() ? "active" : "inactive", health,
                       plugin->shown_settings());
}

std::vector<Value> Inventory(const PluginHost& host) {
  // Each may take its time to find that nobody answers.
  std::vector<std::future<Value>> declared;
  for (Plugin* plugin : host.plugins()->all()) {
    const bool is_remote = plugin->metadata().name.empty();
    declared.push_back(
        std::async(is_remote ? std::launch::async : std::launch::deferred, Examine, plugin));
  }
  std::vector<Value> lines;
  std::ranges::transform(declared, std::back_inserter(lines), &std::future<Value>::get);
  for (const Export& each : host.libraries().in_directories())
    lines.push_back(InventoryLine(kNull, each.metadata(), "available", kNull, kNull));
  for (const std::string& name : InProcessNames())
    lines.push_back(InventoryLine(kNull, InProcessMetadata(name), "built in", kNull, kNull));
  return lines;
}

std::string InventoryTable(std::vector<Value> lines) {
  for (Value& line : lines) {
    const auto append = [](std::string* out, const Value& item) { *out += item.as_text(); };
    for (Value& cell : line.Edit()) {
      if (cell.is_list()) cell = Value::Text(absl::StrJoin(cell.items(), ", ", append));
      if (cell.is_null()) cell = Value::Text("");
    }
  }
  return AlignedTable(
      {{"entry", "kind", "name", "version", "capabilities", "state", "health", "settings"}}, lines);
}

absl::StatusOr<ExitStatus> ListPlugins(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Spec spec, arguments.spec.empty() ? Spec() : Spec::Load(arguments.spec));
  ASSIGN_OR_RETURN(const std::shared_ptr<PluginHost> host, PluginHost::Of(spec, arguments));
  const std::vector<Value> lines = Inventory(*host);
  const auto append = [](std::string* out, const Value& line) { *out += ToJson(line) + "\n"; };
  RETURN_IF_ERROR(PrintText(arguments.output == "json" ? absl::StrJoin(lines, "", append)
                                                       : InventoryTable(lines)));
  return kDone;
}

}  // namespace

ExitStatus PluginsCommand(const Arguments& arguments) {
  Console console;
  return ExitStatusOf(ListPlugins(arguments), console);
}

}  // namespace freshet::cli
