#include "pipeline/spec/spec.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/plugins/in_process.h"
#include "pipeline/runtime/descriptor.h"
#include "pipeline/spec/branches.h"
#include "pipeline/spec/nesting.h"
#include "pipeline/spec/operator/operator_file.h"
#include "pipeline/spec/spec_index.h"
#include "pipeline/spec/written.h"
#include "pipeline/spec/yaml.h"
#include "pipeline/sql/definitions.h"
#include "pipeline/sql/statements.h"
#include "pipeline/text_list.h"

namespace freshet {
namespace {

absl::StatusOr<std::vector<expr::Path>> ParseKey(const Located& owner) {
  std::vector<expr::Path> parts;
  const Located* key = owner.Find("key");
  if (key == nullptr) return parts;
  if (key->AsItems().empty())
    return key->Refuse("a key needs at least one field; leave it out for a bag");
  for (const Located& part : key->AsItems()) {
    ASSIGN_OR_RETURN(parts.emplace_back(), expr::ParseKeyPart(part));
  }
  return parts;
}

std::vector<Located> InputNames(const Located& owner) {
  std::vector<Located> names;
  std::ranges::transform(InputsIn(owner.Find("inputs")), std::back_inserter(names), &Input::name);
  return names;
}

absl::StatusOr<TableSpec> ParseTable(const std::string& name, const Located& written) {
  TableSpec table{name};
  if (written.is_null()) return table;
  RETURN_IF_ERROR(written.ExpectSettings(
      Cat("table ", Quote(name)), {"key", "columns", "append_only", "retain", "inputs", "from"}));
  table.inputs = InputNames(written);
  if (const Located* from = written.Find("from")) {
    if (from->text.empty()) return from->Refuse("from is the table's name in its source");
    table.from = from->text;
  }
  ASSIGN_OR_RETURN(table.key, ParseKey(written));
  ASSIGN_OR_RETURN(table.append_only, FlagIn(written, "append_only"));
  if (table.append_only && !table.key.empty()) {
    return written.Find("append_only")
        ->Refuse("an append_only table has no key, since nothing in it is replaced");
  }
  if (const Located* retain = written.Find("retain")) {
    ASSIGN_OR_RETURN(table.retention, Retention::Parse(*retain));
  }
  ASSIGN_OR_RETURN(const Located columns, MapIn(written, "columns", "from field names to types"));
  for (size_t i = 0; i < columns.keys.size(); ++i) {
    ASSIGN_OR_RETURN(table.columns.emplace_back(),
                     Column::Parse(columns.keys[i], columns.items[i]));
  }
  return table;
}

absl::Status CheckKeyOf(const Heading& heading, const std::vector<expr::Path>& key,
                        const Located& written) {
  const std::vector<std::string> columns = TextsOf(heading.fields, &Heading::Field::name);
  for (const expr::Path& part : key) {
    const std::vector<Value> names = part.LeadingNames();
    if (!heading.open && !names.empty() && std::ranges::count(columns, names[0].as_text()) == 0)
      return written.Refuse("the key has an ", UnknownName("column", names[0].as_text(), columns));
  }
  return absl::OkStatus();
}

absl::StatusOr<sql::Syntax> StatementOf(const Entry& entry) {
  ASSIGN_OR_RETURN(const auto statements, sql::Parse(entry.statement, entry.name.place));
  return statements[0];
}

absl::StatusOr<TableSpec> ReadTable(const Entry& entry) {
  if (entry.statement.empty()) return ParseTable(entry.name.text, entry.settings);
  ASSIGN_OR_RETURN(const sql::Syntax statement, StatementOf(entry));
  return sql::TableOf(statement);
}

absl::StatusOr<sql::Creation> QueryOf(const Entry& entry) {
  if (!entry.statement.empty()) {
    ASSIGN_OR_RETURN(const sql::Syntax statement, StatementOf(entry));
    return sql::Creation::Of(statement);
  }
  const Located& text = *entry.settings.Find("sql");
  // A block of several lines starts under its `|`.
  const bool is_block =
      text.text.find('\n') != text.text.npos && !text.place.file.ends_with(".json");
  const Place start{text.place.file, text.place.line + (is_block ? 1 : 0)};
  ASSIGN_OR_RETURN(const sql::Syntax select, sql::ParseQuery(text.text, start, is_block));
  return sql::Creation{.query = select};
}

// Whether its first word, after any comments of SQL, is CREATE.
bool LooksLikeSql(const std::string& text) {
  static const RE2 kCreate(R"((?is)^(?:\s|--[^\n]*\n|/\*.*?\*/)*create\s+\w)");
  return RE2::PartialMatch(text, kCreate);
}

// The last step of each way to read one.
absl::StatusOr<Spec> Checked(absl::StatusOr<Spec> spec) {
  RETURN_IF_ERROR(SpecError(spec.ok() ? CheckNesting(*spec) : spec.status()));
  return spec;
}

class SpecReader {
 public:
  SpecReader(Spec base, const expr::FunctionTable& functions)
      : spec_(std::move(base)),
        functions_(functions),
        index_(std::make_shared<SpecIndex>(spec_)),
        stages_(TextsOf(spec_.stages, &StageSpec::name)) {}

