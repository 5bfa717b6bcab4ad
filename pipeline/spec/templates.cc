#include "pipeline/spec/templates.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>

#include "expr/json/writer.h"
#include "pipeline/runtime/descriptor.h"
#include "pipeline/spec/spec.h"
#include "pipeline/spec/written.h"
#include "pipeline/spec/yaml.h"
#include "pipeline/text_list.h"

namespace freshet {
namespace {

constexpr std::string_view kOuterInputs = "$inputs";
constexpr size_t kMostEntries = 10'000;

Located EmptyMap(const Place& place) { return {.kind = Located::kMap, .place = place}; }

Located Renamed(const Located& name, const std::string& text) {
  return Located::From(Value::Text(text), name.place);
}

// Maps merge key by key. Anything else in `over` replaces what is there.
void DeepMerge(const Located& over, Located& base) {
  if (over.kind != Located::kMap || base.kind != Located::kMap) {
    base = over;
    return;
  }
  for (size_t i = 0; i < over.keys.size(); ++i) DeepMerge(over.items[i], base.At(over.keys[i]));
}

Located Written(const std::vector<Input>& inputs, const Place& place) {
  Located list{.kind = Located::kList, .place = place};
  for (const auto& [alias, name] : inputs) {
    Located& item = list.items.emplace_back(alias.text == name.text ? name : EmptyMap(name.place));
    if (alias.text != name.text) item.At(alias) = name;
  }
  return list;
}

using Renames = std::map<std::string, std::string>;

// Each input keeps the alias that it had.
void RenameInputs(Located& owner, const std::string& key, const Renames& other_names) {
  const Located* written = owner.Find(key);
  if (written == nullptr) return;
  std::vector<Input> inputs = InputsIn(written);
  for (Input& input : inputs) {
    if (const auto other = other_names.find(input.name.text); other != other_names.end())
      input.name = Renamed(input.name, other->second);
  }
  owner.At(Renamed(*written, key)) = Written(inputs, written->place);
}

void RenameInBranches(Located& ops, const Renames& other_names);

// The loop's own name hides any other, and gives way where an input is renamed to it.
void RenameInLoop(Located& recurse, Renames other_names) {
  const Located* as = recurse.Find("as");
  const Located* ops = recurse.Find("ops");
  if (as == nullptr || ops == nullptr) return;
  const std::string loop = as->text;
  other_names.erase(loop);
  if (std::ranges::count(other_names, loop, &Renames::value_type::second) != 0) {
    other_names[loop] = Cat(loop, "::loop");
    recurse.At(Renamed(*as, "as")) = Renamed(*as, other_names[loop]);
  }
  RenameInputs(recurse, "inputs", other_names);
  RenameInBranches(recurse.At(Renamed(*ops, "ops")), other_names);
}

// Changes the names that a view's branches and loops read.
void RenameInBranches(Located& ops, const Renames& other_names) {
  for (size_t i = 0; i < ops.items.size(); ++i) {
    if (ops.kind == Located::kList || ops.keys[i].text == "@aggregate") {
      RenameInBranches(ops.items[i], other_names);
    } else if (ops.keys[i].text == "@recurse") {
      RenameInLoop(ops.items[i], other_names);
    }
  }
  RenameInputs(ops, "@inputs", other_names);
}

bool NamesOuterInputs(const Located& ops) {
  return ops.text == kOuterInputs || std::ranges::any_of(ops.items, NamesOuterInputs);
}

// One use of a composite.
struct Composite {
  std::string name;  // Of the stage that uses it.
  std::string shown;
  std::vector<std::string> stages;
  std::vector<Input> inputs;
  bool uses_inputs = false;

  bool Has(const std::string& stage) const { return std::ranges::count(stages, stage) != 0; }
  std::string FullName(const std::string& stage) const { return Cat(name, "::", stage); }

  std::map<std::string, std::string> OtherNames() const {
    std::map<std::string, std::string> names;
    for (const Input& input : inputs) names[input.alias.text] = input.name.text;
    if (inputs.size() == 1) names[std::string(kOuterInputs)] = inputs[0].name.text;
    for (const std::string& stage : stages) names[stage] = FullName(stage);
    return names;
  }

  void NoteReadsOf(const std::string& sql) {
    const auto is_named = [&](const Input& input) {
      return sql.find(input.alias.text) != sql.npos;
    };
    uses_inputs |= sql.find(kOuterInputs) != sql.npos || std::ranges::any_of(inputs, is_named);
  }

