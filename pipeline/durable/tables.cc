#include "pipeline/durable/tables.h"

#include <absl/strings/str_join.h>

#include <set>

#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/durable/bookmarks.h"

namespace freshet::durable {
namespace {

// All that decides what a column makes of a value.
Value StoredColumn(const Column& column) {
  std::vector<Value> parts = {Value::Int(static_cast<int64_t>(column.type)),
                              Value::Int(column.precision),
                              column.scale ? Value::Int(*column.scale) : kNull};
  if (column.item_type != Type::kNull)
    parts.push_back(Value::Int(static_cast<int64_t>(column.item_type)));
  return Value::List(parts);
}

std::string KeyInWords(const Value& definition) {
  std::vector<std::string> parts;
  for (const Value& part : FieldOf(definition, "key").items()) parts.emplace_back(part.as_text());
  return parts.empty() ? "no key" : Cat("the key ", absl::StrJoin(parts, ", "));
}

// Empty if there is none.
std::string ConflictBetween(const Value& stored, const Value& wanted) {
  if (!Equal(FieldOf(stored, "key"), FieldOf(wanted, "key")))
    return Cat("was stored with ", KeyInWords(stored), ", and now has ", KeyInWords(wanted));
  if (!Equal(FieldOf(stored, "from"), FieldOf(wanted, "from")))
    return "was stored with another `from`";
  const Value& columns = FieldOf(stored, "columns");
  for (size_t i = 0; i < columns.items().size(); ++i) {
    const Value& name = columns.shape().names()[i];
    const Value& now = FieldOf(FieldOf(wanted, "columns"), name);
    if (now.is_null())
      return Cat("was stored with a type for the column ", name.as_text(), ", and now has none");
    if (!Equal(columns[i], now))
      return Cat("was stored with another type for the column ", name.as_text());
  }
  return "";
}

absl::Status RefuseTable(const Archive& archive, const std::string& table,
                         const std::string& problem) {
  return SpecError(Invalid(archive.path(), ": table ", Quote(table), " ", problem,
                           "; undo the change, or have the table read again from its sources, "
                           "after `freshet state ",
                           archive.path(), " --drop ", table, "`"));
}

// The keys of a table's stored rows as its new columns convert them, which can make two of them
// one.
class ConvertedKeys {
 public:
  explicit ConvertedKeys(const Intake& intake) : intake_(intake) {}

  // False if an earlier key has become the same. One that cannot be converted fails with its row.
  bool Add(const Value& key) {
    Change change{.op = Change::kDelete, .keyed = true, .key = key};
    return !intake_.Admit(change).ok() || keys_.insert(change.key).second;
  }