  absl::StatusOr<Spec> Read(const Located& root) {
    std::vector<std::string> taken = index_->names().all();
    if (taken.empty() && kubernetes::IsOperatorFile(root))
      return kubernetes::LowerOperator(root, functions_);
    std::ranges::copy(stages_.all(), std::back_inserter(taken));
    ASSIGN_OR_RETURN(const Expansion expansion, ExpandTemplates(root, taken, spec_.outputs));
    const auto& [entries, outputs] = expansion;
    const std::string folder = std::filesystem::path(root.place.file).parent_path();
    RETURN_IF_ERROR(ReadPlugins(root, folder));
    spec_.outputs.insert(outputs.begin(), outputs.end());
    index_ = std::make_shared<SpecIndex>(spec_);  // With these plugins and composites.
    return Read(entries, folder);
  }

  void AddPlanned(std::vector<ViewSpec> views) {
    for (ViewSpec& view : views) {
      if (view.part_of.empty()) index_->Add(view.name);
      Queue(std::move(view));
    }
  }

  absl::StatusOr<Spec> Read(std::span<const Entry> entries, const std::string& folder) {
    for (const Entry& entry : entries) {
      const std::string& name = entry.name.text;
      spec_.entries.push_back(entry);
      if (entry.module == "table" || entry.module == "view") {
        index_->Add(name);
      } else {
        stages_.Add(name);
        spec_.stages.push_back({name, entry.module, *entry.settings.Find("config"),
                                InputNames(entry.settings), entry.settings.place, folder});
      }
      if (entry.module != "table") continue;
      ASSIGN_OR_RETURN(spec_.tables.emplace_back(), ReadTable(entry));
    }
    for (const Entry& entry : entries) {
      if (entry.module == "view") RETURN_IF_ERROR(ReadView(entry));
    }
    return Finish();
  }

  // The entry must last until Finish().
  absl::Status ReadView(const Entry& entry) {
    const Located& name = entry.name;
    const Located& written = entry.settings;
    for (const Located& input : InputNames(written)) {
      if (stages_.contains(input.text)) {
        return input.Refuse("a view reads tables and views; give stage ", Quote(input.text),
                            " to a table as its input, and read that");
      }
    }
    RETURN_IF_ERROR(
        written.ExpectSettings(Cat("view ", Quote(name.text)), {"inputs", "key", "ops", "sql"}));
    const Located* sql = written.Find("sql");
    if (sql != nullptr && written.Find("ops") != nullptr)
      return sql->Refuse("a view has sql or ops, not both");
    if (sql != nullptr && !sql->scalar.is_text())
      return sql->Refuse("sql is the text of one SELECT");
    if (sql != nullptr || !entry.statement.empty()) {
      unread_sql_.emplace(name.text, &entry);
      Queue({.name = name.text, .place = name.place});
      return absl::OkStatus();
    }
    const OpsScope scope{name.text, functions_, spec_.warnings};
    ASSIGN_OR_RETURN(std::vector<ViewSpec> views, LowerView(name, written, index_->names(), scope));
    ASSIGN_OR_RETURN(views.back().key, ParseKey(written));
    for (ViewSpec& view : views) Queue(std::move(view));
    return absl::OkStatus();
  }

