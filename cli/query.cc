#include <absl/strings/ascii.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "cli/answers.h"
#include "cli/inputs.h"
#include "cli/job.h"
#include "cli/remote_query.h"
#include "cli/signals.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/durable/contents.h"
#include "pipeline/durable/tables.h"
#include "pipeline/spec/nesting.h"
#include "pipeline/spec/spec_index.h"
#include "pipeline/spec/yaml.h"
#include "pipeline/sql/session.h"
#include "pipeline/text_list.h"

namespace freshet::cli {
namespace {

using ToAnswer = std::function<sql::Answer(const dbsp::ZSet&)>;

// The tables that only the query names, and that it reads within a WITH query of the same name.
// Unless the input has such a table, RECURSIVE was forgotten.
using Doubts = std::map<std::string, Place>;

void WarnOfRecursion(const std::string& table, const Place& place, std::string_view finding,
                     Console& console) {
  console.OnWarning(Cat(place.ToString(), ": ", Quote(table), " here is a table of the input",
                        finding, "; for the WITH query to read itself, write WITH RECURSIVE"));
}

// For when the input cannot be waited for.
void WarnOfAll(Doubts& doubts, Console& console) {
  for (const auto& [table, place] : std::exchange(doubts, {}))
    WarnOfRecursion(table, place, "", console);
}

// An input may hold other tables than the query's. Unless it is watched, a query's errors are
// those that are left at the end.
class QueryConsole : public Console {
 public:
  QueryConsole(const Job& job, Doubts doubts)
      : engine_(job.engine()), job_(job), doubts_(std::move(doubts)) {}

  // Once the input is read. It speaks only the first time.
  void SettleDoubts() {
    for (const auto& [table, place] : std::exchange(doubts_, {})) {
      if (job_.ChangesTo(table) == 0)
        WarnOfRecursion(table, place, ", which has had no change", *this);
    }
  }

  void OnStep(const StepResult& result) override {
    if (is_live_) Console::OnStep(result);
  }
  void OnSnapshotEnd(const std::string& /*file*/) override {}
  void OnUnknownTable(const std::string& name, const std::string& warning) override {
    if (engine_.FindTable(name)) return OnWarning(warning);
    // The query may have named the table, so the slip can be there as well as in the input.
    for (const std::string& table : engine_.spec().TableNames()) {
      if (EqualInAnyCase(name, table) || LooksLikeTypo(name, table))
        OnWarning(Cat("the input's changes for ", Quote(name),
                      " are skipped, as the table here is spelt ", Quote(table)));
    }
  }

 protected:
  const Engine& engine_;
  bool is_live_ = false;

 private:
  const Job& job_;
  Doubts doubts_;
};

// Draws the answer when the input pauses, and now and then while it does not.
class Watcher final : public QueryConsole, public Sink {
 public:
  Watcher(const Job& job, Doubts doubts, const Arguments& arguments, ToAnswer to_answer)
      : QueryConsole(job, std::move(doubts)),
        arguments_(arguments),
        to_answer_(std::move(to_answer)) {
    is_live_ = true;
  }

  absl::Status Write(const StepResult& result) override {
    step_ = result.step;
    stale_ |= !result.views.empty();
    return pace_.is_due() ? Flush() : absl::OkStatus();
  }
  int64_t acknowledged_step() const override { return step_; }
  void OnProgress(const RunSummary& /*so_far*/) override {}
  void OnSnapshotEnd(const std::string& /*file*/) override {
    if (++files_read_ >= arguments_.inputs.size()) SettleDoubts();
  }

  absl::Status Flush() override {
    if (!std::exchange(stale_, false)) return absl::OkStatus();
    const Pace::Clock::time_point start = Pace::Clock::now();
    ASSIGN_OR_RETURN(const dbsp::ZSet content, engine_.Read(kQueryView));
    RETURN_IF_ERROR(RedrawAnswer(to_answer_(content), arguments_));
    pace_.NoteDrawing(Pace::Clock::now() - start);
    return absl::OkStatus();
  }

