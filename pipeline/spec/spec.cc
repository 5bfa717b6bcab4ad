#include "pipeline/spec/spec.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/spec/branches.h"
#include "pipeline/spec/yaml.h"

namespace freshet {
namespace {

absl::StatusOr<std::vector<expr::Path>> ParseKey(const Located& owner) {
  std::vector<expr::Path> parts;
  const Located* key = owner.Find("key");
  if (key == nullptr) return parts;
  if (key->AsItems().empty())
    return key->Refuse("a key needs at least one field; leave it out for a bag");
  for (const Located& part : key->AsItems()) {
    ASSIGN_OR_RETURN(parts.emplace_back(), expr::ParseFieldOrPath(part, "a key"));
  }
  return parts;
}

absl::StatusOr<TableSpec> ParseTable(const std::string& name, const Located& written) {
  TableSpec table{name};
  if (written.is_null()) return table;
  RETURN_IF_ERROR(written.ExpectSettings(Cat("table ", Quote(name)), {"key", "columns"}));
  ASSIGN_OR_RETURN(table.key, ParseKey(written));
  const Located* columns = written.Find("columns");
  if (columns == nullptr || columns->is_null()) return table;
  if (columns->kind != Located::kMap)
    return columns->Refuse("columns must be a map from field names to types");
  for (size_t i = 0; i < columns->keys.size(); ++i) {
    ASSIGN_OR_RETURN(table.columns.emplace_back(),
                     Column::Parse(columns->keys[i], columns->items[i]));
  }
  return table;
}

class SpecReader {
 public:
  SpecReader(Spec base, const expr::FunctionTable& functions)
      : spec_(std::move(base)), functions_(functions) {
    names_ = spec_.TableNames();
    std::ranges::copy(spec_.ViewNames(), std::back_inserter(names_));
  }

  absl::StatusOr<Spec> Read(const Located& root) {
    RETURN_IF_ERROR(root.ExpectSettings("the spec", {"tables", "views"}));
    ASSIGN_OR_RETURN(const Located tables, Section(root, "tables"));
    ASSIGN_OR_RETURN(const Located views, Section(root, "views"));
    for (size_t i = 0; i < tables.keys.size(); ++i) {
      ASSIGN_OR_RETURN(spec_.tables.emplace_back(),
                       ParseTable(tables.keys[i].text, tables.items[i]));
    }
    for (size_t i = 0; i < views.keys.size(); ++i)
      RETURN_IF_ERROR(ReadView(views.keys[i], views.items[i]));
    while (!unplaced_.empty()) RETURN_IF_ERROR(PlaceView(unplaced_.front().name, {}));
    return std::move(spec_);
  }

 private:
  // Also claims the section's names.
  absl::StatusOr<Located> Section(const Located& root, std::string_view name) {
    const Located* section = root.Find(name);
    if (section == nullptr || section->is_null()) return Located();
    if (section->kind != Located::kMap)
      return section->Refuse(name, " must be a map from names to settings");
    for (const Located& key : section->keys) {
      if (key.text.empty() || key.text.starts_with('_') || key.text.find("::") != key.text.npos) {
        return key.Refuse("the name ", Quote(key.text),
                          " is empty, starts with `_` or holds `::`; those are reserved");
      }
      if (std::ranges::count(names_, key.text) != 0) {
        return key.Refuse("the name ", Quote(key.text),
                          " is taken; tables and views share one set of names");
      }
      names_.push_back(key.text);
    }
    return *section;
  }

  absl::Status ReadView(const Located& name, const Located& written) {
    RETURN_IF_ERROR(
        written.ExpectSettings(Cat("view ", Quote(name.text)), {"inputs", "key", "ops"}));
    const OpsScope scope{name.text, functions_, spec_.warnings};
    ASSIGN_OR_RETURN(std::vector<ViewSpec> views, LowerView(name, written, names_, scope));
    ASSIGN_OR_RETURN(views.back().key, ParseKey(written));
    std::ranges::move(views, std::back_inserter(unplaced_));
    return absl::OkStatus();
  }

  // Moves a view to the spec after those that it reads. `readers` are waiting for it.
  absl::Status PlaceView(const std::string& name, std::vector<std::string> readers) {
    const auto find = [this](const std::string& wanted) {
      return std::ranges::find(unplaced_, wanted, &ViewSpec::name);
    };
    if (find(name) == unplaced_.end()) return absl::OkStatus();
    const ViewSpec view = *find(name);
    if (const auto again = std::ranges::find(readers, name); again != readers.end()) {
      std::string cycle;
      for (auto reader = again; reader != readers.end(); ++reader) cycle += Cat(*reader, " reads ");
      return Invalid(view.place.ToString(), ": the views form a cycle: ", cycle, name);
    }
    readers.push_back(name);
    for (const std::string& input : plan::NamesScanned(*view.plan))
      RETURN_IF_ERROR(PlaceView(input, readers));
    unplaced_.erase(find(view.name));
    spec_.views.push_back(view);
    return absl::OkStatus();
  }

  Spec spec_;
  const expr::FunctionTable& functions_;
  std::vector<std::string> names_;
  std::vector<ViewSpec> unplaced_;
};

}  // namespace

absl::StatusOr<Spec> Spec::Load(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return SpecError(Invalid(path, ": ", std::strerror(errno)));
  if (std::filesystem::is_directory(path))
    return SpecError(Invalid(path, ": this is a folder, not a file"));
  return Parse({std::istreambuf_iterator<char>(file), {}}, path);
}

absl::StatusOr<Spec> Spec::Parse(const std::string& text, const std::string& file,
                                 const expr::FunctionTable& functions) {
  return Spec().With(text, file, functions);
}

absl::StatusOr<Spec> Spec::With(const std::string& text, const std::string& file,
                                const expr::FunctionTable& functions) const {
  const absl::StatusOr<Located> root = ParseYaml(text, file);
  absl::StatusOr<Spec> spec = root.ok() ? SpecReader(*this, functions).Read(*root) : root.status();
  if (!spec.ok()) return SpecError(spec.status());
  return spec;
}

std::vector<std::string> Spec::TableNames() const {
  std::vector<std::string> names;
  std::ranges::transform(tables, std::back_inserter(names), &TableSpec::name);
  return names;
}

std::vector<std::string> Spec::ViewNames() const {
  std::vector<std::string> names;
  for (const ViewSpec& view : views) {
    if (view.part_of.empty()) names.push_back(view.name);
  }
  return names;
}

}  // namespace freshet