  absl::StatusOr<Spec> Finish() {
    for (const std::string& name : as_written_) RETURN_IF_ERROR(PlaceView(name));
    return std::move(spec_);
  }

 private:
  absl::Status ReadPlugins(const Located& root, const std::string& folder) {
    if (const Located* directory = root.Find("plugin_dir")) {
      if (directory->text.empty()) return directory->Refuse("plugin_dir is the path of one folder");
      spec_.plugin_dir = std::filesystem::path(folder) / directory->text;
    }
    ASSIGN_OR_RETURN(const Located plugins, MapIn(root, "plugins", "from names to settings"));
    for (size_t i = 0; i < plugins.keys.size(); ++i)
      spec_.plugins.push_back({plugins.keys[i].text, plugins.items[i], folder});
    return absl::OkStatus();
  }

  // A query needs the columns of the views that it reads. It fails at the first that is not yet
  // placed, and notes it in `missing`: to place it from here would nest one binder for each view.
  absl::StatusOr<sql::Lowered> ReadSql(const Entry& entry, std::vector<std::string>& missing) {
    const Located& written = entry.settings;
    ASSIGN_OR_RETURN(const sql::Creation definition, QueryOf(entry));
    const Located* inputs = written.Find("inputs");
    sql::Catalog catalog{
        .index = index_, .other_names = entry.other_names, .functions = &functions_};
    catalog.describe = [&](const std::string& input) -> absl::StatusOr<Heading> {
      if (inputs != nullptr && std::ranges::count(InputNames(written), input, &Located::text) == 0)
        return inputs->Refuse("the query also reads ", Quote(input),
                              "; a SQL view needs no inputs");
      if (!unplaced_.contains(input)) return index_->HeadingOf(input);
      missing.push_back(input);
      return absl::AbortedError("its input comes first");
    };
    ASSIGN_OR_RETURN(sql::Lowered lowered, sql::LowerView(entry.name.text, definition.query,
                                                          catalog, definition.columns));
    if (const Located* key = written.Find("key")) {
      ViewSpec& view = lowered.views.back();
      ASSIGN_OR_RETURN(view.key, ParseKey(written));
      view.null_is_a_key = false;
      RETURN_IF_ERROR(CheckKeyOf(*view.heading, view.key, *key));
    }
    return lowered;
  }

  void Queue(ViewSpec view) {
    const std::string& name = as_written_.emplace_back(view.name);
    unplaced_.emplace(name, std::move(view));
  }

  // Moves a view to the spec, unless some that it reads must go first. It then gives those.
  absl::StatusOr<std::vector<std::string>> TryToPlace(const std::string& name) {
    ViewSpec& view = unplaced_.at(name);
    std::vector<std::string> missing;
    if (view.plan == nullptr) {
      const absl::StatusOr<sql::Lowered> lowered = ReadSql(*unread_sql_.at(name), missing);
      if (!missing.empty()) return missing;
      RETURN_IF_ERROR(lowered.status());
      lowered->AddTo(spec_);
    } else {
      for (const std::string& input : plan::NamesScanned(*view.plan)) {
        if (unplaced_.contains(input)) missing.push_back(input);
      }
      if (!missing.empty()) return missing;
      spec_.views.push_back(std::move(view));
    }
    unplaced_.erase(name);
    return missing;
  }

  // Moves a view to the spec after those that it reads.
  absl::Status PlaceView(const std::string& name) {
    if (!unplaced_.contains(name)) return absl::OkStatus();
    if (!begun_.insert(name).second) {
      return Invalid(unplaced_.at(name).place.ToString(), ": the views form a cycle: ",
                     absl::StrJoin(std::ranges::find(waiting_, name), waiting_.end(), " reads "),
                     " reads ", name);
    }
    waiting_.push_back(name);
    while (unplaced_.contains(name)) {
      ASSIGN_OR_RETURN(const std::vector<std::string> missing, TryToPlace(name));
      for (const std::string& input : missing) RETURN_IF_ERROR(PlaceView(input));
    }
    waiting_.pop_back();
    return absl::OkStatus();
  }

