#include "pipeline/plugins/own_settings.h"

#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "expr/json/reader.h"
#include "pipeline/runtime/descriptor.h"

namespace freshet {
namespace {

Located FromToml(const toml::node& node, const std::string& file) {
  const Place place{file, node.source().begin.line};
  Located tree{.place = place};
  if (const toml::table* table = node.as_table()) {
    tree.kind = Located::kMap;
    for (const auto& [key, item] : *table)
      tree.At(Located::From(Value::Text(key.str()), {file, key.source().begin.line})) =
          FromToml(item, file);
  } else if (const toml::array* array = node.as_array()) {
    tree.kind = Located::kList;
    for (const toml::node& item : *array) tree.items.push_back(FromToml(item, file));
  } else if (node.is_integer()) {
    tree = Located::From(Value::Int(**node.as_integer()), place);
  } else if (node.is_boolean()) {
    tree = Located::From(Value::Bool(**node.as_boolean()), place);
  } else if (node.is_floating_point() && std::isfinite(**node.as_floating_point())) {
    tree = Located::From(Value::Double(**node.as_floating_point()), place);
  } else {
    std::ostringstream text;
    node.is_string() ? text << **node.as_string() : text << toml::node_view(node);
    tree = Located::From(Value::Text(text.str()), place);
  }
  return tree;
}

absl::StatusOr<Located> ReadToml(const Located& written, const std::string& folder) {
  const std::string path = std::filesystem::path(folder) / written.text;
  ASSIGN_OR_RETURN(const std::string text, written.Blame(ReadWholeFile(path)));
  try {
    return FromToml(toml::parse(text), path);
  } catch (const toml::parse_error& error) {
    // The description may quote the file's own text, which may be a secret.
    std::string cause(error.description().substr(0, error.description().find(", saw")));
    RE2::GlobalReplace(&cause, "'[^' ]{3,}'", "it");
    return Invalid(path, ":", error.source().begin.line, ": not valid TOML at column ",
                   error.source().begin.column, ": ", cause);
  }
}

// A list or a map is written as JSON.
absl::Status InheritEnvironment(std::vector<std::string> names, Located& own) {
  std::ranges::transform(own.keys, std::back_inserter(names), &Located::text);
  for (const std::string& name : names) {
    const char* text = std::getenv(name.c_str());
    if (text == nullptr || *text == 0) continue;
    const Place place{"the environment variable " + name};
    Located& setting = own.At(Located::From(Value::Text(name), place));
    const Value json = ParseJson(text).value_or(kNull);
    const bool has_items = json.has_items();
    if (setting.kind != Located::kScalar && !has_items)
      return Invalid(place.file, " stands for a list or a map, so it must be one, in JSON");
    setting = Located::From(has_items ? json : Value::Text(text), place);
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<std::string> KeysOfOwnSettings() {
  return {"name", "settings", "settings_file", "inherit_settings_from_env"};
}

absl::StatusOr<Located> ReadOwnSettings(const PluginSpec& entry, const Settings& settings,
                                        const std::vector<std::string>& known) {
  Located own{.kind = Located::kMap};
  if (const Located* file = settings.Find("settings_file")) {
    ASSIGN_OR_RETURN(own, ReadToml(*file, entry.folder));
  }
  own.place = entry.entry.place;
  if (const Located* inline_settings = settings.Find("settings")) {
    if (inline_settings->kind != Located::kMap)
      return inline_settings->Refuse("settings is a map from names to values");
    for (size_t i = 0; i < inline_settings->keys.size(); ++i)
      own.At(inline_settings->keys[i]) = inline_settings->items[i];
  }
  bool inherits = false;
  RETURN_IF_ERROR(settings.Read("inherit_settings_from_env", inherits));
  if (inherits) RETURN_IF_ERROR(InheritEnvironment(known, own));
  return own;
}

}  // namespace freshet
