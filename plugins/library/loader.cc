#include "plugins/library/loader.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "expr/json/writer.h"
#include "pipeline/runtime/descriptor.h"
#include "pipeline/spec/spec.h"
#include "pipeline/spec/yaml.h"

namespace freshet {
namespace {

namespace fs = std::filesystem;

absl::Status CheckFunctions(const freshet_plugin* plugin) {
  if (plugin == nullptr || plugin->size < sizeof(freshet_plugin) || plugin->name == nullptr ||
      plugin->version == nullptr)
    return Invalid("one of its plugins lacks its size, name or version");
  std::string_view missing;
  if (plugin->kind == FRESHET_HANDLER || plugin->kind == FRESHET_DESTINATION) {
    if (plugin->handle == nullptr) missing = "handle";
  } else if (plugin->kind == FRESHET_WORKER) {
    if (plugin->run == nullptr) missing = "run";
  } else if (plugin->kind != FRESHET_DATA_SOURCE) {
    missing = "a known kind";
  } else if (plugin->is_resource == nullptr || plugin->list == nullptr ||
             plugin->begin_read == nullptr || plugin->read_more == nullptr ||
             plugin->end_read == nullptr) {
    missing = "one of is_resource, list, begin_read, read_more and end_read";
  }
  return missing.empty() ? absl::OkStatus()
                         : Invalid("its plugin ", Quote(plugin->name), " lacks ", missing);
}

absl::StatusOr<std::vector<Export>> ExportsOf(void* handle, const std::string& file,
                                              bool is_isolated) {
  const auto entry = reinterpret_cast<decltype(&freshet_plugins)>(dlsym(handle, "freshet_plugins"));
  if (entry == nullptr) return Invalid(file, ": it does not export the symbol freshet_plugins");
  const freshet_library* library = entry();
  if (library == nullptr || library->abi_version != FRESHET_ABI_VERSION) {
    return Invalid(file, ": it was built for version ",
                   library == nullptr ? 0 : library->abi_version,
                   " of the plugin ABI, and Freshet has version ", FRESHET_ABI_VERSION);
  }
  std::vector<Export> exports;
  for (const freshet_plugin* plugin : std::span(library->plugins, library->count)) {
    if (const absl::Status verdict = CheckFunctions(plugin); !verdict.ok())
      return Invalid(file, ": ", MessageOf(verdict));
    exports.push_back({plugin, file,
                       is_isolated
                           ? reinterpret_cast<decltype(&uselocale)>(dlsym(handle, "uselocale"))
                           : nullptr});
  }
  return exports;
}

// The loader has one library for each name in a namespace, so one that brings its own gets a new
// one. `files` end with the main library.
absl::StatusOr<std::vector<Export>> OpenLibraries(const std::vector<std::string>& files) {
  const bool is_isolated = files.size() > 1;
  Lmid_t space = LM_ID_NEWLM;
  void* handle = nullptr;
  for (const std::string& file : files) {
    const std::string path = fs::absolute(file);
    handle = is_isolated ? dlmopen(space, path.c_str(), RTLD_NOW) : dlopen(path.c_str(), RTLD_NOW);
    if (handle == nullptr || dlinfo(handle, RTLD_DI_LMID, &space) != 0) {
      std::string_view cause = dlerror();
      if (cause.starts_with(path + ": ")) cause.remove_prefix(path.size() + 2);
      const bool is_full =
          cause.find("static TLS") != cause.npos || cause.find("no more namespaces") != cause.npos;
      return Invalid(file, ": ", cause,
                     is_full ? "; GLIBC_TUNABLES=glibc.rtld.nns=16 makes room for up to 15 "
                               "libraries with dependencies"
                             : "");
    }
  }
  return ExportsOf(handle, files.back(), is_isolated);
}

absl::StatusOr<std::vector<Export>> OpenManifest(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(path));
  ASSIGN_OR_RETURN(const Located manifest, ParseYaml(text, path));
  RETURN_IF_ERROR(manifest.ExpectSettings("a manifest", {"main", "dependencies"}));
  const Settings settings(manifest);
  std::vector<std::string> files;
  RETURN_IF_ERROR(settings.Read("dependencies", files));
  RETURN_IF_ERROR(settings.Read("main", files.emplace_back()));
  if (files.back().empty())
    return manifest.Refuse("a manifest needs \"main\": the path of its library");
  for (std::string& file : files) file = fs::path(path).parent_path() / file;
  return manifest.Blame(OpenLibraries(files));
}

}  // namespace

PluginMetadata Export::metadata() const {
  switch (functions->kind) {
    case FRESHET_WORKER:
      return {PluginKind::kWorker, functions->name, functions->version, {"worker"}};
    case FRESHET_DATA_SOURCE:
      return {PluginKind::kDataSource, functions->name, functions->version, {"list", "read"}};
    case FRESHET_DESTINATION:
      return {PluginKind::kDestination, functions->name, functions->version, {"write"}};
    default:
      return {PluginKind::kTransformer, functions->name, functions->version, {"handler"}};
  }
}

// A second C library sets up <ctype.h> only on the threads that it starts itself.
const freshet_plugin& Export::Enter() const {
  if (use_locale != nullptr) use_locale(LC_GLOBAL_LOCALE);
  return *functions;
}

absl::StatusOr<std::vector<Export>> Libraries::Load(const std::string& path) {
  std::error_code unused;
  const std::string canonical = fs::weakly_canonical(fs::absolute(path), unused);
  if (!loaded_.contains(canonical) || !loaded_.at(canonical).ok())
    loaded_.insert_or_assign(
        canonical, path.ends_with(".plugin") ? OpenManifest(path) : OpenLibraries({path}));
  return loaded_.at(canonical);
}

absl::Status Libraries::LoadDirectory(const std::string& folder, const Notify& notify) {
  std::error_code error;
  const std::set<fs::path> paths(fs::directory_iterator(folder, error), fs::directory_iterator{});
  if (error) return Invalid("the plugin directory ", folder, ": ", error.message());
  for (const fs::path& path : paths) {
    if (path.extension() != ".plugin") continue;
    const absl::StatusOr<std::vector<Export>> exports = Load(path);
    if (!exports.ok() && std::ranges::count(failures_, MessageOf(exports.status())) == 0)
      notify(Cat("warning: skipping ", failures_.emplace_back(MessageOf(exports.status()))));
    for (const Export& each : exports.value_or(std::vector<Export>())) {
      if (std::ranges::count(in_directories_, each.functions, &Export::functions) == 0)
        in_directories_.push_back(each);
    }
  }
  return absl::OkStatus();
}

}  // namespace freshet
