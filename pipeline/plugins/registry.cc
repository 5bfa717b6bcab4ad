#include "pipeline/plugins/registry.h"

#include <algorithm>
#include <array>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/plugins/in_process.h"
#include "pipeline/text_list.h"

namespace freshet {
namespace {

absl::StatusOr<RetryPolicy> ReadRetryPolicy(const Located* written) {
  RetryPolicy policy;
  if (written == nullptr) return policy;
  ASSIGN_OR_RETURN(const Settings settings,
                   Settings::Of(*written, "retry_policy", {"attempts", "backoff_ms"}));
  RETURN_IF_ERROR(settings.ReadNumber("attempts", 0, policy.attempts));
  RETURN_IF_ERROR(settings.ReadMilliseconds("backoff_ms", 0, policy.backoff));
  return policy;
}

bool Fits(PluginKind kind, const StageSpec& stage) {
  if (stage.module == kTransformModule)
    return kind == PluginKind::kTransformer || kind == PluginKind::kDestination;
  return FamilyOf(kind) == (stage.inputs.empty() ? "source" : "destination");
}

}  // namespace

std::string_view WordFor(PluginKind kind) {
  constexpr std::array<std::string_view, 4> kWords = {"transformer", "worker", "data source",
                                                      "destination"};
  return kWords[static_cast<size_t>(kind)];
}

std::string_view FamilyOf(PluginKind kind) {
  return kind == PluginKind::kWorker || kind == PluginKind::kDataSource ? "source" : WordFor(kind);
}

Plugins::Plugins(std::map<std::string, PluginType> more_types, Notify notify)
    : types_(std::move(more_types)),
      notify_(notify ? std::move(notify) : [](const std::string& /*notice*/) {}) {
  types_.emplace("inproc", InProcessType());
}

absl::StatusOr<Plugins::Entry> Plugins::Read(const PluginSpec& written) const {
  const std::string what = Cat("plugin ", Quote(written.name));
  const Located* type_name = written.entry.Find("type");
  if (type_name == nullptr)
    return written.entry.Refuse(what, " needs a type: inproc, grpc or library");
  const auto type = types_.find(type_name->text);
  if (type == types_.end())
    return type_name->Refuse(UnknownName("type of plugin", type_name->text, KeysOf(types_)));
  std::vector<std::string> known = type->second.settings;
  known.insert(known.end(), {"type", "active", "priority", "version", "retry_policy"});
  ASSIGN_OR_RETURN(const Settings settings, Settings::Of(written.entry, what, known));
  Entry entry{.fixed = written.entry.ToValue()};
  RETURN_IF_ERROR(settings.Read("active", entry.is_active));
  RETURN_IF_ERROR(settings.ReadNumber("priority", INT32_MIN, entry.priority));
  for (const char* name : {"active", "priority"}) entry.fixed.Set(Value::Text(name), kNull);
  ASSIGN_OR_RETURN(const RetryPolicy retries, ReadRetryPolicy(written.entry.Find("retry_policy")));
  ASSIGN_OR_RETURN(PluginRecipe recipe, type->second.make(written, settings));
  entry.plugin = std::make_shared<Plugin>(written.name, std::move(recipe), retries, notify_);
  return entry;
}

absl::StatusOr<Plugins::Entry*> Plugins::Find(const std::string& name, const Place& place,
                                              Entries& entries) const {
  if (const auto known = entries.find(name); known != entries.end()) return &known->second;
  std::vector<std::string> names = InProcessNames();
  if (std::ranges::count(names, name) == 0) {
    for (const auto& each : entries) names.push_back(each.first);
    return Invalid(place.ToString(), ": ", UnknownName("plugin", name, names));
  }
  ASSIGN_OR_RETURN(
      Entry entry,
      Read({name, Located::From(MakeObject({{"type", Value::Text("inproc")}}), place)}));
  entry.is_implied = true;
  return &(entries[name] = std::move(entry));
}

absl::StatusOr<std::vector<Plugin*>> Plugins::ReadList(const StageSpec& stage,
                                                       Entries& entries) const {
  const Located* list = stage.config.Find("plugin");
  if (list == nullptr || list->is_null() || list->AsItems().empty())
    return Invalid(stage.place.ToString(), ": stage ", Quote(stage.name),
                   " needs a plugin in its config");
  std::vector<Plugin*> listed;
  for (const Located& name : list->AsItems()) {
    ASSIGN_OR_RETURN(const Entry* entry, Find(name.text, name.place, entries));
    const PluginKind kind = listed.emplace_back(entry->plugin.get())->kind();
    if (!Fits(kind, stage)) {
      return name.Refuse("plugin ", Quote(name.text), " is a ", WordFor(kind),
                         "; a transform stage lists transformers, and a plugin stage sources or, "
                         "if it has inputs, destinations");
    }
    if (kind == PluginKind::kDataSource && list->AsItems().size() > 1)
      return name.Refuse("a data source needs a stage of its own");
    if (std::ranges::count(listed, listed.back()) > 1)
      return name.Refuse("plugin ", Quote(name.text), " stands twice");
  }
  std::ranges::stable_sort(listed, {}, [&](const Plugin* plugin) {
    return std::pair(plugin->kind() == PluginKind::kDestination,
                     entries.at(plugin->name()).priority);
  });
  return listed;
}

// A plugin that is there already stays the one that it is.
absl::Status Plugins::ReadAll(const Spec& spec, Entries& entries, Lists& lists) const {
  for (const PluginSpec& written : spec.plugins) {
    ASSIGN_OR_RETURN(Entry entry, Read(written));
    if (const auto known = entries.find(written.name); known != entries.end()) {
      if (!Equal(known->second.fixed, entry.fixed))
        return written.entry.Refuse(
            "only `active` and `priority` of plugin ", Quote(written.name),
            " can change while it runs; add the new one under another name");
      entry.plugin = known->second.plugin;
    }
    entries[written.name] = std::move(entry);
  }
  for (const StageSpec& stage : spec.stages) {
    if (stage.module != kTransformModule && stage.module != kPluginModule) continue;
    ASSIGN_OR_RETURN(lists[stage.name], ReadList(stage, entries));
  }
  return absl::OkStatus();
}

absl::Status Plugins::Declare(const Spec& spec) {
  if (const absl::Status read = ReadAll(spec, entries_, lists_); !read.ok()) return SpecError(read);
  for (const auto& [name, entry] : entries_) entry.plugin->SetActive(entry.is_active);
  return absl::OkStatus();
}

absl::Status Plugins::Redeclare(const Spec& spec) {
  Entries entries = entries_;
  Lists lists = lists_;
  for (auto& [name, entry] : entries) entry.is_active = entry.is_implied;
  RETURN_IF_ERROR(ReadAll(spec, entries, lists));
  const auto is_news = [&](const std::string& name, const Entry& entry) {
    return !entries_.contains(name) || entry.is_active != entry.plugin->is_active();
  };
  for (const auto& [name, entry] : entries) {
    if (entry.is_active && is_news(name, entry)) RETURN_IF_ERROR(entry.plugin->Start().status());
  }
  for (const auto& [name, entry] : entries) {
    if (!is_news(name, entry)) continue;
    entry.plugin->SetActive(entry.is_active);
    const char* change = entry.is_active ? "activated" : "deactivated";
    entry.plugin->Tell(entries_.contains(name) ? change : "added");
  }
  entries_ = std::move(entries);
  lists_ = std::move(lists);
  return absl::OkStatus();
}

absl::StatusOr<Plugin*> Plugins::FindTransformer(const std::string& name, const Place& place) {
  const absl::StatusOr<Entry*> entry = Find(name, place, entries_);
  if (!entry.ok()) return SpecError(entry.status());
  Plugin& plugin = *(*entry)->plugin;
  if (plugin.kind() != PluginKind::kTransformer)
    return SpecError(Invalid(place.ToString(), ": plugin ", Quote(name), " is a ",
                             WordFor(plugin.kind()), ", and a view calls only transformers"));
  return &plugin;
}

void Plugins::Use(Plugin& plugin) {
  if (std::ranges::count(used_, &plugin) == 0) used_.push_back(&plugin);
}

absl::Status Plugins::StartUsed() {
  for (Plugin* plugin : used_) {
    if (plugin->is_active()) RETURN_IF_ERROR(plugin->Start().status());
  }
  return absl::OkStatus();
}

void Plugins::CloseAll() const {
  for (Plugin* plugin : all()) plugin->Close();
}

std::vector<Plugin*> Plugins::all() const {
  std::vector<Plugin*> plugins;
  plugins.reserve(entries_.size());
  for (const auto& each : entries_) plugins.push_back(each.second.plugin.get());
  return plugins;
}

}  // namespace freshet
