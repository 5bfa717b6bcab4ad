// The targets for what programs write. Whatever is accepted must be a sound value.

#include <absl/strings/str_split.h>

#include "connectors/formats/format.h"
#include "connectors/postgres/decoder.h"
#include "connectors/postgres/transcriber.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/hash.h"
#include "expr/json/writer.h"
#include "pipeline/durable/codec.h"
#include "tests/fuzz/targets.h"

namespace freshet::fuzz {
namespace {

void RequireStorable(const Value& value) {
  durable::Encoder encoder;
  encoder.Append(value);
  std::string_view bytes = encoder.bytes();
  const std::optional<Value> again = durable::Decoder().Take(bytes);
  Require(again && Identical(*again, value) && Hash(*again) == Hash(value),
          "a value is stored as it is");
  encoder.AppendKey(value, dbsp::KeyEquality::kByValue);
  Require(!ToJson(value).empty(), "a value prints");
}

void RequireSoundChanges(const Batch& batch) {
  for (const Record& record : batch.records) {
    if (record.kind != Record::kChange) continue;
    RequireStorable(record.change.doc);
    RequireStorable(record.change.key);
  }
}

const TableSpec& SampleTable() {
  static const Spec kSpec = *Spec::Parse(
      "tables: {t: {key: id, columns: {total: 'decimal(12,2)', at: timestamp, day: date}}}");
  return kSpec.tables[0];
}

std::shared_ptr<const postgres::Catalog> CatalogOfEveryType() {
  using postgres::CellType;
  postgres::SourceTable table{.wanted = {&SampleTable()}, .primary_key = {"id"}, .parts = {{}}};
  const auto add = [&](const CellType& type) {
    table.parts[0].columns.push_back(table.columns.size());
    table.columns.push_back({Cat("c", table.columns.size()), 0, 0, type});
  };
  for (const Type type : {Type::kInt, Type::kText, Type::kBool, Type::kDouble, Type::kDecimal,
                          Type::kTimestamp, Type::kDate, Type::kInterval, Type::kObject})
    add({type});
  for (const Type type : {Type::kInt, Type::kObject})
    add({Type::kList, ',', std::make_shared<CellType>(CellType{type})});
  return std::make_shared<postgres::Catalog>(postgres::Catalog{{table}});
}

}  // namespace

void ChangeStream(std::string_view input) {
  constexpr std::array kFormats = {"debezium", "maxwell", "canal", "wal2json",
                                   "k8s",      "changes", "json",  "csv"};
  if (input.empty()) return;
  Format format{kFormats[input[0] & 7]};
  if ((input[0] & 8) != 0) format.debezium = {"base64", "us"};
  input.remove_prefix(1);
  const freshet::Targets targets = {{kEveryTable, 0, &SampleTable()}};
  const std::unique_ptr<Splitter> splitter = format.NewSplitter(targets);
  splitter->Filled(input.copy(splitter->Room(input.size()).data(), input.size()));
  splitter->End();
  const Projection whole;
  Batch batch{.needed = {&whole}};
  if (!splitter->Cut(batch).ok()) return;
  format.Decoding().transform(targets)->Apply(batch);
  RequireSoundChanges(batch);
  for (const Record& record : batch.records) {
    if (record.kind == Record::kChange)
      Require(ParseJson(Cat("[", ToJson(record.change.key), "]")).ok(), "a key is JSON");
    Require(IsUtf8(ToJson(record.change.doc)), "text is UTF-8");
  }
}

void PgOutput(std::string_view input) {
  using postgres::Event;
  constexpr std::array kKinds = {Event::kInsert, Event::kUpdate, Event::kDelete, Event::kCopied};
  static const std::shared_ptr<const postgres::Catalog> kCatalog = CatalogOfEveryType();
  const std::unique_ptr<Transform> decoder = postgres::NewDecoder({{"t", 0, &SampleTable()}});
  const Projection whole;
  postgres::Progress progress;
  postgres::Parcel parcel{kCatalog};
  postgres::Transcriber transcriber(progress, parcel, absl::OkStatus);
  for (const auto& piece : absl::StrSplit(std::string(input), '\xFF', absl::SkipEmpty())) {
    const std::string_view body(piece.data() + 1, piece.size() - 1);
    if ((piece[0] & 4) == 0) {
      parcel.Add({.kind = kKinds[piece[0] & 3], .body = body});
    } else if (!transcriber.Take(body).ok()) {
      break;
    }
    transcriber.PassIdleLog();
  }
  Batch batch{.needed = {&whole}, .layout = kCatalog};
  size_t start = 0;
  for (const auto& [kind, end, offset] : parcel.items) {
    batch.records.push_back({.kind = kind, .raw = {parcel.bytes.data() + start, end - start}});
    start = end;
  }
  decoder->Apply(batch);
  RequireSoundChanges(batch);
}

void StoredRecord(std::string_view input) {
  std::string_view whole = input;
  const std::optional<Value> value = durable::Decoder().Take(whole);
  const bool skips_it = durable::Decoder(Fields()).Take(input).has_value();
  if (!value) return;
  Require(skips_it && input == whole, "skipping a field takes the bytes that reading it does");
  RequireStorable(*value);
}

}  // namespace freshet::fuzz
