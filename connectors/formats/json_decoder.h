// One JSON text to one record, building only the fields that the record's table needs.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "connectors/formats/known_lines.h"
#include "expr/json/reader.h"
#include "pipeline/runtime/source.h"

namespace freshet {

enum class Format : uint8_t {
  kChanges,  // {"op": ..., "table": ..., "doc": ...}
  kJson,     // A plain document, to be upserted.
};

class JsonDecoder final : public Decoder {
 public:
  // With `only_table`, every change goes to it. Plain documents need one.
  JsonDecoder(Format format, std::span<const TableSpec> tables, std::optional<uint32_t> only_table,
              size_t max_depth);

  // The raw texts must be padded for a JsonReader.
  void Decode(Batch& batch) override;

 private:
  struct Target {
    Value name;

    size_t key_size;
    std::vector<FieldPath> wide_columns;  // Those that keep more digits than a double.
    std::vector<size_t> wide_key_parts;
  };

  using Parts = std::array<Value, 2>;  // The document and the key.

  void Decode(Record& record);
  absl::Status Parse(Record& record, Parts& parts);
  absl::Status FindTable(Record& record);
  Stencil NewStencil(const Record& record) const;
  Parts WithDigits(const Record& record, Stencil* stencil) const;
  void RestoreDigits(Record& record, Stencil* stencil) const;

  Format format_;
  std::optional<uint32_t> only_table_;
  std::vector<Target> targets_;
  std::vector<const Projection*> needed_;
  KnownLines known_;  // For those projections.
  JsonReader reader_;
  const Projection whole_;
};

}  // namespace freshet
