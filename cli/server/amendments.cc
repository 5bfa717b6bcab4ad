#include "cli/server/amendments.h"

#include <algorithm>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/durable/tables.h"
#include "pipeline/spec/revision.h"
#include "pipeline/spec/yaml.h"
#include "pipeline/sql/definitions.h"

namespace freshet::cli::server {
namespace {

Located Word(const std::string& text) {
  return Located::From(Value::Text(text), {"definition", 1});
}

Located MapOf(const std::string& key, const Located& value) {
  return {.kind = Located::kMap, .keys = {Word(key)}, .items = {value}, .place = value.place};
}

}  // namespace

absl::StatusOr<Entry> Amendment::EntryIn(const Spec& spec) const {
  std::vector<std::string> taken;
  std::ranges::transform(spec.stages, std::back_inserter(taken), &StageSpec::name);
  for (const auto& composite : spec.outputs) taken.push_back(composite.first);
  RETURN_IF_ERROR(CheckNewName(name, NameIndex(taken)));
  if (kind == kStatement) {
    ASSIGN_OR_RETURN(const auto statements, sql::Parse(text, {label, 1}));
    if (statements.empty()) return Invalid("the definition of ", Quote(name), " is empty");
    ASSIGN_OR_RETURN(sql::Creation definition, sql::Creation::Of(statements[0]));
    return definition.entry;
  }
  ASSIGN_OR_RETURN(const Located body, ParseYaml(text.empty() ? "{}" : text, label));
  if (kind == kView && body.kind != Located::kMap)
    return body.Refuse("a view is defined as in a spec, such as {sql: SELECT ...}");
  if (const Located* inputs = body.Find("inputs"); inputs != nullptr && kind == kTable)
    return inputs->Refuse("only the spec can have a stage feed a table");
  const Located root = MapOf(kind == kTable ? "tables" : "views", MapOf(name, body));
  ASSIGN_OR_RETURN(const Expansion expansion, ExpandTemplates(root, {}, spec.outputs));
  return expansion.entries[0];
}

std::string TextOf(const Entry* entry) {
  return entry == nullptr ? ""
                          : Cat(entry->module, ToJson(entry->settings.ToValue()), entry->statement);
}

std::string Amendments::InFile(const Amendment& amendment) const {
  if (!amendment.is_of_plugin()) return TextOf(in_file_.FindEntry(amendment.name));
  const auto plugin = std::ranges::find(in_file_.plugins, amendment.name, &PluginSpec::name);
  return plugin == in_file_.plugins.end() ? "" : ToJson(FieldOf(plugin->entry.ToValue(), "active"));
}

absl::StatusOr<Spec> Amendments::Apply(std::span<const Amendment> amendments) const {
  Spec spec = in_file_;
  std::vector<Entry> entries;
  std::set<std::string> dropped;
  for (const Amendment& amendment : amendments) {
    if (amendment.kind == Amendment::kDrop) {
      dropped.insert(amendment.name);
    } else if (!amendment.is_of_plugin()) {
      ASSIGN_OR_RETURN(entries.emplace_back(), amendment.EntryIn(spec));
    }
    for (PluginSpec& plugin : spec.plugins) {
      if (!amendment.is_of_plugin() || plugin.name != amendment.name) continue;
      plugin.entry.At(Word("active")) =
          Located::From(Value::Bool(amendment.kind == Amendment::kActivation), plugin.entry.place);
    }
  }
  ASSIGN_OR_RETURN(Revision revision, Revision::Of(spec, entries, dropped));
  return std::move(revision.spec);
}

absl::StatusOr<Spec> Amendments::Restore(durable::Archive& archive, const Notify& notify) {
  std::vector<Amendment> amendments;
  std::vector<Value> lapsed;
  RETURN_IF_ERROR(archive.Read({Collection::kAmendments}, [&](const dbsp::Posting& stored) {
    Amendment amendment{static_cast<Amendment::Kind>(stored.value[0].as_int()),
                        std::string(stored.key[1].as_text()),
                        std::string(stored.value[1].as_text())};
    if (InFile(amendment) != stored.value[2].as_text()) {
      notify(Cat("the spec's entry for ", Quote(amendment.name),
                 " has been edited, so it counts in place of what a request made of it"));
      lapsed.push_back(stored.key);
    } else {
      amendments.push_back(std::move(amendment));
    }
    return absl::OkStatus();
  }));
  absl::StatusOr<Spec> spec = Apply(amendments);
  if (!spec.ok()) {
    for (Amendment& each : amendments) each.label = Cat("the definition of ", Quote(each.name));
    return Invalid(archive.path(),
                   ": what requests have made no longer fits the spec. Undo the spec's change and "
                   "drop what is in the way, or define that in the spec. The cause: ",
                   MessageOf(Apply(amendments).status()));
  }
  ASSIGN_OR_RETURN(const std::vector<TableSpec> stored, durable::StoredTables(archive));
  for (const TableSpec& table : stored) orphans_.insert(table.name);
  std::set<std::string_view> of_file;
  for (const TableSpec& table : in_file_.tables) of_file.insert(table.name);
  for (TableSpec& table : spec->tables) {
    orphans_.erase(table.name);
    table.is_of_request = !of_file.contains(table.name);
  }
  for (const Value& key : lapsed) archive.Set({Collection::kAmendments}, key, kNull);
  return spec;
}

void Amendments::NoteIn(Ledgers& ledgers) {
  page_ = dbsp::Ledger::PageOf(ledgers.Add({Collection::kAmendments}), 0);
}

void Amendments::Add(const Amendment& amendment) {
  if (page_ == nullptr) return;
  const std::string in_file = InFile(amendment);
  const Value stored =
      Value::List({Value::Int(amendment.kind), Value::Text(amendment.text), Value::Text(in_file)});
  page_->Note(Value::List({Value::Bool(amendment.is_of_plugin()), Value::Text(amendment.name)}),
              amendment.kind == Amendment::kDrop && in_file.empty() ? kNull : stored);
}

absl::Status Amendments::CheckNoRowsLieUnder(const std::string& name) const {
  if (!orphans_.contains(name)) return absl::OkStatus();
  return absl::FailedPreconditionError(Cat(
      "the state has the rows of a table ", Quote(name),
      " of an earlier spec; put it back in the spec, or have `freshet state --drop` forget it"));
}

}  // namespace freshet::cli::server