  Spec spec_;
  const expr::FunctionTable& functions_;
  std::shared_ptr<SpecIndex> index_;
  NameIndex stages_;
  std::vector<std::string> as_written_;       // The new views, in that order.
  std::map<std::string, ViewSpec> unplaced_;  // One in SQL has no plan yet.
  std::map<std::string, const Entry*> unread_sql_;
  std::set<std::string> begun_;       // Those that are waiting or placed.
  std::vector<std::string> waiting_;  // Each reads the next, and is placed after it.
};

}  // namespace

absl::StatusOr<Spec> Spec::Load(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadWholeFile(path);
  return text.ok() ? Parse(*text, path) : SpecError(text.status());
}

absl::StatusOr<Spec> Spec::Parse(const std::string& text, const std::string& file,
                                 const expr::FunctionTable& functions) {
  return Spec().With(text, file, functions);
}

absl::StatusOr<Spec> Spec::With(const std::string& text, const std::string& file,
                                const expr::FunctionTable& functions) const {
  if (absl::EndsWithIgnoreCase(file, ".sql")) {
    Spec wider = *this;
    RETURN_IF_ERROR(SpecError(sql::DefineAll(text, file, functions, wider)));
    return Checked(std::move(wider));
  }
  if (LooksLikeSql(text))
    return SpecError(Invalid(file, ":1: a spec in SQL needs a name that ends in .sql"));
  const absl::StatusOr<Located> root = ParseYaml(text, file);
  return Checked(root.ok() ? SpecReader(*this, functions).Read(*root) : root.status());
}

absl::StatusOr<Spec> Spec::WithViews(
    const std::vector<std::pair<std::string, Located>>& more) const {
  SpecReader reader(*this, expr::FunctionTable::BuiltIn());
  std::deque<Entry> read;
  for (const auto& [name, view] : more) {
    read.push_back({Located::From(Value::Text(name), view.place), "view", view});
    RETURN_IF_ERROR(SpecError(reader.ReadView(read.back())));
  }
  return Checked(reader.Finish());
}

absl::StatusOr<Spec> Spec::WithEntries(std::span<const Entry> more,
                                       std::vector<ViewSpec> planned) const {
  SpecReader reader(*this, expr::FunctionTable::BuiltIn());
  reader.AddPlanned(std::move(planned));
  return Checked(reader.Read(more, ""));
}

void Spec::Remove(const std::string& name) {
  std::erase_if(tables, [&](const TableSpec& table) { return table.name == name; });
  std::erase_if(views,
                [&](const ViewSpec& view) { return view.name == name || view.part_of == name; });
  std::erase_if(entries, [&](const Entry& entry) { return entry.name.text == name; });
}

expr::Path TableSpec::Resolve(const expr::Path& field) const {
  if (!field.IsPlain() || field.segments().size() != 1) return field;
  const expr::Path folded =
      expr::Path::Field(InAnyCase(field.LeadingNames()[0].as_text()).as_text());
  const auto is_exact = [&](const Column& column) { return column.IsAt(field); };
  const auto is_folded = [&](const Column& column) { return column.IsAt(folded); };
  return std::ranges::none_of(columns, is_exact) && std::ranges::any_of(columns, is_folded) ? folded
                                                                                            : field;
}

const TableSpec* Spec::FindTable(std::string_view name) const {
  const auto table = std::ranges::find(tables, name, &TableSpec::name);
  return table == tables.end() ? nullptr : &*table;
}

const ViewSpec* Spec::FindView(std::string_view name) const {
  const auto view = std::ranges::find(views, name, &ViewSpec::name);
  return view == views.end() ? nullptr : &*view;
}

const Entry* Spec::FindEntry(const std::string& name) const {
  const auto entry =
      std::ranges::find(entries, name, [](const Entry& each) { return each.name.text; });
  return entry == entries.end() ? nullptr : &*entry;
}

std::vector<std::string> Spec::TableNames() const { return TextsOf(tables, &TableSpec::name); }

std::vector<std::string> Spec::RelationNames() const {
  std::vector<std::string> names = TableNames();
  std::ranges::copy(ViewNames(), std::back_inserter(names));
  return names;
}

std::vector<std::string> Spec::PluginNames() const {
  std::vector<std::string> names = TextsOf(plugins, &PluginSpec::name);
  std::ranges::copy(InProcessNames(), std::back_inserter(names));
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
