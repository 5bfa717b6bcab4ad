#include "pipeline/handover.h"

#include <algorithm>

#include "expr/json/writer.h"

namespace freshet {
namespace {

absl::Status Readmit(const TableSpec& before, const TableSpec& table, std::span<Change> rows) {
  const auto refuse = [&](const Value& doc, const std::string& cause) {
    return absl::FailedPreconditionError(Cat("table ", Quote(table.name), " has the row ",
                                             Excerpt(doc), ", which would be lost: ", cause));
  };
  const bool keeps_keys =
      !table.append_only &&
      std::ranges::equal(before.key, table.key, {}, &expr::Path::ToString, &expr::Path::ToString);
  const Intake intake(table, Fields::All());
  dbsp::HashTable<dbsp::Posting> keys;
  for (Change& row : rows) {
    const Value doc = row.doc;
    row.keyed &= keeps_keys;
    if (const absl::Status verdict = intake.Admit(row); !verdict.ok())
      return refuse(doc, MessageOf(verdict));
    if (row.keyed && !std::exchange(keys.FindOrAdd(row.key, Hash(row.key)).value, doc).is_null())
      return refuse(doc, "another has the same key");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Handover> Handover::From(const Assembly& old, const Revision& revision) {
  Handover handover{};
  for (size_t i = 0; i < old.tables.size(); ++i) {
    const TableSpec& before = old.spec.tables[i];
    const TableSpec* table = revision.spec.FindTable(before.name);
    if (!revision.stale.contains(before.name) || table == nullptr) continue;
    RETURN_IF_ERROR(
        Readmit(before, *table, handover.rows_[before.name] = old.tables[i]->Upserts()));
  }
  for (const auto& [view, output] : old.outputs) {
    if (revision.stale.contains(view) && output->is_reported())
      handover.shown_[view].Apply(output->Whole());
  }
  handover.faults_ = old.HeldFaults();
  return handover;
}

void Handover::Refill(Assembly& revised) {
  for (size_t i = 0; i < revised.tables.size(); ++i) {
    for (Change& row : rows_[revised.spec.tables[i].name])
      revised.tables[i]->Queue(std::move(row), revised.blueprint.circuit());
  }
}

void Handover::KeepDifference(const Assembly& revised, StepResult& step) {
  std::vector<ViewChange> changes;
  for (ViewChange& whole : step.views) {
    auto before = shown_.extract(whole.view);
    if (before.empty()) {
      changes.push_back(std::move(whole));
    } else {
      std::ranges::move(std::move(before.mapped()).DifferenceTo(whole),
                        std::back_inserter(changes));
    }
  }
  for (auto& [view, emptied] : shown_)
    std::ranges::move(std::move(emptied).DifferenceTo({view}), std::back_inserter(changes));
  step.views = std::move(changes);

  for (dbsp::Row& fault : faults_) fault.weight = -fault.weight;
  std::ranges::move(revised.HeldFaults(), std::back_inserter(faults_));
  dbsp::Consolidate(faults_);
  step.SetFaults(faults_);
}

}  // namespace freshet
