#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <set>

#include "cli/answers.h"
#include "cli/inputs.h"
#include "cli/job.h"
#include "cli/prompt.h"
#include "connectors/file/line_sink.h"
#include "dbsp/value/shape.h"
#include "expr/functions/sql/sql_function.h"
#include "expr/json/writer.h"
#include "pipeline/sql/bind/typed.h"
#include "pipeline/sql/session.h"
#include "pipeline/sql/text.h"

namespace freshet::cli {
namespace {

constexpr std::string_view kShellHelp = R"(A statement ends with a semicolon, and may span lines:
  CREATE TABLE, CREATE VIEW, DROP TABLE, DROP VIEW, INSERT, UPDATE, DELETE,
  BEGIN, COMMIT, ROLLBACK, SELECT, EXPLAIN
A command is one line:
  \d [NAME]          list the tables and views, or the columns of one
  \dt, \dv           list only the tables, or only the views
  \load TABLE=FILE   add a file's documents to a table, which is made if need be
  \load FILE         apply a file of changes
  \i FILE            run a file of statements and commands
  \watch VIEW        print the view's deltas after each statement
  \unwatch [VIEW]    stop that, for one view or for all
  \?, \q             this help; leave
)";

constexpr std::string_view kShellWords =
    R"(\d \dt \dv \load \i \watch \unwatch \q ALL AND BEGIN BETWEEN CASE COMMIT CREATE CROSS DELETE DESC DISTINCT DROP ELSE END )"
    "EXCEPT EXISTS EXPLAIN FILTER FROM FULL GROUP HAVING ILIKE INSERT INTERSECT INTERVAL INTO JOIN "
    "LATERAL LEFT LIKE LIMIT NOT NULL OFFSET ORDER OVER PARTITION PRIMARY RIGHT ROLLBACK SELECT "
    "SET "
    "TABLE THEN UNION UPDATE USING VALUES VIEW WHEN WHERE WITH";

// Passes on the deltas of the views that are watched.
class WatchedViews final : public Sink {
 public:
  std::set<std::string>& names() { return names_; }

  absl::Status Write(const StepResult& result) override {
    StepResult watched{.step = result.step};
    std::ranges::copy_if(result.views, std::back_inserter(watched.views),
                         [&](const ViewChange& change) { return names_.contains(change.view); });
    return lines_.Write(watched);
  }
  int64_t acknowledged_step() const override { return lines_.acknowledged_step(); }

 private:
  std::set<std::string> names_;
  LineSink lines_{Descriptor::CopyOf(STDOUT_FILENO), {}};
};

Spec WithoutStages(Spec spec) {
  spec.stages.clear();
  for (TableSpec& table : spec.tables) table.inputs.clear();
  return spec;
}

absl::Status AddFiles(const Arguments& arguments, Spec& spec) {
  for (const std::string& input : arguments.inputs) {
    if (InputArgument(input).path == "-")
      return Invalid("the shell reads statements from stdin, so an input must be a file");
  }
  RETURN_IF_ERROR(AddTablesOfInputs(arguments, spec));
  return arguments.inputs.empty() ? absl::OkStatus() : AddStagesOfInputs(arguments, spec);
}

// Statements are gathered from lines until each ends.
struct Script {
  Place start;  // Of the pending text.
  bool numbers_lines = true;
  std::string pending;
};

class Shell {
 public:
  Shell(Job& job, Arguments arguments, Console& console)
      : job_(job),
        engine_(job.engine()),
        session_(engine_),
        arguments_(std::move(arguments)),
        console_(console) {
    if (arguments_.output.empty()) arguments_.output = "table";
  }

