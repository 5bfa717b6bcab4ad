#include "plugins/library/library_plugin.h"

#include <absl/strings/str_join.h>

#include <filesystem>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/plugins/own_settings.h"

namespace freshet {
namespace {

// Names and values, as a library gets them.
using SettingTexts = std::vector<std::pair<std::string, std::string>>;

// The one with the entry's kind, name and version, as far as it gives them.
absl::StatusOr<Export> ChooseExport(const std::vector<Export>& exports, const PluginSpec& entry,
                                    const Settings& settings, const std::string& where) {
  std::string kind;
  std::string version;
  std::string name = exports.size() == 1 && settings.Find("path") != nullptr
                         ? exports[0].functions->name
                         : entry.name;
  RETURN_IF_ERROR(settings.ReadChoice("kind", {"transformer", "source", "destination"}, kind));
  RETURN_IF_ERROR(settings.Read("name", name));
  RETURN_IF_ERROR(settings.Read("version", version));
  std::vector<Export> fitting;
  std::vector<std::string> all;
  for (const Export& each : exports) {
    const PluginMetadata its = each.metadata();
    all.push_back(Cat(FamilyOf(its.kind), " ", its.name, " ", its.version));
    if (its.name == name && (kind.empty() || kind == FamilyOf(its.kind)) &&
        (version.empty() || version == its.version))
      fitting.push_back(each);
  }
  if (fitting.size() == 1) return fitting[0];
  return settings.Refuse(
      where, fitting.empty() ? " has no " : " has more than one ", kind.empty() ? "plugin" : kind,
      " ", Quote(name), version.empty() ? "" : " ", version,
      all.empty() ? "" : "; kind, name and version choose among: ", absl::StrJoin(all, ", "));
}

absl::StatusOr<Export> FindExport(Libraries& libraries, const PluginSpec& entry,
                                  const Settings& settings) {
  if (const Located* written = settings.Find("path")) {
    const std::string path = std::filesystem::path(entry.folder) / written->text;
    ASSIGN_OR_RETURN(const std::vector<Export> exports, written->Blame(libraries.Load(path)));
    return ChooseExport(exports, entry, settings, path);
  }
  if (libraries.in_directories().empty() && libraries.failures().empty())
    return settings.Refuse("plugin ", Quote(entry.name),
                           " needs a path, or a plugin directory with its manifest: plugin_dir in "
                           "the spec, or --plugin-dir");
  absl::StatusOr<Export> found =
      ChooseExport(libraries.in_directories(), entry, settings, "the plugin directory");
  if (found.ok() || libraries.failures().empty()) return found;
  return Invalid(MessageOf(found.status()), "; it may be in one that did not load: ",
                 absl::StrJoin(libraries.failures(), "; "));
}

Value Redacted(const Export& plugin, const SettingTexts& texts, Value settings) {
  for (const auto& [name, value] : texts) {
    std::string shown(kRedacted);
    LibraryCall call([&](std::string_view result) {
      shown = result;
      return true;
    });
    const freshet_setting setting{BytesOf(name), BytesOf(value)};
    if (plugin.functions->redact != nullptr) plugin.Enter().redact(&setting, &call);
    if (shown != value) settings.Set(Value::Text(name), Value::Text(shown));
  }
  return settings;
}

absl::StatusOr<std::unique_ptr<PluginInstance>> OpenInstance(const Export& plugin,
                                                             const SettingTexts& texts) {
  std::vector<freshet_setting> settings;
  settings.reserve(texts.size());
  for (const auto& [name, value] : texts) settings.push_back({BytesOf(name), BytesOf(value)});
  void* state = nullptr;
  if (LibraryCall call; plugin.functions->open != nullptr)
    RETURN_IF_ERROR(
        call.Outcome(plugin.Enter().open(settings.data(), settings.size(), &state, &call)));
  return std::make_unique<LibraryInstance>(plugin, state);
}

absl::StatusOr<PluginRecipe> LibraryRecipe(Libraries& libraries, const PluginSpec& entry,
                                           const Settings& settings) {
  ASSIGN_OR_RETURN(const Export plugin, FindExport(libraries, entry, settings));
  ASSIGN_OR_RETURN(const Located own, ReadOwnSettings(entry, settings));
  SettingTexts texts;
  Value values = own.ToValue();
  for (size_t i = 0; i < own.keys.size(); ++i) {
    const Located& value = own.items[i];
    texts.emplace_back(own.keys[i].text,
                       value.kind == Located::kScalar ? value.text : ToJson(value.ToValue()));
    if (value.kind == Located::kScalar && value.text != ToJson(value.scalar))
      values.Edit()[i] = Value::Text(value.text);
  }
  PluginRecipe recipe{plugin.metadata(), values, Redacted(plugin, texts, values)};
  recipe.open = [plugin, texts](const Notify& /*notify*/) { return OpenInstance(plugin, texts); };
  if (plugin.functions->health != nullptr) recipe.probe_period = std::chrono::seconds(1);
  return recipe;
}

}  // namespace

PluginType LibraryType(std::shared_ptr<Libraries> libraries) {
  PluginType type{KeysOfOwnSettings(), [libraries = std::move(libraries)](
                                           const PluginSpec& entry, const Settings& settings) {
                    return LibraryRecipe(*libraries, entry, settings);
                  }};
  type.settings.insert(type.settings.end(), {"path", "kind"});
  return type;
}

LibraryInstance::~LibraryInstance() {
  if (export_.functions->close != nullptr) export_.Enter().close(state_);
}

absl::StatusOr<LibraryInstance*> LibraryInstance::Of(Plugin& plugin) {
  ASSIGN_OR_RETURN(PluginInstance * instance, plugin.Start());
  return &dynamic_cast<LibraryInstance&>(*instance);
}

absl::Status LibraryInstance::CallIfThere(freshet_status (*function)(void*, freshet_call*)) {
  const std::lock_guard turn(turn_);
  LibraryCall call;
  return function == nullptr ? absl::OkStatus() : call.Outcome(function(state_, &call));
}

absl::Status LibraryInstance::Health() { return CallIfThere(export_.Enter().health); }
absl::Status LibraryInstance::Flush() { return CallIfThere(export_.Enter().flush); }

void LibraryInstance::Transform(const Attempt& attempt) {
  const std::lock_guard turn(turn_);
  const std::string origin(attempt.caller);
  const bool is_destination = export_.functions->kind == FRESHET_DESTINATION;
  for (size_t i = 0; i < attempt.requests.size(); ++i) {
    const Request& request = attempt.requests[i];
    Answer& answer = attempt.answers[i];
    const std::string id =
        request.file.empty() ? Cat(++messages_) : Cat(request.file, ":", request.line);
    const std::string payload = request.payload.Bytes();
    const freshet_message message{BytesOf(id), BytesOf(origin), BytesOf(payload)};
    LibraryCall call([&](std::string_view output) {
      if (!is_destination) answer.outputs.push_back(Payload::OfBytes(output));
      return true;
    });
    const absl::Status outcome = call.Outcome(export_.Enter().handle(state_, &message, &call));
    if (outcome.ok()) continue;
    answer = Answer::Not(absl::IsUnavailable(outcome) ? Answer::kFailed : Answer::kRefused,
                         MessageOf(outcome));
    // No message may overtake one that is to be tried again.
    if (is_destination && answer.may_retry())
      return void(std::ranges::fill(attempt.answers.subspan(i + 1), answer));
  }
}

absl::Status LibraryInstance::Work(const LibraryCall::Take& publish, const std::stop_token& stop) {
  LibraryCall call(publish, stop);
  return call.Outcome(export_.Enter().run(state_, &call));
}

absl::StatusOr<std::vector<std::string>> LibraryInstance::ResourcesAt(const std::string& path) {
  const std::lock_guard turn(turn_);
  LibraryCall asking;
  const freshet_status verdict = export_.Enter().is_resource(state_, BytesOf(path), &asking);
  RETURN_IF_ERROR(asking.Outcome(verdict));
  if (verdict == FRESHET_OK) return std::vector{path};
  std::vector<std::string> paths;
  LibraryCall listing([&](std::string_view each) {
    paths.emplace_back(each);
    return true;
  });
  RETURN_IF_ERROR(listing.Outcome(export_.Enter().list(state_, BytesOf(path), &listing)));
  if (paths.empty())
    return absl::NotFoundError(Cat("it has no resource at or under ", Quote(path)));
  std::ranges::sort(paths);
  return paths;
}

absl::Status LibraryInstance::BeginRead(freshet_read& read) {
  const std::lock_guard turn(turn_);
  LibraryCall call;
  return call.Outcome(export_.Enter().begin_read(state_, &read, &call));
}

absl::StatusOr<bool> LibraryInstance::ReadMore(freshet_read& read, const LibraryCall::Take& take) {
  const std::lock_guard turn(turn_);
  LibraryCall call(take);
  const freshet_status status = export_.Enter().read_more(state_, &read, &call);
  RETURN_IF_ERROR(call.Outcome(status));
  return status == FRESHET_OK;
}

void LibraryInstance::EndRead(freshet_read& read) {
  const std::lock_guard turn(turn_);
  export_.Enter().end_read(state_, &read);
}

}  // namespace freshet
