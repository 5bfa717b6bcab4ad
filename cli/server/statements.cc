// POST /v1/query. What reads rows runs in a fork; only the changes that it works out come back.

#include "cli/server/forked.h"
#include "cli/server/guard.h"
#include "cli/server/service.h"
#include "dbsp/value/shape.h"
#include "dbsp/workers.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "pipeline/durable/codec.h"
#include "pipeline/sql/definitions.h"
#include "pipeline/sql/session.h"

namespace freshet::cli::server {
namespace {

struct Question {
  sql::Syntax statement;
  std::optional<int64_t> after_step;
  std::optional<int64_t> limit;

  static absl::StatusOr<Question> From(const std::string& body);
};

absl::StatusOr<Question> Question::From(const std::string& body) {
  const absl::StatusOr<Value> json = ParseJson(body);
  if (!json.ok() || !FieldOf(*json, "sql").is_text()) {
    return Invalid(R"(the body is JSON such as {"sql":"SELECT 1"})",
                   json.ok() ? "" : Cat(": ", MessageOf(json.status())));
  }
  RETURN_IF_ERROR(
      Located::From(*json, {"the body"}).ExpectSettings("a query", {"sql", "after_step", "limit"}));
  Question question;
  for (const auto& [name, number] :
       {std::pair("after_step", &question.after_step), {"limit", &question.limit}}) {
    const Value& given = FieldOf(*json, name);
    if (given.is_null()) continue;
    if (!given.is_int() || given.as_int() < 0) return Invalid(name, " is a whole number from 0");
    *number = given.as_int();
  }
  ASSIGN_OR_RETURN(const auto statements,
                   sql::Parse(FieldOf(*json, "sql").as_text(), {"query", 1}));
  if (statements.empty()) return Invalid("the query is empty");
  if (statements.size() > 1)
    return statements[1].Refuse("a request has one statement, and a second starts here");
  question.statement = statements[0];
  return question;
}

sql::Session SessionInFork(Engine& engine) {
  engine.workers().WorkAlone();
  return sql::Session(engine, /*may_call_plugins=*/false);
}

absl::StatusOr<std::string> AnswerInFork(Engine& engine, const Question& question) {
  constexpr size_t kMostErrors = 100;
  Value answer = MakeObject({{"step", Value::Int(engine.steps())}});
  const auto set = [&](std::string_view name, const Value& value) {
    answer.Set(Value::Text(name), value);
  };
  ASSIGN_OR_RETURN(sql::Outcome outcome, SessionInFork(engine).Execute(question.statement));
  for (Error& held : engine.HeldErrors()) {
    if (outcome.inputs.contains(held.stage)) outcome.errors.push_back(std::move(held));
  }
  set("warnings", TextList(outcome.warnings));
  if (!outcome.answer) {
    set("plan", Value::Text(outcome.plan));
    return ToJson(answer);
  }
  const std::span<const Value> rows = outcome.answer->rows;
  set("columns", TextList(outcome.answer->columns));
  set("row_count", Value::Int(std::ssize(rows)));
  set("rows",
      Value::List(rows.first(std::min(std::ssize(rows), question.limit.value_or(INT64_MAX)))));
  std::vector<Value> errors;
  int64_t error_count = 0;
  for (const Error& error : outcome.errors) {
    if (errors.size() < kMostErrors) errors.push_back(error.ToValue());
    error_count += error.copies;
  }
  set("error_count", Value::Int(error_count));
  set("errors", Value::List(errors));
  return ToJson(answer);
}

absl::StatusOr<Reply> Select(Service& service, const Question& question) {
  const auto fork = [&](Floor& floor) -> absl::StatusOr<std::unique_ptr<Forked>> {
    RETURN_IF_ERROR(floor.Settle());
    return Forked::Start([&] { return AnswerInFork(floor.engine(), question); });
  };
  ASSIGN_OR_RETURN(const auto copy, service.Ask<std::unique_ptr<Forked>>(fork));
  Reply reply;
  ASSIGN_OR_RETURN(reply.body, copy->Finish(service.settings));
  reply.body += "\n";
  return reply;
}

// The summary, and then each change as [is a delete, is keyed, table, key, document].
absl::StatusOr<std::string> ChangesInFork(Engine& engine, const sql::Syntax& statement) {
  sql::Outcome outcome;
  ASSIGN_OR_RETURN(const std::vector<Change> changes,
                   SessionInFork(engine).ChangesFor(statement, outcome));
  durable::Encoder encoder;
  encoder.Append(Value::Text(outcome.summary));
  for (const Change& change : changes) {
    encoder.Append(
        Value::List({Value::Bool(change.op == Change::kDelete), Value::Bool(change.keyed),
                     Value::Int(change.table), change.key, change.doc}));
  }
  return std::string(encoder.bytes());
}

// The engine waits for the fork, so that nothing comes between what it reads and what it writes.
absl::StatusOr<Value> Modify(Service& service, Floor& floor, const sql::Syntax& statement,
                             const Receipts::Claim& claim) {
  RETURN_IF_ERROR(floor.Settle());
  ASSIGN_OR_RETURN(const auto copy,
                   Forked::Start([&] { return ChangesInFork(floor.engine(), statement); }));
  ASSIGN_OR_RETURN(const std::string bytes, copy->Finish(service.settings));
  std::string_view rest = bytes;
  durable::Decoder decoder;
  Value answer = MakeObject({{"step", Value::Int(floor.engine().steps() + 1)},
                             {"warnings", Value::List({})},
                             {"summary", decoder.Take(rest).value_or(kNull)}});
  std::vector<Change> changes;
  while (const std::optional<Value> sent = rest.empty() ? std::nullopt : decoder.Take(rest)) {
    const Value& parts = *sent;
    changes.push_back({.op = parts[0].as_bool() ? Change::kDelete : Change::kUpsert,
                       .keyed = parts[1].as_bool(),
                       .table = static_cast<uint32_t>(parts[2].as_int()),
                       .doc = parts[4],
                       .key = parts[3]});
  }
  if (!rest.empty()) return absl::InternalError("the statement's changes cannot be read back");
  service.receipts.Add(claim, answer);
  RETURN_IF_ERROR(floor.Submit(changes));
  return answer;
}

absl::StatusOr<Value> CreateOrDrop(Service& service, Floor& floor, const sql::Syntax& statement,
                                   const Receipts::Claim& claim) {
  const Engine& engine = floor.engine();
  const auto receipt_for = [&](const std::string& summary) -> Finish {
    return [&, summary](Value& answer) {
      answer.Set(Value::Text("summary"), Value::Text(summary));
      service.receipts.Add(claim, answer);
    };
  };
  if (statement.Is("DropStmt")) {
    ASSIGN_OR_RETURN(const sql::Dropping dropping, sql::Dropping::Of(statement, engine.spec()));
    const Finish finish = receipt_for(dropping.Summary());
    if (!dropping.name) return AnswerWith(engine.steps(), {}, finish);
    return Drop(service, floor, *dropping.name, dropping.cascades, finish);
  }
  ASSIGN_OR_RETURN(const sql::Creation definition, sql::Creation::Of(statement));
  const std::string& name = definition.entry.name.text;
  const Finish finish = receipt_for(definition.query ? "CREATE VIEW" : "CREATE TABLE");
  if (!engine.Maintains(name) || definition.replaces)
    return Define(service, floor, {Amendment::kStatement, name, statement.Source()}, finish);
  if (definition.may_exist) return AnswerWith(engine.steps(), {}, finish);
  return absl::FailedPreconditionError(Cat("the name ", Quote(name), " is taken"));
}

}  // namespace

absl::StatusOr<Reply> PostQuery(Service& service, const Request& request) {
  ASSIGN_OR_RETURN(const std::string body, request.ReadShortBody());
  ASSIGN_OR_RETURN(const Question question, Question::From(body));
  const sql::Syntax& statement = question.statement;
  const bool only_reads = statement.Is("SelectStmt") || statement.Is("ExplainStmt");
  const bool modifies = sql::IsModification(statement);
  if (!only_reads && !modifies && !sql::IsDefinition(statement) && !statement.Is("DropStmt")) {
    return statement.Is("CreateTableAsStmt")
               ? statement.Unsupported("CREATE TABLE AS")
               : statement.Unsupported(statement.FirstWords(), " on a server");
  }
  if (!only_reads) RETURN_IF_ERROR(CheckMayWrite(request));
  if (question.after_step &&
      !service.board.WaitForStepOtherThan(*question.after_step, std::chrono::seconds(10)))
    return Reply{.status = 204};

  const Quota::Lease turn =
      service.statements.Take(1, std::chrono::seconds(service.settings.query_seconds));
  if (turn == nullptr)
    return absl::UnavailableError(Cat(Service::kStatementsAtOnce, " other statements are running"));
  if (only_reads) return Select(service, question);
  ASSIGN_OR_RETURN(const Receipts::Claim claim, Receipts::Claim::Of(request, body));
  const auto write = [&](Floor& floor) -> absl::StatusOr<Value> {
    if (modifies) return Modify(service, floor, statement, claim);
    const int64_t before = floor.engine().steps();
    ASSIGN_OR_RETURN(Value answer, CreateOrDrop(service, floor, statement, claim));
    // Even a statement with nothing to do needs a step, to store its receipt.
    if (!claim.key.empty() && floor.engine().steps() == before) RETURN_IF_ERROR(floor.Submit({}));
    return answer;
  };
  ASSIGN_OR_RETURN(const Value answer, service.WriteOnce(claim, write));
  return Reply::Json(answer);
}

}  // namespace freshet::cli::server