  absl::Status AddOuter(const Input& written, std::vector<Input>& resolved) {
    if (inputs.empty())
      return written.name.Refuse("$inputs stands for nothing: ", Quote(name), " has no inputs");
    uses_inputs = true;
    for (const Input& outer : inputs)
      resolved.push_back(
          {written.alias.text == kOuterInputs ? outer.alias : written.alias, outer.name});
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Input>> Resolve(const std::vector<Input>& written) {
    std::vector<Input> resolved;
    for (const Input& input : written) {
      const std::string& text = input.name.text;
      if (text == kOuterInputs) {
        RETURN_IF_ERROR(AddOuter(input, resolved));
      } else if (IsChannel(text)) {
        resolved.push_back(input);
      } else if (Has(text.substr(0, text.find("::")))) {
        resolved.push_back({input.alias, Renamed(input.name, FullName(text))});
      } else {
        return input.name.Refuse("template ", Quote(shown), " has an ",
                                 UnknownName("input", text, stages),
                                 " $inputs stands for those of the stage that uses it");
      }
    }
    return resolved;
  }
};

// A stage as far as it is settled. Each template on the way to its module adds to it.
struct Pending {
  Located name;
  std::vector<Input> inputs;
  Located config;
  std::string prefix;               // Of the template file that it stands in, if any.
  std::vector<std::string> within;  // The templates that led to it.
  std::map<std::string, std::string> other_names;
};

class Expander {
 public:
  Expander(const std::vector<std::string>& taken, std::map<std::string, std::string> outputs)
      : taken_(taken), outputs_(std::move(outputs)) {}

  absl::StatusOr<Expansion> Expand(const Located& root) {
    RETURN_IF_ERROR(root.ExpectSettings(
        "the spec", {"tables", "views", "pipeline", "templates", "plugins", "plugin_dir"}));
    RETURN_IF_ERROR(LoadFiles(root));
    for (const std::string module : {"table", "view"}) {
      ASSIGN_OR_RETURN(const Located section, MapIn(root, module + "s", "from names to settings"));
      for (size_t i = 0; i < section.keys.size(); ++i) {
        RETURN_IF_ERROR(Claim(section.keys[i], false));
        entries_.push_back({section.keys[i], module, section.items[i]});
      }
    }
    ASSIGN_OR_RETURN(const Located stages, MapIn(root, "pipeline", "from names to stages"));
    for (size_t i = 0; i < stages.keys.size(); ++i) {
      const Located& stage = stages.items[i];
      RETURN_IF_ERROR(Claim(stages.keys[i], false));
      RETURN_IF_ERROR(
          Add(stage, {stages.keys[i], InputsIn(stage.Find("inputs")), EmptyMap(stage.place)}));
    }
    if (const auto first = spelled_out_.begin(); first != spelled_out_.end())
      return Invalid(first->second.ToString(), ": ", MessageOf(CheckNewName(first->first, {})));
    Renames composites;  // By their outputs.
    for (auto& [composite, output] : outputs_) {
      output = OutputOf(output);
      composites.emplace(output, composite);
    }
    for (Entry& entry : entries_) {
      RETURN_IF_ERROR(ReadOutputs(entry));
      if (entry.module == "table") NameInSource(entry, composites);
    }
    return Expansion{std::move(entries_), std::move(outputs_)};
  }

 private:
  absl::Status LoadFiles(const Located& root) {
    ASSIGN_OR_RETURN(const Located files, MapIn(root, "templates", "from prefixes to files"));
    for (size_t i = 0; i < files.keys.size(); ++i) {
      const Located& written = files.items[i];
      if (written.text.empty()) return written.Refuse("a prefix stands for one file of templates");
      const std::string path = std::filesystem::path(root.place.file).parent_path() / written.text;
      ASSIGN_OR_RETURN(const std::string text, written.Blame(ReadWholeFile(path)));
      ASSIGN_OR_RETURN(const Located file, ParseYaml(text, path));
      if (file.kind != Located::kMap)
        return file.Refuse("a file of templates is a map from their names to them");
      for (size_t j = 0; j < file.keys.size(); ++j)
        templates_[Cat(files.keys[i].text, ".", file.keys[j].text)] = {files.keys[i].text,
                                                                       file.items[j]};
    }
    return absl::OkStatus();
  }

