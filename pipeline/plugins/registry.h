// The plugins of a spec, by name. One thread at a time may call it.
#pragma once

#include <map>
#include <memory>

#include "pipeline/plugins/plugin.h"
#include "pipeline/spec/settings.h"

namespace freshet {

// What can stand as an entry's `type`.
struct PluginType {
  std::vector<std::string> settings;  // Beside those that every entry may have.
  std::function<absl::StatusOr<PluginRecipe>(const PluginSpec& entry, const Settings& settings)>
      make;
};

class Plugins {
 public:
  // The type `inproc` is always there.
  explicit Plugins(std::map<std::string, PluginType> more_types = {}, Notify notify = nullptr);

  // Takes in the spec's entries, and which of them its stages list. Fails with a SpecError.
  absl::Status Declare(const Spec& spec);
  // The same while it runs, with a notice for each change; a plugin that is gone is deactivated.
  // If it fails, nothing has changed.
  absl::Status Redeclare(const Spec& spec);

  // For a view. An in-process transformer that needs no settings needs no entry.
  absl::StatusOr<Plugin*> FindTransformer(const std::string& name, const Place& place);
  // By priority, with destinations last.
  const std::vector<Plugin*>& ListedBy(const std::string& stage) const { return lists_.at(stage); }
  void Use(Plugin& plugin);  // So that it is started with the others.
  absl::Status StartUsed();  // Those that are active.
  void CloseAll() const;

  std::vector<Plugin*> all() const;  // In the order of their names.

 private:
  struct Entry {
    std::shared_ptr<Plugin> plugin;
    Value fixed;  // What was written, but for what can change while it runs.
    int64_t priority = 0;
    bool is_active = true;
    bool is_implied = false;  // It was never written.
  };
  using Entries = std::map<std::string, Entry>;
  using Lists = std::map<std::string, std::vector<Plugin*>>;

  absl::StatusOr<Entry> Read(const PluginSpec& written) const;
  absl::StatusOr<Entry*> Find(const std::string& name, const Place& place, Entries& entries) const;
  absl::Status ReadAll(const Spec& spec, Entries& entries, Lists& lists) const;
  absl::StatusOr<std::vector<Plugin*>> ReadList(const StageSpec& stage, Entries& entries) const;

  std::map<std::string, PluginType> types_;
  Notify notify_;
  Entries entries_;
  Lists lists_;  // By stage.
  std::vector<Plugin*> used_;
};

// The modules whose setting `plugin` lists plugins.
inline constexpr const char* kTransformModule = "transform";
inline constexpr const char* kPluginModule = "plugin";

std::string_view WordFor(PluginKind kind);
std::string_view FamilyOf(PluginKind kind);  // The same, but workers and data sources are sources.

}  // namespace freshet
