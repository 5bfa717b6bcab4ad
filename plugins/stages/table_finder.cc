#include "plugins/stages/table_finder.h"

#include <algorithm>

#include "dbsp/value/compare.h"

namespace freshet {
namespace {

// nullopt if it has no part of it.
std::optional<Value> KeyIn(const Value& doc, const TableSpec& table) {
  std::vector<Value> parts;
  for (const expr::Path& part : table.key) {
    const Value* found = part.First(doc);
    parts.push_back(found == nullptr ? kNull : *found);
  }
  return std::ranges::all_of(parts, &Value::is_null) ? std::nullopt : std::optional(PackKey(parts));
}

// The delete of its old key, if it has one, goes to `earlier`.
void KeepKey(const TableSpec& table, Record& record, std::vector<Record>& earlier) {
  Change& change = record.change;
  const bool has_sibling =
      !earlier.empty() && earlier.back().untransformed.SameBits(record.untransformed);
  if (const std::optional<Value> key =
          change.keyed ? std::nullopt : KeyIn(record.untransformed, table)) {
    change.keyed = true;
    change.key = *key;
    if (const std::optional<Value> old = KeyIn(record.before, table); old && !Equal(*old, *key)) {
      Record& removal = earlier.emplace_back(record);
      removal.more = true;
      removal.change = {
          .op = Change::kDelete, .keyed = true, .moves = true, .table = change.table, .key = *old};
      change.op = Change::kUpsert;
    }
  }
  if (change.keyed && has_sibling) {
    record.kind = Record::kRefused;
    record.problem =
        "a plugin made several documents of this change, and they would share its key; use "
        "@transform in a view";
  }
}

}  // namespace

const Target* TableFinder::TargetOf(const Record& record) const {
  if (record.kind != Record::kUnknownTable) return nullptr;
  const auto target = std::ranges::find_if(targets_, [&](const Target& each) {
    return !of_changes_ || each.name == kEveryTable || each.name == record.problem ||
           (stem_ && stem_(each.name) == stem_(record.problem));
  });
  return target == targets_.end() ? nullptr : &*target;
}

void TableFinder::Apply(Batch& batch) {
  for (Record& record : std::exchange(batch.records, {})) {
    if (const Target* target = TargetOf(record)) {
      record.kind = Record::kChange;
      record.change.table = target->table;
      if (of_changes_ && record.untransformed.is_object())
        KeepKey(*target->spec, record, batch.records);
    }
    batch.records.push_back(std::move(record));
  }
}

}  // namespace freshet
