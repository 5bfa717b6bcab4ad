// One JSON text to one record, building only the fields that the record's table needs.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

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

  // The raw texts must lie in order in one buffer, which is padded for a JsonReader.
  void Decode(Batch& batch) override;

 private:
  struct Target {
    Value name;

    size_t key_size;
    std::vector<expr::Path> wide_columns;  // Those that keep more digits than a double.
    std::vector<size_t> wide_key_parts;
  };

  void Decode(Record& record);
  absl::Status DecodeChange(Record& record);
  absl::Status FindTable(Record& record);
  void RestoreDigits(Change& change) const;

  Format format_;
  std::optional<uint32_t> only_table_;
  std::vector<Target> targets_;
  std::span<const Projection* const> needed_;  // Of the current batch.
  JsonReader reader_;
  const Projection whole_;
};

}  // namespace freshet