  absl::StatusOr<ExitStatus> Run() {
    RETURN_IF_ERROR(engine_.spec().stages.empty() ? Show(engine_.Step()) : Load(job_));
    const Prompt prompt([this] { return Words(); });
    if (prompt.is_interactive()) console_.Say("end a statement with ; and type \\? for help");
    Script script{{prompt.is_interactive() ? "input" : "stdin", 1}, !prompt.is_interactive()};
    std::string entry;
    for (std::string line; !quit_;) {
      const char* ready = session_.in_transaction() ? "freshet*> " : "freshet> ";
      const Prompt::Event event = prompt.Read(script.pending.empty() ? ready : "     ... ", line);
      if (event == Prompt::kEnded) break;
      if (event == Prompt::kInterrupted) line = script.pending = entry = "";
      entry += entry.empty() ? line : "\n" + line;
      TakeLine(line, script);
      if (script.pending.empty() && !entry.empty()) prompt.Remember(std::exchange(entry, ""));
    }
    if (!prompt.is_interactive()) RunStatements(script.pending, script.start);
    if (session_.in_transaction()) Check(Invalid("the open transaction was not committed"));
    return failed_ && !prompt.is_interactive() ? kDoneWithErrors : kDone;
  }

 private:
  void Check(const absl::Status& status) {
    quit_ |= absl::IsCancelled(status);
    if (status.ok() || absl::IsCancelled(status)) return;
    console_.Say(MessageOf(status));
    failed_ = true;
  }

