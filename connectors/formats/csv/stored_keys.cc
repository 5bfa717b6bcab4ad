#include "connectors/formats/csv/stored_keys.h"

#include <map>
#include <set>

#include "connectors/formats/destination.h"
#include "dbsp/value/shape.h"

namespace freshet {
namespace {

// By position in the key.
std::map<size_t, std::string> InferredKeyColumns(const TableSpec& table) {
  std::map<size_t, std::string> columns;
  for (size_t part = 0; part < table.key.size(); ++part) {
    const std::vector<Value> names = table.key[part].LeadingNames();
    if (!table.key[part].IsPlain() || names.size() != 1) continue;
    const std::string name(Unmarked(names[0]));
    if (!DeclaredType(&table, Value::Text(name))) columns[part] = name;
  }
  return columns;
}

absl::Status SettleKeyOf(const TableSpec& table, const SourceHistory& history,
                         CsvOptions::Settled& settled) {
  const std::map<size_t, std::string> columns = InferredKeyColumns(table);
  if (columns.empty()) return absl::OkStatus();
  std::vector<std::set<Type>> families(table.key.size());
  RETURN_IF_ERROR(history.read_keys(table.name, [&](const Value& key) {
    const std::span<const Value> parts = KeyParts(key);
    for (size_t part = 0; part < std::min(parts.size(), families.size()); ++part) {
      if (!parts[part].is_null()) families[part].insert(FamilyOf(parts[part].type()));
    }
  }));
  for (const auto& [part, name] : columns) {
    if (families[part].size() == 1)
      settled.try_emplace({table.name, name}, CellType{*families[part].begin()});
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SettleAsStoredKeys(const Format& format, const Targets& targets,
                                const SourceHistory& history) {
  if (format.name != "csv") return absl::OkStatus();
  for (const Target& target : targets)
    RETURN_IF_ERROR(SettleKeyOf(*target.spec, history, *format.csv.settled));
  return absl::OkStatus();
}

}  // namespace freshet