  // A name that is written with `::` is refused last, so that a clash can be named as one.
  absl::Status Claim(const Located& name, bool generated) {
    if (!generated && name.text.find("::") == name.text.npos) {
      RETURN_IF_ERROR(CheckNewName(name, taken_));
    } else {
      (generated ? generated_ : spelled_out_).emplace(name.text, name.place);
    }
    if (generated_.contains(name.text) && spelled_out_.contains(name.text)) {
      return Invalid(spelled_out_.at(name.text).ToString(), ": the name ", Quote(name.text),
                     " is taken: a template generates it, from ",
                     generated_.at(name.text).ToString());
    }
    taken_.Add(name.text);
    if (taken_.all().size() <= kMostEntries) return absl::OkStatus();
    return name.Refuse("with its templates expanded, the spec has more than ", kMostEntries,
                       " stages");
  }

  // What is pending goes over what `written` has.
  absl::Status Add(const Located& written, Pending stage) {
    const std::string what = Cat("stage ", Quote(stage.name.text));
    const Located* module = written.Find("module");
    const bool is_relation =
        module != nullptr && (module->text == "table" || module->text == "view");
    if (!is_relation)
      RETURN_IF_ERROR(written.ExpectSettings(what, {"module", "template", "config", "inputs"}));
    const Located* reference = written.Find("template");
    if ((module == nullptr) == (reference == nullptr))
      return written.Refuse(what, " needs a module or a template, and not both");
    ASSIGN_OR_RETURN(Located config, MapIn(written, "config", "of settings"));
    DeepMerge(stage.config, config);
    stage.config = std::move(config);
    if (reference != nullptr) return AddTemplate(*reference, std::move(stage));

    Located settings = EmptyMap(written.place);
    if (is_relation) {
      for (size_t i = 0; i < written.keys.size(); ++i) {
        const std::string& key = written.keys[i].text;
        if (key != "module" && key != "config") settings.At(written.keys[i]) = written.items[i];
      }
      DeepMerge(stage.config, settings);
    } else {
      settings.At(Renamed(written, "config")) = stage.config;
      settings.place = module->place;
    }
    if (!stage.inputs.empty())
      settings.At(Renamed(written, "inputs")) = Written(stage.inputs, stage.inputs[0].name.place);
    entries_.push_back({stage.name, module->text, settings, stage.other_names});
    return absl::OkStatus();
  }

  absl::Status AddTemplate(const Located& reference, Pending stage) {
    auto found = templates_.find(Cat(stage.prefix, ".", reference.text));
    if (found == templates_.end()) found = templates_.find(reference.text);
    if (found == templates_.end()) {
      return reference.Refuse(UnknownName("template", reference.text, KeysOf(templates_)),
                              templates_.empty() ? "; declare its file under templates:" : "");
    }
    const auto& [prefix, body] = found->second;
    const bool again = std::ranges::count(stage.within, found->first) != 0;
    stage.within.push_back(found->first);
    if (again) {
      return reference.Refuse("template ", Quote(found->first),
                              " includes itself: ", absl::StrJoin(stage.within, " uses "));
    }
    stage.prefix = prefix;
    if (body.Find("stages") != nullptr || body.Find("output") != nullptr)
      return AddComposite(body, stage);
    if (const Located* inputs = body.Find("inputs"))
      return inputs->Refuse("a template of one stage gets its inputs from the stage that uses it");
    return Add(body, std::move(stage));
  }

  static absl::StatusOr<Composite> Check(const Located& body, const Located& stages,
                                         const Pending& outer) {
    Composite composite{
        .name = outer.name.text, .shown = outer.within.back(), .inputs = outer.inputs};
    const std::string what = Cat("template ", Quote(composite.shown));
    RETURN_IF_ERROR(body.ExpectSettings(what, {"stages", "output"}));
    for (const Located& name : stages.keys) {
      RETURN_IF_ERROR(CheckNewName(name, {}));
      composite.stages.push_back(name.text);
    }
    const Located* output = body.Find("output");
    if (output == nullptr || output->is_null())
      return body.Refuse(what, " needs an output: the stage that its readers get");
    if (!composite.Has(output->text))
      return output->Refuse(what, " has an ",
                            UnknownName("output", output->text, composite.stages));
    for (const Located& key : outer.config.keys) {
      if (!composite.Has(key.text)) {
        return key.Refuse("the config of a composite is keyed by its stages, and ", what,
                          HasNo("stage", key.text, composite.stages));
      }
    }
    return composite;
  }

