// The routes that list plugins and switch them.

#include "cli/inventory.h"
#include "cli/server/service.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"

namespace freshet::cli::server {
namespace {

absl::StatusOr<Plugin*> FindDeclared(const Engine& engine, const std::string& name) {
  std::vector<std::string> names;
  for (Plugin* plugin : engine.plugins().all()) {
    if (plugin->name() == name) return plugin;
    names.push_back(plugin->name());
  }
  return absl::NotFoundError(UnknownName("plugin", name, names));
}

// A setting that has come from a variable or a file is left out.
Value AsFarAsWritten(const Value& settings, const Value& entry) {
  Value shown = MakeObject({});
  for (size_t i = 0; settings.is_object() && i < settings.items().size(); ++i) {
    const Value& name = settings.shape().names()[i];
    if (Equal(settings[i], FieldOf(entry, name.as_text())) ||
        Equal(settings[i], FieldOf(FieldOf(entry, "settings"), name.as_text())))
      shown.Set(name, settings[i]);
  }
  return shown;
}

// Gives the step from which it holds.
absl::StatusOr<int64_t> SetActive(Service& service, Floor& floor, const std::string& name,
                                  bool activates) {
  ASSIGN_OR_RETURN(Plugin * plugin, FindDeclared(floor.engine(), name));
  RETURN_IF_ERROR(floor.Settle());
  const int64_t last_step = floor.engine().steps();
  if (plugin->is_active() == activates) return last_step;
  if (const absl::Status started = activates ? plugin->Start().status() : absl::OkStatus();
      !started.ok())
    return Refusal(502, MessageOf(started));
  plugin->SetActive(activates);
  plugin->Tell(activates ? "activated" : "deactivated");
  service.amendments.Add({activates ? Amendment::kActivation : Amendment::kDeactivation, name});
  RETURN_IF_ERROR(floor.Submit({}));
  return last_step + 1;
}

}  // namespace

absl::StatusOr<Reply> GetPlugins(Service& service, const Request& /*request*/) {
  Value entries = MakeObject({});
  const auto list = [&](Floor& floor) {
    for (const PluginSpec& plugin : floor.engine().spec().plugins)
      entries.Set(Value::Text(plugin.name), plugin.entry.ToValue());
    return Inventory(service.host);
  };
  ASSIGN_OR_RETURN(const Inventory inventory, service.Ask<Inventory>(list));
  std::vector<Value> lines = inventory.Examine();
  for (Value& line : lines) {
    if (FieldOf(line, "settings").is_null()) continue;
    const Value& entry = FieldOf(entries, FieldOf(line, "entry").as_text());
    line.Set(Value::Text("settings"), AsFarAsWritten(FieldOf(line, "settings"), entry));
  }
  return Reply::Json(MakeObject({{"plugins", Value::List(lines)}}));
}

absl::StatusOr<Reply> SwitchPlugin(Service& service, const Request& request) {
  ASSIGN_OR_RETURN(const int64_t step, service.Ask<int64_t>([&](Floor& floor) {
    return SetActive(service, floor, request.name, request.path.back() == "activate");
  }));
  return Reply::Json(MakeObject({{"step", Value::Int(step)}}));
}

}  // namespace freshet::cli::server
