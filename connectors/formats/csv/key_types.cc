#include "connectors/formats/csv/key_types.h"

#include <map>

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

// The one that takes them all, if they are of one family.
std::optional<Type> WidestType(std::span<const Value> keys, size_t part) {
  std::optional<Type> widest;
  for (const Value& key : keys) {
    const std::span<const Value> parts = KeyParts(key);
    if (part >= parts.size() || parts[part].is_null()) continue;
    const Type type = parts[part].type();
    if (widest && FamilyOf(*widest) != FamilyOf(type)) return std::nullopt;
    const bool is_mixed_time = widest && widest != type && parts[part].is_time();
    widest = is_mixed_time ? Type::kTimestamp : std::max(widest.value_or(type), type);
  }
  return widest;
}

}  // namespace

bool InfersKeyTypes(const Format& format, const TableSpec& table) {
  return format.name == "csv" && !InferredKeyColumns(table).empty();
}

void SettleAsHeldKeys(const Format& format, const Targets& targets, const KeysOfTable& keys_of) {
  const CsvOptions& csv = format.csv;
  for (const Target& target : targets) {
    if (!InfersKeyTypes(format, *target.spec)) continue;
    std::optional<std::vector<Value>> keys;  // Copied once, and only if a column needs them.
    for (const auto& [part, name] : InferredKeyColumns(*target.spec)) {
      if (csv.settled->contains({target.spec->name, name})) continue;  // For another source.
      if (!keys) keys = keys_of(target.table);
      if (const std::optional<Type> type = WidestType(*keys, part)) {
        (*csv.settled)[{target.spec->name, name}] = {.type = *type,
                                                     .decimal_mark = csv.decimal_mark,
                                                     .date_format = csv.date_format,
                                                     .is_of_held_keys = true};
      }
    }
  }
}

}  // namespace freshet
