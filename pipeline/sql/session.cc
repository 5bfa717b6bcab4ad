#include "pipeline/sql/session.h"

#include <algorithm>
#include <map>
#include <set>

#include "expr/json/writer.h"
#include "pipeline/spec/nesting.h"
#include "pipeline/sql/bind/scope.h"
#include "pipeline/sql/definitions.h"
#include "pipeline/state/field_census.h"

namespace freshet::sql {
namespace {

// The table's rows by document, for each that is some row's `old`. A statement sees no keys, and a
// row may have come with a key that its document does not give.
using StoredRows = std::map<Value, std::vector<Change>, ValueLess>;

StoredRows FindStored(const Engine& engine, uint32_t table, const dbsp::ZSet& rows) {
  StoredRows stored;
  for (const dbsp::Row& row : rows) {
    if (const Value* old = row.doc.Find("old")) stored.try_emplace(*old);
  }
  if (stored.empty()) return stored;
  for (Change& row : engine.Upserts(table)) {
    if (const auto found = stored.find(row.doc); found != stored.end())
      found->second.push_back(std::move(row));
  }
  return stored;
}

// Of equal documents, one that is spelled as this one is, if there is such.
absl::StatusOr<Change> TakeOne(std::vector<Change>& rows, const Value& doc) {
  if (rows.empty()) return absl::InternalError("the statement has a row that is not there");
  const auto alike = std::find_if(rows.rbegin(), rows.rend(),
                                  [&](const Change& row) { return Identical(row.doc, doc); });
  if (alike != rows.rend()) std::iter_swap(alike, rows.rbegin());
  Change taken = std::move(rows.back());
  rows.pop_back();
  return taken;
}

bool HaveSameKeyFields(const TableSpec& table, const Value& a, const Value& b) {
  return std::ranges::all_of(table.key, [&](const expr::Path& part) {
    const Value* in_a = part.First(a);
    const Value* in_b = part.First(b);
    return Equal(in_a == nullptr ? kNull : *in_a, in_b == nullptr ? kNull : *in_b);
  });
}

struct Replacement {
  std::vector<Change> deletes;
  std::vector<Change> upserts;
};

// For each copy of each row's `old` and `new` document. A row keeps its key unless that is set.
absl::StatusOr<Replacement> ReplacementFor(const Engine& engine, uint32_t table,
                                           const dbsp::ZSet& rows) {
  const Intake& intake = engine.tables()[table];
  StoredRows stored = FindStored(engine, table, rows);
  Replacement replacement;
  for (const auto& [row, copies] : rows) {
    for (dbsp::Weight copy = 0; copy < copies; ++copy) {
      Change gone;
      if (const Value* old = row.Find("old")) {
        ASSIGN_OR_RETURN(gone, TakeOne(stored.at(*old), *old));
        gone.op = Change::kDelete;
        gone.table = table;
        RETURN_IF_ERROR(intake.Admit(replacement.deletes.emplace_back(gone)));
      }
      const Value* doc = row.Find("new");
      if (doc == nullptr) continue;
      const bool keeps_key = gone.keyed && HaveSameKeyFields(intake.spec(), gone.doc, *doc);
      RETURN_IF_ERROR(intake.Admit(replacement.upserts.emplace_back(Change{
          .keyed = keeps_key, .table = table, .doc = *doc, .key = keeps_key ? gone.key : kNull})));
    }
  }
  return replacement;
}

bool CallsPlugin(const plan::Plan& plan) {
  return plan.As<plan::Transform>() != nullptr ||
         std::ranges::any_of(plan.inputs,
                             [](const plan::PlanPtr& input) { return CallsPlugin(*input); });
}

}  // namespace

bool IsModification(const Syntax& statement) {
  return statement.Is("InsertStmt") || statement.Is("UpdateStmt") || statement.Is("DeleteStmt");
}

std::vector<std::string> Session::FieldsOf(const std::string& name) const {
  FieldCensus census;
  for (const dbsp::Row& row : engine_.Read(name).value_or(dbsp::ZSet())) census.Note(row.doc);
  return census.names();
}

Catalog Session::CatalogForOnce() const {
  Catalog catalog = Catalog::Of(engine_.spec());
  catalog.now = engine_.Now();
  catalog.survey = [this, known = std::map<std::string, std::vector<std::string>>()](
                       const std::string& name) mutable {
    if (!known.contains(name)) known[name] = FieldsOf(name);
    return known[name];
  };
  return catalog;
}

absl::StatusOr<StepResult> Session::Widen(Spec wider, Outcome& outcome) {
  RETURN_IF_ERROR(CheckNesting(wider));
  for (const ViewSpec& view : std::span(wider.views).subspan(engine_.spec().views.size())) {
    std::map<std::string, std::vector<std::string>> fields;
    for (const ColumnUse& use : view.column_uses) {
      if (!fields.contains(use.relation)) fields[use.relation] = FieldsOf(use.relation);
      if (std::optional<std::string> warning = WarningFor(use, fields[use.relation]))
        outcome.warnings.push_back(*warning);
    }
  }
  const size_t warned = engine_.warnings().size();
  ASSIGN_OR_RETURN(StepResult step, engine_.Attach(std::move(wider)));
  std::ranges::copy(std::span(engine_.warnings()).subspan(warned),
                    std::back_inserter(outcome.warnings));
  return step;
}

absl::StatusOr<dbsp::ZSet> Session::RunOnce(const Lowered& query, Outcome& outcome) {
  for (const ViewSpec& view : query.views) {
    if (!may_call_plugins_ && CallsPlugin(*view.plan))
      return Invalid("a statement on a server cannot call a plugin; a view can");
  }
  Spec wider = engine_.spec();
  wider.views.insert(wider.views.end(), query.views.begin(), query.views.end());
  outcome.warnings = query.warnings;
  for (size_t i = wider.views.size(); i-- > 0;) {
    const ViewSpec& view = wider.views[i];
    if (view.name != kQueryView && !outcome.inputs.contains(view.name)) continue;
    for (const std::string& input : plan::NamesScanned(*view.plan)) outcome.inputs.insert(input);
  }
  ASSIGN_OR_RETURN(const StepResult step, Widen(std::move(wider), outcome));
  outcome.errors = step.errors;
  absl::StatusOr<dbsp::ZSet> content = engine_.Read(kQueryView);
  RETURN_IF_ERROR(engine_.Detach(kQueryView));
  return content;
}

absl::Status Session::Select(const Syntax& statement, Outcome& outcome) {
  Catalog catalog = CatalogForOnce();
  ASSIGN_OR_RETURN(const LoweredQuery query, LowerQuery(statement, catalog));
  ASSIGN_OR_RETURN(const dbsp::ZSet content, RunOnce(query, outcome));
  outcome.answer = query.AnswerFrom(content);
  return absl::OkStatus();
}

// The plan that the query would have by itself.
absl::Status Session::Explain(const Syntax& statement, Outcome& outcome) {
  RETURN_IF_ERROR(statement.RefuseAnyOf({{"options", "an option of EXPLAIN"}}));
  if (!statement["query"].Is("SelectStmt"))
    return statement.Unsupported("EXPLAIN of anything but a query");
  Catalog catalog = CatalogForOnce();
  ASSIGN_OR_RETURN(const Lowered query, LowerView(kQueryView, statement["query"], catalog));
  Spec wider = engine_.spec();
  query.AddTo(wider);
  ASSIGN_OR_RETURN(const std::unique_ptr<Engine> alone,
                   Engine::Create(std::move(wider),
                                  {.views = {kQueryView}, .plugins = engine_.options().plugins}));
  outcome.plan = alone->Explain();
  return absl::OkStatus();
}

absl::Status Session::Create(const Syntax& statement, Outcome& outcome) {
  Spec wider = engine_.spec();
  RETURN_IF_ERROR(Define(statement, expr::FunctionTable::BuiltIn(), wider));
  ASSIGN_OR_RETURN(outcome.step, Widen(std::move(wider), outcome));
  outcome.summary = statement.Is("CreateStmt") ? "CREATE TABLE" : "CREATE VIEW";
  return absl::OkStatus();
}

absl::Status Session::Drop(const Syntax& statement, Outcome& outcome) {
  ASSIGN_OR_RETURN(const Dropping dropping, Dropping::Of(statement, engine_.spec()));
  if (dropping.cascades) return statement.Unsupported("CASCADE");
  outcome.summary = dropping.Summary();
  return dropping.name ? statement.Blame(engine_.Detach(*dropping.name)) : absl::OkStatus();
}

// Keys are checked once all the rows have changed, so that they may swap.
absl::StatusOr<std::vector<Change>> Session::Admit(uint32_t table, const dbsp::ZSet& rows) const {
  const Intake& intake = engine_.tables()[table];
  ASSIGN_OR_RETURN(Replacement replacement, ReplacementFor(engine_, table, rows));
  auto& [changes, added] = replacement;
  std::set<Value, ValueLess> freed;
  std::set<Value, ValueLess> taken;
  for (const Change& change : changes) freed.insert(change.key);
  for (Change change : added) {
    if (const std::optional<Error> late = engine_.TurnAwayIfLate(change))
      return Invalid("the row ", Excerpt(change.doc), " comes too late: ", late->message);
    if (change.keyed && (!taken.insert(change.key).second ||
                         (engine_.Holds(table, change.key) && !freed.contains(change.key))))
      return Invalid("duplicate key: ", Excerpt(Value::List(KeyParts(change.key))),
                     " is already in ", Quote(intake.spec().name));
  }
  changes.insert(changes.end(), added.begin(), added.end());
  return std::move(changes);
}

absl::Status Session::Modify(const Syntax& statement, Outcome& outcome) {
  ASSIGN_OR_RETURN(std::vector<Change> changes, ChangesFor(statement, outcome));
  for (size_t i = 0; transaction_ && i < changes.size(); ++i) {
    transaction_->done.push_back(changes[i]);
    transaction_->undo.emplace_back(changes[i]).op =
        changes[i].op == Change::kDelete ? Change::kUpsert : Change::kDelete;
  }
  engine_.Stage(changes);
  ASSIGN_OR_RETURN(StepResult step, engine_.Step());
  if (!transaction_) outcome.step = std::move(step);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Change>> Session::ChangesFor(const Syntax& statement, Outcome& outcome) {
  const Syntax target = statement["relation"];
  Catalog catalog = CatalogForOnce();
  const std::string written = target.String("relname");
  const std::optional<std::string> name = catalog.Find(written, !target.IsQuoted());
  if (!name) return target.Refuse(UnknownName("table", written, engine_.spec().TableNames()));
  const std::optional<uint32_t> table = engine_.FindTable(*name);
  if (!table) return target.Refuse(Quote(*name), " is a view; change the tables that it reads");
  ASSIGN_OR_RETURN(const Lowered query, LowerChange(statement, *name, catalog));
  ASSIGN_OR_RETURN(const dbsp::ZSet rows, RunOnce(query, outcome));
  if (!outcome.errors.empty()) return statement.Refuse(outcome.errors[0].message);
  // A slip in a name would make a condition such as `x IS NULL` hold for every row.
  if (!outcome.warnings.empty()) return Invalid(outcome.warnings[0], " Nothing was changed.");
  int64_t count = 0;
  for (const dbsp::Row& row : rows) count += row.weight;
  outcome.summary = Cat(statement.FirstWords().substr(0, std::size("INSERT") - 1), " ", count);
  return statement.Blame(Admit(*table, rows));
}

// Each statement of a transaction is a step, so that the next can read it. At the end they are
// taken back, and a commit makes them again as one. The clock cannot go back, so it waits.
absl::Status Session::Transact(const Syntax& statement, Outcome& outcome) {
  const std::string_view kind = statement.Choice("kind");
  const bool begins = kind == "TRANS_STMT_BEGIN" || kind == "TRANS_STMT_START";
  if (!begins && kind != "TRANS_STMT_COMMIT" && kind != "TRANS_STMT_ROLLBACK")
    return statement.Unsupported(statement.FirstWords());
  RETURN_IF_ERROR(
      statement.RefuseAnyOf({{"options", "a transaction mode"}, {"chain", "AND CHAIN"}}));
  outcome.summary = begins ? "BEGIN" : kind.substr(std::size("TRANS_STMT"));
  if (begins == in_transaction()) {
    outcome.warnings.emplace_back(begins ? "a transaction is already open"
                                         : "no transaction is open");
    return absl::OkStatus();
  }
  std::optional<Transaction> ended =
      std::exchange(transaction_, begins ? std::optional(Transaction{}) : std::nullopt);
  engine_.HoldClock(true);
  if (begins) return absl::OkStatus();
  std::ranges::reverse(ended->undo);
  engine_.Stage(ended->undo);
  RETURN_IF_ERROR(engine_.Step().status());
  engine_.HoldClock(false);
  if (ended->failed) outcome.summary = "ROLLBACK";
  if (outcome.summary == "ROLLBACK") return absl::OkStatus();
  engine_.Stage(ended->done);
  ASSIGN_OR_RETURN(outcome.step, engine_.Step());
  return absl::OkStatus();
}

absl::Status Session::Dispatch(const Syntax& statement, Outcome& outcome) {
  if (statement.Is("TransactionStmt")) return Transact(statement, outcome);
  if (transaction_ && transaction_->failed)
    return statement.Refuse("the transaction has failed; end it with ROLLBACK");
  if (statement.Is("SelectStmt")) return Select(statement, outcome);
  if (statement.Is("ExplainStmt")) return Explain(statement, outcome);
  if (IsModification(statement)) return Modify(statement, outcome);
  if (statement.Is("CreateTableAsStmt") && !IsDefinition(statement))
    return statement.Unsupported("CREATE TABLE AS");
  if (!IsDefinition(statement) && !statement.Is("DropStmt"))
    return statement.Unsupported(statement.FirstWords());
  if (transaction_) return statement.Unsupported(statement.FirstWords(), " within a transaction");
  return statement.Is("DropStmt") ? Drop(statement, outcome) : Create(statement, outcome);
}

void Session::FailTransaction() {
  if (transaction_) transaction_->failed = true;
}

absl::StatusOr<Outcome> Session::Execute(const Syntax& statement) {
  Outcome outcome;
  const absl::Status status = Dispatch(statement, outcome);
  if (!status.ok() || !outcome.errors.empty()) FailTransaction();
  RETURN_IF_ERROR(status);
  return outcome;
}

}  // namespace freshet::sql