  void TakeLine(const std::string& line, Script& script) {
    const std::string command(absl::StripAsciiWhitespace(line));
    const bool leaves = command == "quit" || command == "exit";
    if (script.pending.empty() && (command.starts_with('\\') || leaves || command == "help")) {
      Check(RunShellCommand(command));
      script.start.line += script.numbers_lines ? 1 : 0;
      return;
    }
    script.pending += line + "\n";
    // Looking again costs the whole text, so it waits for a line that could end a statement.
    if (line.find(';') == line.npos && script.pending.size() > line.size() + 1 &&
        line.find("*/") == line.npos)
      return;
    for (sql::Extent extent = sql::ExtentOf(script.pending); !script.pending.empty() && !quit_;
         extent = sql::ExtentOf(script.pending)) {
      const size_t size = extent.begun ? extent.first_statement : script.pending.size();
      if (size == 0) break;
      const std::string text = script.pending.substr(0, size);
      script.pending.erase(0, size);
      RunStatements(text, script.start);
      if (script.numbers_lines) script.start.line += std::ranges::count(text, '\n');
      // A command may follow a statement on its line.
      if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(script.pending), "\\"))
        return TakeLine(std::exchange(script.pending, ""), script);
    }
  }

  void RunStatements(const std::string& text, const Place& start) {
    const absl::StatusOr<std::vector<sql::Syntax>> statements = sql::Parse(text, start);
    if (!statements.ok()) session_.FailTransaction();
    Check(statements.status());
    for (size_t i = 0; statements.ok() && i < statements->size(); ++i)
      Check(RunStatement((*statements)[i]));
  }

  absl::Status RunStatement(const sql::Syntax& statement) {
    ASSIGN_OR_RETURN(const sql::Outcome outcome, session_.Execute(statement));
    words_.reset();
    for (const std::string& warning : outcome.warnings) console_.OnWarning(warning);
    if (outcome.answer) RETURN_IF_ERROR(PrintAnswer(*outcome.answer, arguments_));
    RETURN_IF_ERROR(PrintText(outcome.plan));
    console_.OnStep({.errors = outcome.errors});
    failed_ |= !outcome.errors.empty();
    if (!outcome.summary.empty()) std::cerr << outcome.summary + "\n";
    const std::vector<std::string> views = engine_.spec().ViewNames();
    std::erase_if(watched_.names(),
                  [&](const std::string& name) { return std::ranges::count(views, name) == 0; });
    return outcome.step ? Show(*outcome.step) : absl::OkStatus();
  }

  absl::Status Show(const absl::StatusOr<StepResult>& step) {
    RETURN_IF_ERROR(step.status());
    console_.OnStep(*step);
    return watched_.Write(*step);
  }

  absl::Status Load(const std::string& input) {
    if (session_.in_transaction()) return Invalid("a file cannot be loaded within a transaction");
    Arguments one = arguments_;
    one.inputs = {input};
    Spec wider = WithoutStages(engine_.spec());
    RETURN_IF_ERROR(AddFiles(one, wider));
    ASSIGN_OR_RETURN(Job job, job_.WithStagesOf(wider));
    if (wider.tables.size() > engine_.tables().size()) {
      const std::string path = InputArgument(input).path;
      if (access(path.c_str(), R_OK) != 0) return SystemError(path);
      RETURN_IF_ERROR(engine_.Attach(WithoutStages(std::move(wider))).status());
    }
    return Load(job);
  }

  absl::Status Load(Job& job) {
    words_.reset();
    Console progress;  // Its clock starts now.
    ASSIGN_OR_RETURN(const RunSummary summary, job.Run(progress, &watched_));
    std::signal(SIGINT, SIG_DFL);
    std::signal(SIGTERM, SIG_DFL);
    failed_ |= summary.rejected_records > 0;
    std::cerr << Cat("LOAD ", summary.changes, WasInterrupted() ? ", interrupted\n" : "\n");
    return absl::OkStatus();
  }

  absl::Status Include(const std::string& path) {
    constexpr int kDeepest = 16;
    if (open_files_ == kDeepest)
      return Invalid(path, ": files run one another more than ", kDeepest, " deep");
    ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(path));
    ++open_files_;
    Script script{{path, 1}};
    for (const absl::string_view line : absl::StrSplit(text, '\n')) {
      if (!quit_) TakeLine(std::string(line), script);
    }
    RunStatements(script.pending, script.start);
    --open_files_;
    return absl::OkStatus();
  }

  static absl::StatusOr<std::string> Among(const std::vector<std::string>& names,
                                           std::string_view kind, const std::string& written) {
    if (std::optional<std::string> name = sql::Catalog{names}.Find(written, true)) return *name;
    return Invalid(UnknownName(kind, written, names));
  }

  absl::Status List(bool tables, bool views) const {
    std::vector<Value> rows;
    for (const std::string& name : sql::Catalog::Of(engine_.spec()).names) {
      const bool is_table = engine_.FindTable(name).has_value();
      if (is_table ? !tables : !views) continue;
      ASSIGN_OR_RETURN(const dbsp::ZSet content, engine_.Read(name));
      int64_t count = 0;
      for (const dbsp::Row& row : content) count += row.weight;
      std::string key;
      for (const expr::Path& part : engine_.spec().HeadingOf(name).key)
        key += Cat(key.empty() ? "" : ", ", part.ToString());
      rows.push_back(MakeObject({{"name", Value::Text(name)},
                                 {"kind", Value::Text(is_table ? "table" : "view")},
                                 {"key", Value::Text(key)},
                                 {"rows", Value::Int(count)}}));
    }
    return PrintAnswer({{"name", "kind", "key", "rows"}, std::move(rows)}, arguments_);
  }

  // Those that are known, and then those that documents have.
  std::vector<Heading::Field> ColumnsOf(const std::string& name) const {
    Heading heading = engine_.spec().HeadingOf(name);
    for (const std::string& field :
         heading.open ? session_.FieldsOf(name) : std::vector<std::string>()) {
      if (std::ranges::count(heading.fields, field, &Heading::Field::name) == 0)
        heading.fields.push_back({field});
    }
    return heading.fields;
  }

  absl::Status Describe(const std::string& written) const {
    ASSIGN_OR_RETURN(const std::string name,
                     Among(sql::Catalog::Of(engine_.spec()).names, "table or view", written));
    std::vector<Value> rows;
    for (const Heading::Field& field : ColumnsOf(name))
      rows.push_back(MakeObject(
          {{"column", Value::Text(field.name)}, {"type", Value::Text(sql::NameOf(field.type))}}));
    return PrintAnswer({{"column", "type"}, std::move(rows)}, arguments_);
  }

  absl::Status Watch(bool start, const std::string& written) {
    if (!start && written.empty()) {
      watched_.names().clear();
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const std::string view, Among(engine_.spec().ViewNames(), "view", written));
    start ? void(watched_.names().insert(view)) : void(watched_.names().erase(view));
    return absl::OkStatus();
  }

  // All after the command's name is its operand, so that a file's name may hold spaces.
  absl::Status RunShellCommand(const std::string& line) {
    const std::string text = line.substr(0, line.find_last_not_of(';') + 1);
    const size_t space = std::min(text.find_first_of(" \t"), text.size());
    const std::string name = text.substr(0, space);
    const std::string operand(absl::StripAsciiWhitespace(text.substr(space)));
    if (name == "\\q" || name == "quit" || name == "exit") return absl::CancelledError();
    if (name == "\\?" || name == "help") return PrintText(kShellHelp);
    if (name == "\\d" || name == "\\dt" || name == "\\dv")
      return operand.empty() ? List(name != "\\dv", name != "\\dt") : Describe(operand);
    if (name == "\\unwatch") return Watch(false, operand);
    if (name != "\\watch" && name != "\\i" && name != "\\load")
      return Invalid("unknown command ", name, "; \\? lists them");
    if (operand.empty()) return Invalid(name, " needs a ", name == "\\watch" ? "view" : "file");
    if (name == "\\watch") return Watch(true, operand);
    return name == "\\i" ? Include(operand) : Load(operand);
  }

  const std::vector<std::string>& Words() {
    if (words_) return *words_;
    std::vector<std::string>& words = words_.emplace(absl::StrSplit(std::string(kShellWords), ' '));
    for (const std::string& function : expr::FunctionTable::BuiltIn().Names()) {
      if (function.starts_with(expr::kSqlPrefix) &&
          absl::ascii_isalpha(function[expr::kSqlPrefix.size()]))
        words.push_back(function.substr(expr::kSqlPrefix.size()));
    }
    for (const std::string& name : sql::Catalog::Of(engine_.spec()).names) {
      words.push_back(name);
      std::ranges::transform(ColumnsOf(name), std::back_inserter(words), &Heading::Field::name);
    }
    return words;
  }

  Job& job_;
  Engine& engine_;
  sql::Session session_;
  Arguments arguments_;
  Console& console_;
  WatchedViews watched_;
  std::optional<std::vector<std::string>> words_;  // For completion, until the next change.
  int open_files_ = 0;
  bool failed_ = false;
  bool quit_ = false;
};

