#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <iostream>

#include "cli/answers.h"
#include "cli/database.h"
#include "cli/prompt.h"
#include "dbsp/value/shape.h"
#include "expr/functions/sql/sql_function.h"
#include "pipeline/runtime/descriptor.h"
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

// Statements are gathered from lines until each ends.
struct Script {
  Place start;  // Of the pending text.
  bool numbers_lines = true;
  std::string pending;
};

class Shell {
 public:
  Shell(Database& database, Arguments arguments, Console& console)
      : database_(database), arguments_(std::move(arguments)), console_(console) {
    if (arguments_.output.empty()) arguments_.output = "table";
  }

  absl::StatusOr<ExitStatus> Run() {
    RETURN_IF_ERROR(Report(database_.Start()));
    const Prompt prompt([this] { return Words(); });
    if (prompt.is_interactive()) console_.Say("end a statement with ; and type \\? for help");
    Script script{{prompt.is_interactive() ? "input" : "stdin", 1}, !prompt.is_interactive()};
    std::string entry;
    for (std::string line; !quit_;) {
      const char* ready = database_.in_transaction() ? "freshet*> " : "freshet> ";
      const Prompt::Event event = prompt.Read(script.pending.empty() ? ready : "     ... ", line);
      if (event == Prompt::kEnded) break;
      if (event == Prompt::kInterrupted) line = script.pending = entry = "";
      entry += entry.empty() ? line : "\n" + line;
      TakeLine(line, script);
      if (script.pending.empty() && !entry.empty()) prompt.Remember(std::exchange(entry, ""));
    }
    if (!prompt.is_interactive()) RunStatements(script.pending, script.start);
    if (database_.in_transaction()) Check(Invalid("the open transaction was not committed"));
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
    if (!statements.ok()) database_.FailTransaction();
    Check(statements.status());
    for (size_t i = 0; statements.ok() && i < statements->size(); ++i)
      Check(RunStatement({(*statements)[i], text, start}));
  }

  absl::Status RunStatement(const Database::Statement& statement) {
    ASSIGN_OR_RETURN(const sql::Outcome outcome, database_.Execute(statement));
    for (const std::string& warning : outcome.warnings) console_.OnWarning(warning);
    if (outcome.answer) RETURN_IF_ERROR(PrintAnswer(*outcome.answer, arguments_));
    RETURN_IF_ERROR(PrintText(outcome.plan));
    console_.OnStep({.errors = outcome.errors});
    failed_ |= !outcome.errors.empty();
    if (!outcome.summary.empty()) std::cerr << outcome.summary + "\n";
    return outcome.step ? database_.Show(*outcome.step) : absl::OkStatus();
  }

  absl::Status Report(const absl::StatusOr<Database::Loaded>& loaded) {
    RETURN_IF_ERROR(loaded.status());
    failed_ |= loaded->has_rejects;
    if (!loaded->summary.empty()) std::cerr << loaded->summary + "\n";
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

  absl::StatusOr<std::string> Find(const std::string& written, bool only_views) const {
    ASSIGN_OR_RETURN(const std::vector<Database::Relation> relations, database_.Relations());
    std::vector<std::string> names;
    for (const Database::Relation& relation : relations) {
      if (!only_views || !relation.is_table) names.push_back(relation.name);
    }
    if (std::optional<std::string> name = NameIndex(names).Find(written, true)) return *name;
    return Invalid(UnknownName(only_views ? "view" : "table or view", written, names));
  }

  absl::Status List(bool tables, bool views) const {
    ASSIGN_OR_RETURN(const std::vector<Database::Relation> relations, database_.Relations());
    std::vector<Value> rows;
    for (const Database::Relation& relation : relations) {
      if (relation.is_table ? !tables : !views) continue;
      ASSIGN_OR_RETURN(const int64_t count, database_.CountRows(relation.name));
      rows.push_back(MakeObject({{"name", Value::Text(relation.name)},
                                 {"kind", Value::Text(relation.is_table ? "table" : "view")},
                                 {"key", Value::Text(absl::StrJoin(relation.key, ", "))},
                                 {"rows", Value::Int(count)}}));
    }
    return PrintAnswer({{"name", "kind", "key", "rows"}, std::move(rows)}, arguments_);
  }

  absl::Status Describe(const std::string& written) const {
    ASSIGN_OR_RETURN(const std::string name, Find(written, false));
    ASSIGN_OR_RETURN(const std::vector<Database::Column> columns, database_.ColumnsOf(name));
    std::vector<Value> rows;
    rows.reserve(columns.size());
    for (const auto& [column, type] : columns)
      rows.push_back(MakeObject({{"column", Value::Text(column)}, {"type", Value::Text(type)}}));
    return PrintAnswer({{"column", "type"}, std::move(rows)}, arguments_);
  }

  absl::Status Watch(bool start, const std::string& written) {
    ASSIGN_OR_RETURN(const std::string view, written.empty() ? written : Find(written, true));
    return database_.Watch(start, view);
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
    return name == "\\i" ? Include(operand) : Report(database_.Load(operand));
  }

  std::vector<std::string> Words() {
    std::vector<std::string> words = absl::StrSplit(std::string(kShellWords), ' ');
    for (const std::string& function : expr::FunctionTable::BuiltIn().Names()) {
      if (function.starts_with(expr::kSqlPrefix) &&
          absl::ascii_isalpha(function[expr::kSqlPrefix.size()]))
        words.push_back(function.substr(expr::kSqlPrefix.size()));
    }
    std::ranges::move(database_.Words(), std::back_inserter(words));
    return words;
  }

  Database& database_;
  Arguments arguments_;
  Console& console_;
  int open_files_ = 0;
  bool failed_ = false;
  bool quit_ = false;
};

}  // namespace

absl::StatusOr<ExitStatus> ShellCommand(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database,
                   arguments.server.empty() ? OpenLocalDatabase(arguments, console)
                                            : OpenRemoteDatabase(arguments, console));
  return Shell(*database, arguments, console).Run();
}

}  // namespace freshet::cli
