// The routes that change tables and views.

#include <absl/strings/str_join.h>

#include <algorithm>

#include "cli/server/service.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/names.h"
#include "pipeline/spec/revision.h"

namespace freshet::cli::server {
namespace {

absl::StatusOr<Value> Enact(Service& service, Floor& floor, Revision revision,
                            std::span<const Amendment> amendments, const Finish& finish) {
  Engine& engine = floor.engine();
  RETURN_IF_ERROR(revision.CheckStages(engine.spec()));
  const std::vector<std::string> tables = engine.spec().TableNames();
  const bool changes_tables = tables != revision.spec.TableNames() ||
                              std::ranges::any_of(tables, [&](const std::string& name) {
                                return revision.stale.contains(name);
                              });
  const size_t warned = engine.warnings().size();
  RETURN_IF_ERROR(floor.Settle());
  ASSIGN_OR_RETURN(StepResult step, engine.Revise(std::move(revision)));
  for (const Amendment& amendment : amendments) service.amendments.Add(amendment);
  if (changes_tables) service.doors.CopyFrom(engine);
  service.figures.NoteRevision();
  Value answer = AnswerWith(engine.steps(), std::span(engine.warnings()).subspan(warned), finish);
  RETURN_IF_ERROR(floor.Publish(std::move(step)));
  service.board.NoteViewsOf(engine.spec());
  return answer;
}

// An entry that is refused may be right in itself.
absl::Status BlameReaders(const Spec& spec, const Entry& entry, const absl::Status& refusal) {
  std::set<std::string> readers = WithReaders(spec, {entry.name.text});
  readers.erase(entry.name.text);
  if (readers.empty() || !Revision::Of(spec, {&entry, 1}, readers).ok()) return refusal;
  return absl::FailedPreconditionError(Cat("this does not fit what reads it (",
                                           absl::StrJoin(readers, ", "),
                                           "): ", MessageOf(refusal)));
}

}  // namespace

Value AnswerWith(int64_t step, std::span<const std::string> warnings, const Finish& finish) {
  Value answer = MakeObject({{"step", Value::Int(step)}, {"warnings", TextList(warnings)}});
  if (finish) finish(answer);
  return answer;
}

absl::StatusOr<Value> Define(Service& service, Floor& floor, const Amendment& amendment,
                             const Finish& finish) {
  const Spec& spec = floor.engine().spec();
  ASSIGN_OR_RETURN(const Entry entry, amendment.EntryIn(spec));
  const Entry* before = spec.FindEntry(amendment.name);
  if (before != nullptr && before->module != entry.module)
    return absl::FailedPreconditionError(
        Cat(Quote(amendment.name), " is a ", before->module, "; drop it first"));
  if (TextOf(before) == TextOf(&entry)) return AnswerWith(floor.engine().steps(), {}, finish);
  if (before != nullptr && amendment.text.empty())
    return Invalid("the body is empty; to leave the table with no key and no columns, send {}");
  RETURN_IF_ERROR(service.amendments.CheckNoRowsLieUnder(amendment.name));
  absl::StatusOr<Revision> revision = Revision::Of(spec, {&entry, 1}, {});
  if (!revision.ok()) return BlameReaders(spec, entry, revision.status());
  return Enact(service, floor, *std::move(revision), {&amendment, 1}, finish);
}

absl::StatusOr<Value> Drop(Service& service, Floor& floor, const std::string& name, bool cascades,
                           const Finish& finish) {
  const Spec& spec = floor.engine().spec();
  const std::set<std::string> dropped = cascades ? WithReaders(spec, {name}) : std::set{name};
  absl::StatusOr<Revision> revision = Revision::Of(spec, {}, dropped);
  if (!revision.ok())
    return absl::FailedPreconditionError(
        Cat(MessageOf(revision.status()), "; cascade drops its readers too"));
  std::vector<Amendment> amendments;
  amendments.reserve(dropped.size());
  for (const std::string& each : dropped) amendments.push_back({Amendment::kDrop, each});
  return Enact(service, floor, *std::move(revision), amendments, finish);
}

absl::StatusOr<Reply> PutEntry(Service& service, const Request& request) {
  Amendment amendment{request.path[1] == "tables" ? Amendment::kTable : Amendment::kView,
                      request.name};
  ASSIGN_OR_RETURN(amendment.text, request.ReadShortBody());
  return service.Ask<Reply>([&](Floor& floor) -> absl::StatusOr<Reply> {
    const bool is_new = !floor.engine().Maintains(request.name);
    ASSIGN_OR_RETURN(const Value answer, Define(service, floor, amendment));
    return Reply::Json(answer, is_new ? 201 : 200);
  });
}

absl::StatusOr<Reply> DeleteEntry(Service& service, const Request& request) {
  const std::string cascade = request.Parameter("cascade").value_or("false");
  if (cascade != "true" && cascade != "false") return Invalid("cascade is true or false");
  return service.Ask<Reply>([&](Floor& floor) -> absl::StatusOr<Reply> {
    const bool of_table = request.path[1] == "tables";
    const Spec& spec = floor.engine().spec();
    std::vector<std::string> names = of_table ? spec.TableNames() : spec.ViewNames();
    std::erase_if(names, IsInternalName);
    if (std::ranges::count(names, request.name) == 0)
      return absl::NotFoundError(UnknownName(of_table ? "table" : "view", request.name, names));
    ASSIGN_OR_RETURN(const Value answer, Drop(service, floor, request.name, cascade == "true"));
    return Reply::Json(answer);
  });
}

}  // namespace freshet::cli::server
