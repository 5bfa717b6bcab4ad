#include "pipeline/spec/revision.h"

#include <algorithm>

#include "expr/json/writer.h"

namespace freshet {
namespace {

// What a sink is told of a view when it is opened.
std::vector<std::string> OutlineOf(const Spec& spec, const std::string& view) {
  std::vector<std::string> outline;
  for (const expr::Path& part : spec.FindView(view)->key)
    outline.push_back(Cat("key ", part.ToString()));
  for (const Heading::Field& field : spec.HeadingOf(view).fields) outline.push_back(field.name);
  return outline;
}

absl::Status RefuseWired(const std::string& name, std::string_view how, const std::string& stage) {
  const std::string other =
      IsInternalName(stage) ? "the command's own input" : Cat("stage ", Quote(stage));
  return absl::FailedPreconditionError(
      Cat(Quote(name), " ", how, " ", other, ", so this can be changed only in the spec"));
}

}  // namespace

absl::Status CheckReadsNoneOf(const ViewSpec& view, const std::set<std::string>& dropped) {
  for (const std::string& input : plan::NamesScanned(*view.plan)) {
    if (dropped.contains(input))
      return absl::FailedPreconditionError(Cat("view ", Quote(view.owner()), " reads ",
                                               Quote(input), "; drop or change that view first"));
  }
  return absl::OkStatus();
}

std::set<std::string> WithReaders(const Spec& spec, std::set<std::string> names) {
  for (const ViewSpec& view : spec.views) {
    for (const std::string& input : plan::NamesScanned(*view.plan)) {
      if (names.contains(input)) names.insert(view.owner());
    }
  }
  return names;
}

absl::StatusOr<Revision> Revision::Of(const Spec& before, std::span<const Entry> entries,
                                      const std::set<std::string>& dropped) {
  std::set<std::string> named = dropped;
  for (const Entry& entry : entries) named.insert(entry.name.text);
  std::set<std::string> stale = WithReaders(before, named);
  std::erase_if(stale, [&](const std::string& name) {
    return before.FindTable(name) == nullptr && before.FindView(name) == nullptr;
  });
  Spec rest = before;
  for (const std::string& name : stale) rest.Remove(name);

  // SQL is bound to the columns of what it reads, so it is read again. Other plans stay valid.
  std::vector<Entry> to_read(entries.begin(), entries.end());
  std::vector<ViewSpec> planned;
  for (const ViewSpec& view : before.views) {
    if (!stale.contains(view.owner()) || named.contains(view.owner())) continue;
    RETURN_IF_ERROR(CheckReadsNoneOf(view, dropped));
    const bool is_sql = before.FindView(view.owner())->heading.has_value();
    if (!is_sql) planned.push_back(view);
    if (const Entry* entry = before.FindEntry(view.name))
      (is_sql ? to_read : rest.entries).push_back(*entry);
  }
  ASSIGN_OR_RETURN(Spec spec, rest.WithEntries(to_read, std::move(planned)));
  return Revision{std::move(spec), std::move(stale)};
}

absl::Status Revision::CheckStages(const Spec& before) const {
  for (const TableSpec& table : before.tables) {
    if (stale.contains(table.name) && !table.inputs.empty())
      return RefuseWired(table.name, "is fed by", table.inputs[0].text);
  }
  for (const StageSpec& stage : before.stages) {
    for (const Located& input : stage.inputs) {
      const std::string& name = input.text;
      if (!stale.contains(name)) continue;
      if (spec.FindView(name) == nullptr) return RefuseWired(name, "is read by", stage.name);
      if (OutlineOf(before, name) != OutlineOf(spec, name))
        return RefuseWired(name, "would get another key or other columns. It is read by",
                           stage.name);
    }
  }
  return absl::OkStatus();
}

}  // namespace freshet