 private:
  const Intake& intake_;
  std::set<Value, ValueLess> keys_;
};

// What a table notes while it is restored is of use only if it is to be stored anew.
absl::Status RestoreTable(Archive& archive, uint32_t table, bool is_changed, Engine& engine,
                          std::vector<std::string>& warnings) {
  constexpr int64_t kRowsBetweenClearings = 4096;
  const std::string& name = engine.spec().tables[table].name;
  const auto ledger = engine.ledgers().all().find({Collection::kRows, name});
  const bool has_ledger = ledger != engine.ledgers().all().end();
  const std::optional<Retention>& retention = engine.spec().tables[table].retention;
  int64_t rows = 0;
  int64_t ageless_rows = 0;
  ConvertedKeys keys(engine.tables()[table]);
  const auto stage = [&](Change row, int64_t copies) {
    if (has_ledger && !is_changed && ++rows % kRowsBetweenClearings == 0) ledger->second.Take();
    const Value doc = row.doc;
    if (retention && !doc.is_null() && !retention->by.Read(doc).ok()) ageless_rows += copies;
    absl::Status staged = StageRows(table, std::move(row), copies, engine);
    if (staged.ok()) return staged;
    return RefuseTable(
        archive, name,
        Cat("no longer takes its stored row ", Excerpt(doc), " (", MessageOf(staged), ")"));
  };
  const Fields wanted = has_ledger && is_changed ? Fields::All() : engine.tables()[table].kept();
  RETURN_IF_ERROR(ForEachRow(archive, name, wanted, [&](Change row, int64_t copies) {
    if (!is_changed || !row.keyed || keys.Add(row.key)) return stage(std::move(row), copies);
    return RefuseTable(archive, name,
                       Cat("would give its stored row ", Excerpt(row.doc), " the key of another"));
  }));
  if (ageless_rows > 0) {
    warnings.push_back(Cat(archive.path(), ": `retain` will never let go of ", ageless_rows,
                           " of the stored rows of table ", Quote(name), ", for lack of a time in ",
                           retention->by.path().ToString()));
  }
  // The table's last change is made again, so that the next finds the document that it took away.
  return archive.Read({Collection::kMoved, name}, [&](const dbsp::Posting& row) {
    if (is_changed && !keys.Add(row.key)) return absl::OkStatus();  // That would delete a live row.
    RETURN_IF_ERROR(stage({.keyed = true, .doc = row.value, .key = row.key}, 1));
    return stage({.op = Change::kDelete, .keyed = true, .moves = true, .key = row.key}, 1);
  });
}

}  // namespace

Value KeyOf(const TableSpec& table) {
  Value key = Value::BlankList(table.key.size());
  for (size_t i = 0; i < table.key.size(); ++i)
    key.Edit()[i] = Value::Text(table.key[i].ToString());
  return key;
}

Value DefinitionOf(const TableSpec& table) {
  ObjectBuilder columns;
  for (const Column& column : table.columns)
    columns.Set(Value::Text(column.path.ToString()), StoredColumn(column));
  return MakeObject({{"key", KeyOf(table)},
                     {"columns", columns.Finish()},
                     {"from", table.from.empty() ? kNull : Value::Text(table.from)}});
}

absl::Status ForEachRow(Archive& archive, const std::string& table, const Fields& wanted,
                        const RowVisitor& visit) {
  RETURN_IF_ERROR(archive.Read(
      {Collection::kRows, table},
      [&](dbsp::Posting& row) {
        return visit({.keyed = true, .doc = std::move(row.value), .key = std::move(row.key)}, 1);
      },
      wanted));
  return archive.Read({Collection::kCopies, table}, [&](const dbsp::Posting& row) {
    if (row.value.is_int()) return visit({.doc = row.key}, row.value.as_int());
    for (const Value& run : row.value.items())
      RETURN_IF_ERROR(visit({.doc = run[0]}, run[1].as_int()));
    return absl::OkStatus();
  });
}

absl::Status CheckTables(Archive& archive, const Spec& spec) {
  ASSIGN_OR_RETURN(const auto stored, archive.ReadByName({Collection::kTables}));
  for (const TableSpec& table : spec.tables) {
    if (!stored.contains(table.name)) continue;
    const std::string conflict = ConflictBetween(stored.at(table.name), DefinitionOf(table));
    if (!conflict.empty()) return RefuseTable(archive, table.name, conflict);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<TableSpec>> StoredTables(Archive& archive) {
  ASSIGN_OR_RETURN(const auto stored, archive.ReadByName({Collection::kTables}));
  std::vector<TableSpec> tables;
  for (const auto& [name, definition] : stored) {
    TableSpec& table = tables.emplace_back(TableSpec{name});
    for (const Value& part : FieldOf(definition, "key").items()) {
      ASSIGN_OR_RETURN(table.key.emplace_back(),
                       expr::ParseFieldOrPath(Located::From(part, {archive.path()}), "a key"));
    }
  }
  return tables;
}

absl::Status StageRows(uint32_t table, Change row, int64_t copies, Engine& engine) {
  row.table = table;
  RETURN_IF_ERROR(engine.tables()[table].Admit(row, /*was_stored=*/true));
  for (; copies > 1; --copies) {
    Change copy = row;
    engine.Stage({&copy, 1});
  }
  engine.Stage({&row, 1});
  return absl::OkStatus();
}

absl::StatusOr<ClockSource> StoredClockSource(Archive& archive) {
  ASSIGN_OR_RETURN(const auto run, archive.ReadByName({Collection::kRun}));
  if (!run.contains(kClockSourceKey)) return ClockSource();
  return ClockSource::Parse(std::string(run.at(kClockSourceKey).as_text()));
}

absl::StatusOr<std::vector<std::string>> Restore(Archive& archive, Engine& engine) {
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(const auto run, archive.ReadByName({Collection::kRun}));
  if (run.contains(kClockKey)) engine.ResumeClockAt(run.at(kClockKey).as_timestamp());
  ASSIGN_OR_RETURN(const ClockSource last_source, StoredClockSource(archive));
  if (last_source.kind == ClockSource::kWall && engine.options().clock.kind != ClockSource::kWall) {
    warnings.push_back(Cat(archive.path(), ": the last run followed the time of day, so the clock ",
                           "starts at ", engine.Now().ToString(),
                           "; a replay of earlier times needs a new state"));
  }
  for (auto& each : engine.ledgers().all()) {
    if (each.first.is_of_table()) continue;
    RETURN_IF_ERROR(archive.Read(each.first, [&](dbsp::Posting& posting) {
      each.second.Restore(std::move(posting));
      return absl::OkStatus();
    }));
  }
  ASSIGN_OR_RETURN(auto stored, archive.ReadByName({Collection::kTables}));
  for (uint32_t table = 0; table < engine.tables().size(); ++table) {
    const TableSpec& spec = engine.spec().tables[table];
    const bool is_changed = !Equal(stored[spec.name], DefinitionOf(spec));
    if (engine.Maintains(spec.name))
      RETURN_IF_ERROR(RestoreTable(archive, table, is_changed, engine, warnings));
  }
  return warnings;
}

absl::Status StoreTables(Archive& archive, Engine& engine) {
  ASSIGN_OR_RETURN(auto stored, archive.ReadByName({Collection::kTables}));
  std::set<std::string> changed;
  std::set<std::string> retaining;
  for (const TableSpec& table : engine.spec().tables) {
    if (table.retention) retaining.insert(table.name);
    const Value definition = DefinitionOf(table);
    if (Equal(stored[table.name], definition)) continue;
    archive.Set({Collection::kTables}, Value::Text(table.name), definition);
    changed.insert(table.name);
  }
  for (auto& [name, ledger] : engine.ledgers().all()) {
    if (!name.is_of_table()) continue;
    dbsp::Postings postings = ledger.Take();
    if (changed.contains(name.owner)) {
      archive.Drop(name);
    } else {  // Only the rows that have grown too old meanwhile are news.
      std::erase_if(postings, [](const dbsp::Posting& row) { return !row.value.is_null(); });
      if (!retaining.contains(name.owner) || postings.empty()) continue;
    }
    archive.Post(name, postings);
  }
  return absl::OkStatus();
}

absl::Status DropTable(Archive& archive, const std::string& name) {
  ASSIGN_OR_RETURN(const auto stored, archive.ReadByName({Collection::kTables}));
  if (!stored.contains(name)) {
    std::vector<std::string> names;
    names.reserve(stored.size());
    for (const auto& each : stored) names.push_back(each.first);
    return Invalid(archive.path(), ": ", UnknownName("table", name, names));
  }
  ASSIGN_OR_RETURN(StoredBookmarks bookmarks, StoredBookmarks::Read(archive));
  bookmarks.Forget(name, archive);
  archive.Set({Collection::kTables}, Value::Text(name), kNull);
  for (const Collection& collection : archive.collections()) {
    if (collection.is_of_table() && collection.owner == name) archive.Drop(collection);
  }
  return absl::OkStatus();
}

}  // namespace freshet::durable