 private:
  const Arguments& arguments_;
  ToAnswer to_answer_;
  int64_t step_ = 0;
  size_t files_read_ = 0;
  bool stale_ = true;
  Pace pace_;
};

// What a query reads.
struct Subject {
  Spec spec;
  std::shared_ptr<durable::Contents> stored;  // With --state.
  Doubts doubts;
};

// Leaves the subject only its doubts. Unless it is watched, all the input is one step.
absl::StatusOr<Job> StartQuery(Subject& subject, Arguments arguments, EngineOptions options,
                               Console& console) {
  Spec spec = std::move(subject.spec);
  const std::shared_ptr<durable::Contents> stored = std::move(subject.stored);
  arguments.follow = arguments.watch;
  if (!arguments.watch) arguments.batch = arguments.batch.value_or(INT64_MAX);
  if (stored == nullptr || !arguments.inputs.empty())
    RETURN_IF_ERROR(AddStagesOfInputs(arguments, spec));
  RETURN_IF_ERROR(CheckInputFlags(arguments, spec));
  // A spec's views are worked out anew, with the answers that the run remembered.
  options.durable = stored != nullptr && !arguments.spec.empty();
  // A CSV input takes its key's types from the stored rows, even those that the query filters out.
  options.attachable |= stored != nullptr && !arguments.inputs.empty();
  ASSIGN_OR_RETURN(Job job, Job::Start(std::move(spec), arguments, std::move(options), console));
  if (stored != nullptr) RETURN_IF_ERROR(stored->Fill(job.engine()));
  return job;
}

absl::StatusOr<RunSummary> ReadInputs(Job& job, Doubts doubts) {
  const Engine& engine = job.engine();
  QueryConsole console(job, std::move(doubts));
  absl::StatusOr<RunSummary> summary = job.Run(console);
  if (absl::IsAborted(summary.status())) console.Console::OnStep({.errors = engine.HeldErrors()});
  if (summary.ok() && WasInterrupted())
    return absl::AbortedError("interrupted before the end of the input");
  if (summary.ok()) console.SettleDoubts();
  return summary;
}

absl::StatusOr<ExitStatus> AnswerAsItStreams(const Arguments& arguments, Subject subject,
                                             const ToAnswer& to_answer, Console& console) {
  ASSIGN_OR_RETURN(Job job, StartQuery(subject, arguments, {.views = {kQueryView}}, console));
  Engine& engine = job.engine();
  RunSummary summary;
  if (arguments.watch) {
    Watcher watcher(job, std::move(subject.doubts), arguments, to_answer);
    ASSIGN_OR_RETURN(const StepResult first, engine.Step());
    watcher.OnStep(first);
    ASSIGN_OR_RETURN(summary, job.Run(watcher, &watcher));
    RETURN_IF_ERROR(watcher.Flush());
    watcher.SettleDoubts();
  } else {
    ASSIGN_OR_RETURN(summary, ReadInputs(job, std::move(subject.doubts)));
    ASSIGN_OR_RETURN(const dbsp::ZSet content, engine.Read(kQueryView));
    RETURN_IF_ERROR(PrintAnswer(to_answer(content), arguments));
    console.OnStep({.errors = engine.HeldErrors()});
  }
  return Conclude(summary, engine.held_error_count(), console);
}

// For a query whose names, or whose now(), only the input can settle.
absl::StatusOr<ExitStatus> AnswerOnceLoaded(const Arguments& arguments, Subject subject,
                                            const sql::Syntax& select, Console& console) {
  ASSIGN_OR_RETURN(Job job, StartQuery(subject, arguments, {.attachable = true}, console));
  Engine& engine = job.engine();
  ASSIGN_OR_RETURN(const RunSummary summary, ReadInputs(job, std::move(subject.doubts)));
  ASSIGN_OR_RETURN(const sql::Outcome outcome, sql::Session(engine).Execute(select));
  for (const std::string& warning : outcome.warnings) console.OnWarning(warning);
  std::vector<Error> errors = engine.HeldErrors();
  errors.insert(errors.end(), outcome.errors.begin(), outcome.errors.end());
  console.OnStep({.errors = errors});
  if (arguments.strict && !errors.empty()) return StoppedAtFailingDocument();
  RETURN_IF_ERROR(PrintAnswer(*outcome.answer, arguments));
  int64_t failing = 0;
  for (const Error& error : errors) failing += error.copies;
  return Conclude(summary, failing, console);
}

// The list's inputs are all the tables, in their order.
absl::StatusOr<ExitStatus> AnswerOps(const Arguments& arguments, Subject subject,
                                     Console& console) {
  const Spec& tables = subject.spec;
  ASSIGN_OR_RETURN(
      const Located ops,
      ParseYaml(arguments.query.substr(arguments.query.starts_with(" -") ? 1 : 0), "query"));
  if (subject.stored != nullptr)
    return Invalid("--state takes a query in SQL, which names what it reads");
  if (tables.tables.empty())
    return Invalid("say which table the ops read: give an input as TABLE=FILE");
  std::vector<Value> inputs;
  for (const std::string& name : tables.TableNames()) inputs.push_back(Value::Text(name));
  Located view =
      Located::From(MakeObject({{"inputs", Value::List(inputs)}, {"ops", kNull}}), ops.place);
  view.items.back() = ops;
  ASSIGN_OR_RETURN(subject.spec, tables.WithViews({{kQueryView, view}}));
  const auto to_answer = [](const dbsp::ZSet& content) {
    return sql::AnswerOf(sql::CopiesOf(content));
  };
  return AnswerAsItStreams(arguments, std::move(subject), to_answer, console);
}

bool IsOpsList(const std::string& query) {
  const absl::string_view text = absl::StripLeadingAsciiWhitespace(query);
  return !text.empty() &&
         (text[0] == '[' || text[0] == '{' || (text[0] == '-' && text.substr(0, 2) != "--"));
}

absl::StatusOr<Subject> SubjectOf(const Arguments& arguments) {
  Subject subject;
  ASSIGN_OR_RETURN(subject.spec, LoadIfNamed(arguments));
  if (!arguments.state.empty()) {
    ASSIGN_OR_RETURN(subject.stored, durable::Contents::Open(arguments.state));
    RETURN_IF_ERROR(subject.stored->Complete(subject.spec));
  }
  RETURN_IF_ERROR(AddTablesOfInputs(arguments, subject.spec));
  return subject;
}

// A file of changes may hold any table.
void DeclareTables(const std::vector<sql::Mention>& mentions, const Arguments& arguments,
                   Subject& subject, Console& console) {
  const auto names_its_table = [](const std::string& input) {
    return InputArgument(input).table.has_value();
  };
  const bool reads_changes = (arguments.inputs.empty() && subject.stored == nullptr) ||
                             !std::ranges::all_of(arguments.inputs, names_its_table);
  if (!reads_changes || !arguments.spec.empty()) return;
  const SpecIndex known(subject.spec);
  NameIndex declared;
  for (const auto& [name, place, is_in_namesake] : mentions) {
    if (known.Find(name, true)) continue;
    const std::optional<std::string> earlier = declared.Find(name, true);
    if (is_in_namesake) subject.doubts.emplace(earlier.value_or(name), place);
    if (earlier) continue;
    declared.Add(name);
    subject.spec.tables.push_back({name});
    if (isatty(STDERR_FILENO) != 0 && arguments.format != "json" && arguments.format != "csv" &&
        arguments.format != "k8s")
      console.Say(Cat(Quote(name),
                      " has no key, so each upsert adds a row; give it one as in --key ", name,
                      "=id"));
  }
}

// A --key makes its table, so a slip in the name would leave the one that was meant a bag.
void WarnOfStrayKeys(const std::vector<sql::Mention>& mentions, const Arguments& arguments,
                     const Spec& spec, Console& console) {
  const NameIndex named(TextsOf(mentions, &sql::Mention::name));
  std::vector<std::string> bags;
  for (const TableSpec& table : spec.tables) {
    if (table.key.empty() && named.Find(table.name, true)) bags.push_back(table.name);
  }
  for (const std::string& key : arguments.keys) {
    const std::string table = key.substr(0, key.find('='));
    const auto feeds_it = [&](const std::string& input) {
      return InputArgument(input).table == table;
    };
    if (!bags.empty() && !named.Find(table, true) &&
        std::ranges::none_of(arguments.inputs, feeds_it))
      console.OnWarning(Cat("--key ", key, ": the query", HasNo("table", table, bags)));
  }
}

}  // namespace

absl::StatusOr<ExitStatus> QueryCommand(Arguments arguments, Console& console) {
  if (!arguments.server.empty()) {
    if (IsOpsList(arguments.query)) return Invalid("--server takes a query in SQL");
    return AnswerFromServer(arguments, console);
  }
  ASSIGN_OR_RETURN(Subject subject, SubjectOf(arguments));
  if (subject.stored != nullptr && arguments.clock.empty()) {
    ASSIGN_OR_RETURN(const ClockSource clock,
                     durable::StoredClockSource(subject.stored->archive()));
    if (clock.kind != ClockSource::kWall) arguments.clock = "input";  // It stays as it is stored.
  }
  Spec& spec = subject.spec;
  if (IsOpsList(arguments.query)) return AnswerOps(arguments, std::move(subject), console);

  ASSIGN_OR_RETURN(const sql::Syntax select, sql::ParseQuery(arguments.query, {"query", 1}));
  const std::vector<sql::Mention> mentions = sql::RelationsNamed(select);
  DeclareTables(mentions, arguments, subject, console);
  WarnOfStrayKeys(mentions, arguments, spec, console);
  if (arguments.inputs.empty() && isatty(STDIN_FILENO) != 0) WarnOfAll(subject.doubts, console);
  sql::Catalog catalog = sql::Catalog::Of(spec);
  if (!arguments.watch) catalog.now = WallClock();
  const bool waits_for_clock = !arguments.clock.empty() && arguments.clock != "wall";
  const absl::StatusOr<sql::LoweredQuery> query = sql::LowerQuery(select, catalog);
  if ((catalog.wants_survey || waits_for_clock) && !arguments.watch)
    return AnswerOnceLoaded(arguments, std::move(subject), select, console);
  if (!query.ok()) {
    WarnOfAll(subject.doubts, console);
    return query.status();
  }
  query->AddTo(spec);
  RETURN_IF_ERROR(CheckNesting(spec));
  return AnswerAsItStreams(
      arguments, std::move(subject),
      [&](const dbsp::ZSet& content) { return query->AnswerFrom(content); }, console);
}

}  // namespace freshet::cli