  absl::Status AddComposite(const Located& body, const Pending& outer) {
    ASSIGN_OR_RETURN(const Located stages, MapIn(body, "stages", "from names to stages"));
    ASSIGN_OR_RETURN(Composite composite, Check(body, stages, outer));
    outputs_[composite.name] = composite.FullName(body.Find("output")->text);
    for (size_t i = 0; i < stages.keys.size(); ++i) {
      const Located& name = stages.keys[i];
      Pending inner{.name = Renamed(name, composite.FullName(name.text)),
                    .prefix = outer.prefix,
                    .within = outer.within,
                    .other_names = composite.OtherNames()};
      RETURN_IF_ERROR(Claim(inner.name, true));
      ASSIGN_OR_RETURN(inner.inputs, composite.Resolve(InputsIn(stages.items[i].Find("inputs"))));
      ASSIGN_OR_RETURN(inner.config, MapIn(outer.config, name.text, "of that stage's settings"));
      if (const Located* sql = stages.items[i].Find("sql")) composite.NoteReadsOf(sql->text);
      if (const Located* ops = stages.items[i].Find("ops"))
        composite.uses_inputs |= NamesOuterInputs(*ops);
      RETURN_IF_ERROR(Add(stages.items[i], std::move(inner)));
    }
    if (outer.inputs.empty() || composite.uses_inputs) return absl::OkStatus();
    return outer.inputs[0].name.Refuse("stage ", Quote(composite.name),
                                       " has inputs, but template ", Quote(composite.shown),
                                       " never uses $inputs");
  }

  std::string OutputOf(std::string name) const {
    while (outputs_.contains(name)) name = outputs_.at(name);
    return name;
  }

  // No source knows a generated name. An output goes by its composite's, and others by their own.
  static void NameInSource(Entry& table, const Renames& composites) {
    const auto composite = composites.find(table.name.text);
    const std::string& name = composite == composites.end() ? table.name.text : composite->second;
    const size_t separator = name.rfind("::");
    const std::string last = name.substr(separator == name.npos ? 0 : separator + 2);
    if (last != table.name.text && table.settings.Find("from") == nullptr)
      table.settings.At(Renamed(table.name, "from")) = Renamed(table.name, last);
  }

  // Adds the composites that `ops` may name, unless `names` gives theirs another meaning.
  void AddCompositesIn(const Located& ops, Renames& names) const {
    if (const auto composite = outputs_.find(ops.text); composite != outputs_.end())
      names.insert(*composite);
    for (const Located& item : ops.items) AddCompositesIn(item, names);
  }

  // Whoever reads a composite reads its output.
  absl::Status ReadOutputs(Entry& entry) const {
    for (auto& [name, other] : entry.other_names) other = OutputOf(other);
    if (const Located* ops = entry.settings.Find("ops")) {
      Renames names = entry.other_names;
      AddCompositesIn(*ops, names);
      RenameInBranches(entry.settings.At(Renamed(*ops, "ops")), names);
    }
    const Located* written = entry.settings.Find("inputs");
    std::vector<Input> inputs = InputsIn(written);
    for (Input& input : inputs) {
      if (input.name.text == kOuterInputs)
        return input.name.Refuse("$inputs has a meaning only within a composite template");
      if (input.name.text.empty())
        return input.name.Refuse("an input is the name of a table, a view or a stage");
      input.name = Renamed(input.name, OutputOf(input.name.text));
      if (entry.module != "view") input.alias = input.name;
    }
    if (!inputs.empty())
      entry.settings.At(Renamed(*written, "inputs")) = Written(inputs, written->place);
    return absl::OkStatus();
  }

  NameIndex taken_;
  std::map<std::string, std::pair<std::string, Located>> templates_;  // With their prefixes.
  std::map<std::string, std::string> outputs_;                        // Of composites.
  std::map<std::string, Place> generated_;
  std::map<std::string, Place> spelled_out_;  // Written with `::`.
  std::vector<Entry> entries_;
};

}  // namespace

absl::StatusOr<Expansion> ExpandTemplates(const Located& root,
                                          const std::vector<std::string>& taken,
                                          const std::map<std::string, std::string>& outputs) {
  return Expander(taken, outputs).Expand(root);
}

}  // namespace freshet
