#include "cli/answers.h"
#include "cli/console.h"
#include "expr/json/writer.h"
#include "pipeline/durable/contents.h"
#include "pipeline/durable/tables.h"

namespace freshet::cli {
namespace {

absl::Status PrintState(const Value& state) {
  const auto number = [&](const char* name) { return FieldOf(state, name).as_int(); };
  RETURN_IF_ERROR(
      PrintText(Cat("format ", number("format"), ", at step ", number("step"), ", with ",
                    Count(number("unconfirmed_steps"), "step"), " unconfirmed and ",
                    Count(number("documents_in_error"), "document"), " in error\n")));
  if (const Value* clock = state.Find("clock"))
    RETURN_IF_ERROR(PrintText(Cat("the clock is at ", clock->as_timestamp().ToString(), "\n")));
  for (const char* list : {"tables", "views", "positions", "sinks"}) {
    const std::span<const Value> rows = FieldOf(state, list).items();
    if (rows.empty()) continue;
    RETURN_IF_ERROR(PrintText("\n"));
    RETURN_IF_ERROR(PrintAnswer(sql::AnswerOf({rows.begin(), rows.end()}), {.output = "table"}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ExitStatus> StateCommand(const StateArguments& arguments, Console& console) {
  if (arguments.check || arguments.backup) {
    ASSIGN_OR_RETURN(const std::unique_ptr<durable::Archive> archive,
                     durable::Archive::Open(arguments.directory, durable::Access::kRead));
    if (arguments.check) {
      RETURN_IF_ERROR(archive->Verify());
      console.Say(Cat(arguments.directory, ": every file and record is sound"));
    }
    if (arguments.backup) {
      RETURN_IF_ERROR(archive->CopyTo(*arguments.backup));
      console.Say(Cat(arguments.directory, ": backed up to ", *arguments.backup));
    }
  }
  if (!arguments.drop.empty()) {
    ASSIGN_OR_RETURN(const std::unique_ptr<durable::Archive> archive,
                     durable::Archive::Open(arguments.directory, durable::Access::kWrite));
    for (const std::string& table : arguments.drop)
      RETURN_IF_ERROR(durable::DropTable(*archive, table));
    RETURN_IF_ERROR(archive->Commit());
    RETURN_IF_ERROR(archive->Settle());
    RETURN_IF_ERROR(archive->ShedDeadRows(/*mostly_added=*/false));
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<durable::Contents> contents,
                   durable::Contents::Open(arguments.backup.value_or(arguments.directory)));
  ASSIGN_OR_RETURN(const Value state, contents->Describe());
  RETURN_IF_ERROR(arguments.output == "json" ? PrintText(ToJson(state) + "\n") : PrintState(state));
  return kDone;
}

}  // namespace freshet::cli
