#include "connectors/kafka/keys.h"

#include <algorithm>

#include "connectors/formats/cdc/debezium_types.h"
#include "connectors/formats/destination.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"

namespace freshet::kafka {
namespace {

using Parts = std::vector<Value>;

bool IsTombstone(const Record& record) {
  return record.kind == Record::kRaw && record.change.op == Change::kDelete;
}

// Kafka Connect may put a key in an envelope.
bool IsEnvelope(const Value& key) {
  return key.Find("schema") != nullptr && key.Find("payload") != nullptr && key.items().size() == 2;
}
const Value& Unwrapped(const Value& key) { return IsEnvelope(key) ? FieldOf(key, "payload") : key; }

// Of the table's key, from an object that has them, a list of them, or the only one. None if some
// are missing.
Parts PartsOf(const Value& key, const TableSpec& table) {
  Parts parts;
  if (!key.is_object()) parts.assign(KeyParts(key).begin(), KeyParts(key).end());
  for (const expr::Path& path : key.is_object() ? table.key : std::span<const expr::Path>()) {
    if (const Value* part = path.First(key)) parts.push_back(*part);
  }
  return parts.size() == table.key.size() ? parts : Parts();
}

bool FitsOnlyPart(const Value& part, const TableSpec& table) {
  return std::ranges::all_of(table.columns, [&](const Column& column) {
    return !column.IsAt(table.key[0]) || column.Convert(part).ok();
  });
}

class KeyDecoder final : public Transform {
 public:
  KeyDecoder(const Format& format, const std::string& key_field, const Targets& targets)
      : format_(format),
        key_field_(key_field.empty() ? kNull : Value::Text(key_field)),
        tables_(Destination::Of(targets)),
        values_(format.Decoding().transform(targets)) {}

  void Apply(Batch& batch) override {
    if (std::ranges::any_of(batch.records, IsTombstone)) {
      for (Record& record : std::exchange(batch.records, {})) {
        if (IsTombstone(record)) {
          AddDeletes(std::move(record), batch.records);
        } else {
          batch.records.push_back(std::move(record));
        }
      }
    }
    values_->Apply(batch);
    if (!key_field_.is_null())
      std::ranges::for_each(batch.records, [this](Record& record) { SetKeyField(record); });
  }

 private:
  static constexpr std::string_view kKeyIsNoText = "the message's key is not UTF-8 text";

  void SetKeyField(Record& record) const {
    Change& change = record.change;
    if (!record.is_data() || change.op == Change::kDelete || !change.doc.is_object()) return;
    if (change.key.is_text() && !IsUtf8(change.key.as_text())) {
      record.kind = Record::kUnreadable;
      record.problem = kKeyIsNoText;
      return;
    }
    change.doc.Set(key_field_, std::exchange(change.key, kNull));
  }

  void AddDeletes(Record tombstone, std::vector<Record>& records) {
    const Destination* table = TableOf(tombstone.change.doc.as_text());
    const bool is_keyed = table != nullptr && table->spec != nullptr && !table->spec->key.empty();
    absl::StatusOr<std::vector<Parts>> keys =
        is_keyed ? KeysIn(tombstone.raw, *table)
                 : Invalid(
                       "only a table with a key can take it, straight from a source of the "
                       "format json, csv or debezium");
    if (!keys.ok()) {
      // Debezium has a delete event for whoever reads in time, so its tombstones may be passed by.
      tombstone.kind = format_.name == "debezium" ? Record::kNothing : Record::kUnreadable;
      tombstone.problem = Cat("a tombstone: ", MessageOf(keys.status()),
                              "; to ignore such messages, set tombstones: skip");
      records.push_back(std::move(tombstone));
      return;
    }
    for (const Parts& parts : *keys) {
      Record& removal = records.emplace_back(tombstone);
      removal.more = &parts != &keys->back();
      removal.change = {.op = Change::kDelete, .keyed = true, .key = PackKey(parts)};
      table->Address(removal, "");
    }
  }

  // Debezium's topics end in the names of their tables.
  const Destination* TableOf(std::string_view topic) const {
    if (format_.name == "json" || format_.name == "csv") return tables_.data();
    const auto found = std::ranges::find_if(tables_, [&](const Destination& each) {
      return each.takes_all || Cat(".", topic).ends_with(Cat(".", each.name.as_text()));
    });
    return format_.name == "debezium" && found != tables_.end() ? &*found : nullptr;
  }

  // The bytes `7` are how a producer writes both the number and the text, so they stand for both.
  absl::StatusOr<std::vector<Parts>> KeysIn(std::string_view text, const Destination& table) {
    if (!IsUtf8(text)) return Invalid(kKeyIsNoText);
    const TableSpec& spec = *table.spec;
    Value key = Value::Text(text);
    Parts parts;
    if (!key_field_.is_null()) parts = PartsOf(MakeObject({{key_field_.as_text(), key}}), spec);
    if (!parts.empty()) return std::vector<Parts>{parts};

    if (reader_.Parse(text).ok()) {
      ASSIGN_OR_RETURN(key, ParsedKey(table));
    }
    // With a key field that is not the table's key, the message's key is something else.
    if (key_field_.is_null() || key.is_object()) parts = PartsOf(key, spec);
    if (parts.empty()) return Invalid("its key does not have the key of table ", Quote(spec.name));
    std::vector<Parts> keys = {parts};
    if (key.is_number() || key.is_bool() || key.is_null()) {
      if (!FitsOnlyPart(key, spec)) keys.clear();
      if (keys.empty() || FitsOnlyPart(Value::Text(text), spec))
        keys.push_back({Value::Text(text)});
    }
    return keys;
  }

  // Of the text last parsed, with its values as the table's documents have them.
  absl::StatusOr<Value> ParsedKey(const Destination& table) {
    const Value root = reader_.Root({});
    std::optional<Value> with_digits;
    const auto written = [&]() -> const Value& {
      if (!with_digits) with_digits = Unwrapped(reader_.RootWithDigits());
      return *with_digits;
    };
    Value key = Unwrapped(root);
    if (!key.is_object()) return table.wide_columns.key_parts().empty() ? key : written();
    if (format_.name == "debezium" && IsEnvelope(root)) {
      ASSIGN_OR_RETURN(key, DebeziumType::Of(FieldOf(root, "schema")).Convert(key, written));
    } else if (format_.name == "debezium") {
      RETURN_IF_ERROR(ConvertDeclaredColumns(key, table.spec->columns, format_.debezium));
    }
    table.wide_columns.RestoreDigits(key, written);
    return key;
  }

  const Format format_;
  const Value key_field_;
  const std::vector<Destination> tables_;
  const std::unique_ptr<Transform> values_;
  JsonReader reader_;
};

}  // namespace

Module DecodingWithKeys(const Format& format, const std::string& key_field) {
  Module module = format.Decoding();
  if (!key_field.empty()) module.gives = Carries::kRows;
  module.transform = [format, key_field](const Targets& targets) {
    return std::make_unique<KeyDecoder>(format, key_field, targets);
  };
  return module;
}

}  // namespace freshet::kafka
