#include "pipeline/runtime/cursor.h"

namespace freshet {
namespace {

bool LiesWithin(const Record& record, uint64_t used) {
  return record.position.offset != 0 && record.position.offset <= used;
}

}  // namespace

Cursor::Cursor(const Route::Exit& exit) : exit_(&exit) {
  for (const Route::Reader& reader : exit.readers) {
    for (const auto& each : reader.used) taken_[each.first] = exit.UsedByAll(each.first);
  }
}

std::span<Record> Cursor::Enter(Batch& batch) {
  NoteHere(passed_);
  origin_ = batch.origin;
  here_.note = batch.note;
  std::span<Record> records = batch.records;
  if (origin_.empty()) return records;
  const uint64_t used = exit_->UsedByAll(origin_);
  for (size_t i = 0; used > 0 && i < batch.records.size(); ++i) {
    if (LiesWithin(batch.records[i], used)) records = std::span(batch.records).subspan(i + 1);
  }
  if (exit_->to_tables) SkipForTablesAhead(records);
  return records;
}

// A table that is new to a stream reads it from the start, and the others wait for it.
void Cursor::SkipForTablesAhead(std::span<Record> records) const {
  for (const Route::Reader& reader : exit_->readers) {
    const uint64_t used = reader.UsedOf(origin_);
    if (used == exit_->UsedByAll(origin_)) continue;
    for (Record& record : records) {
      const bool is_its_own = (record.kind == Record::kChange || record.kind == Record::kRefused) &&
                              record.change.table == reader.table;
      if (LiesWithin(record, used) && (is_its_own || record.kind == Record::kUnknownTable))
        record.kind = Record::kNothing;
    }
  }
}

void Cursor::NoteHere(Bookmarks& bookmarks) {
  if (here_.offset != 0) bookmarks[origin_] = {std::exchange(here_.offset, 0), here_.note};
}

void Cursor::Settle() {
  for (auto& [origin, bookmark] : passed_) settled_[origin] = std::move(bookmark);
  passed_.clear();
  NoteHere(settled_);
}

void Cursor::Rewind() {
  passed_.clear();
  here_.offset = 0;
}

Bookmarks Cursor::TakeSettled() {
  for (const auto& [origin, bookmark] : settled_) taken_[origin] = bookmark.offset;
  return std::exchange(settled_, {});
}

uint64_t Cursor::TakenTo(const std::string& origin) const {
  const auto taken = taken_.find(origin);
  return taken == taken_.end() ? 0 : taken->second;
}

}  // namespace freshet
