#include "pipeline/durable/contents.h"

#include "pipeline/durable/bookmarks.h"
#include "pipeline/durable/shown.h"
#include "pipeline/durable/tables.h"
#include "pipeline/names.h"

namespace freshet::durable {
namespace {

Value TotalCopies(std::span<const Delta> rows) {
  int64_t total = 0;
  for (const Delta& row : rows) total += row.copies;
  return Value::Int(total);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Contents>> Contents::Open(const std::string& path) {
  std::shared_ptr<Contents> contents(new Contents());
  ASSIGN_OR_RETURN(contents->archive_, Archive::Open(path, Access::kRead));
  ASSIGN_OR_RETURN(contents->run_, contents->archive_->ReadByName({Collection::kRun}));
  ASSIGN_OR_RETURN(contents->log_, Parcel::ReadLog(*contents->archive_));
  contents->run_.try_emplace(kStepKey, Value::Int(0));
  const Value& views = contents->run_.try_emplace(kViewsKey, Value::BlankList(0)).first->second;
  for (const Value& view : views.items()) contents->views_.emplace_back(view.as_text());
  return contents;
}

absl::StatusOr<std::vector<Delta>> Contents::RowsOf(const std::string& view) {
  ASSIGN_OR_RETURN(const Shown shown, ReadShown(*archive_, view, log_));
  return shown.Rows();
}

absl::StatusOr<int64_t> Contents::CountRows(const std::string& table) {
  int64_t rows = 0;
  RETURN_IF_ERROR(
      ForEachRow(*archive_, table, Fields(), [&](const Change& /*row*/, int64_t copies) {
        rows += copies;
        return absl::OkStatus();
      }));
  return rows;
}

absl::StatusOr<int64_t> Contents::CountAnswers(const std::string& view) {
  int64_t answers = 0;
  for (const Collection& each : archive_->collections()) {
    if (each.owner != view ||
        (each.kind != Collection::kAnswers && each.kind != Collection::kDraws))
      continue;
    RETURN_IF_ERROR(archive_->Read(each, [&](const dbsp::Posting& /*answer*/) {
      ++answers;
      return absl::OkStatus();
    }));
  }
  return answers;
}

absl::StatusOr<Value> Contents::DescribePositions() {
  ASSIGN_OR_RETURN(const StoredBookmarks bookmarks, StoredBookmarks::Read(*archive_));
  std::vector<Value> positions;
  for (const auto& [origin, readers] : bookmarks.by_origin()) {
    for (const auto& [reader, bookmark] : readers) {
      const Value* file = bookmark.note.Find("file");
      positions.push_back(
          MakeObject({{"stream", file == nullptr ? Value::Text(origin) : *file},
                      {"reader", Value::Text(reader)},
                      {"offset", Value::Int(static_cast<int64_t>(bookmark.offset))}}));
    }
  }
  return Value::List(positions);
}

absl::StatusOr<Value> Contents::Describe() {
  ASSIGN_OR_RETURN(const std::vector<TableSpec> stored, StoredTables(*archive_));
  std::vector<Value> tables;
  for (const TableSpec& table : stored) {
    ASSIGN_OR_RETURN(const int64_t rows, CountRows(table.name));
    tables.push_back(MakeObject(
        {{"table", Value::Text(table.name)}, {"key", KeyOf(table)}, {"rows", Value::Int(rows)}}));
  }
  std::vector<Value> views;
  for (const std::string& view : views_) {
    ASSIGN_OR_RETURN(const std::vector<Delta> rows, RowsOf(view));
    ASSIGN_OR_RETURN(const int64_t answers, CountAnswers(view));
    views.push_back(MakeObject({{"view", Value::Text(view)},
                                {"rows", TotalCopies(rows)},
                                {"remembered", Value::Int(answers)}}));
  }
  ASSIGN_OR_RETURN(const auto roster, archive_->ReadByName({Collection::kSinks}));
  std::vector<Value> sinks;
  for (const auto& [stage, reads] : roster) {
    std::vector<Value> names;
    std::ranges::copy_if(reads.items(), std::back_inserter(names), &Value::is_text);
    sinks.push_back(MakeObject({{"sink", Value::Text(IsInternalName(stage) ? "stdout" : stage)},
                                {"views", Value::List(names)}}));
  }
  ASSIGN_OR_RETURN(const Value positions, DescribePositions());
  ASSIGN_OR_RETURN(const std::vector<Delta> errors, RowsOf(kErrorsChannel));
  const auto unconfirmed =
      std::ranges::count_if(log_, [](const Parcel& parcel) { return parcel.step.has_value(); });
  Value state = MakeObject({{"format", Value::Int(kFormatVersion)},
                            {"id", run_[kIdKey]},
                            {"step", run_[kStepKey]},
                            {"unconfirmed_steps", Value::Int(unconfirmed)},
                            {"documents_in_error", TotalCopies(errors)},
                            {"tables", Value::List(tables)},
                            {"views", Value::List(views)},
                            {"positions", positions},
                            {"sinks", Value::List(sinks)}});
  if (run_.contains(kClockKey)) state.Set(Value::Text(kClockKey), run_[kClockKey]);
  return state;
}

absl::Status Contents::Complete(Spec& spec) {
  ASSIGN_OR_RETURN(const std::vector<TableSpec> stored, StoredTables(*archive_));
  spec.stages.clear();
  for (TableSpec& table : spec.tables) {
    table.inputs.clear();
    table.append_only = false;  // A source may have keyed its rows all the same.
  }
  const auto is_free = [&](const std::string& name) {
    return spec.FindTable(name) == nullptr && spec.FindView(name) == nullptr;
  };
  for (const TableSpec& table : stored) {
    if (is_free(table.name)) spec.tables.push_back(table);
    // The run may have had the key from its source.
    const auto own = std::ranges::find(spec.tables, table.name, &TableSpec::name);
    if (own != spec.tables.end() && own->key.empty()) own->key = table.key;
  }
  std::ranges::copy_if(views_, std::back_inserter(views_as_tables_), is_free);
  for (const std::string& view : views_as_tables_) spec.tables.push_back({view});
  return absl::OkStatus();
}

absl::Status Contents::Fill(Engine& engine) {
  RETURN_IF_ERROR(Restore(*archive_, engine).status());
  for (const std::string& view : views_as_tables_) {
    const std::optional<uint32_t> table = engine.FindTable(view);
    if (!table || !engine.Maintains(view)) continue;
    ASSIGN_OR_RETURN(const std::vector<Delta> rows, RowsOf(view));
    for (const Delta& row : rows)
      RETURN_IF_ERROR(StageRows(*table, {.doc = row.doc}, row.copies, engine));
  }
  return absl::OkStatus();
}

}  // namespace freshet::durable