bool IsSpecFile(const std::string& path) {
  const std::string extension =
      absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
  return !InputArgument(path).table && (extension == ".yaml" || extension == ".yml" ||
                                        extension == ".json" || extension == ".sql");
}

absl::StatusOr<ExitStatus> OpenShell(Arguments arguments, Console& console) {
  Spec spec;
  if (!arguments.inputs.empty() && IsSpecFile(arguments.inputs[0])) {
    arguments.spec = arguments.inputs[0];
    ASSIGN_OR_RETURN(spec, Spec::Load(arguments.spec));
    arguments.inputs.erase(arguments.inputs.begin());
  }
  if (std::ranges::count(spec.stages, "stdin", &StageSpec::module) != 0) {
    console.OnWarning("the shell reads statements from stdin, so the spec's pipeline does not run");
    spec = WithoutStages(std::move(spec));
  }
  RETURN_IF_ERROR(AddFiles(arguments, spec));
  arguments.keys.clear();
  ASSIGN_OR_RETURN(Job job, Job::Start(std::move(spec), arguments, {.attachable = true}, console));
  return Shell(job, std::move(arguments), console).Run();
}

}  // namespace

ExitStatus ShellCommand(const Arguments& arguments) {
  Console console;
  return ExitStatusOf(OpenShell(arguments, console), console);
}

}  // namespace freshet::cli
