// How Debezium and Kafka Connect write the values that JSON lacks.
#pragma once

#include <optional>
#include <vector>

#include "connectors/formats/format.h"

namespace freshet {

struct DebeziumType {
  enum Kind : uint8_t {
    kPlain,
    kStruct,
    kArray,
    kDecimal,
    kVariableDecimal,
    kDate,
    kTimestamp,
    kZonedTimestamp,
    kTimeOfDay,
    kDuration,
    kInterval,
    kJson,
  };

  Kind kind = kPlain;
  Value field;                      // Its name in the struct around it.
  std::optional<int> scale;         // Of a decimal.
  int64_t per_second = 0;           // The unit of a time.
  std::vector<DebeziumType> parts;  // Those that are not plain.

  // From a Kafka Connect schema.
  static DebeziumType Of(const Value& schema);
  // `written` gives the same value with fractions as text.
  absl::StatusOr<Value> Convert(const Value& value,
                                const std::function<const Value&()>& written) const;
};

// For an event with no schema. Leaves to the table what is not in one of Debezium's encodings.
absl::Status ConvertDeclaredColumns(Value& row, std::span<const Column> columns,
                                    const DebeziumOptions& options);

// Whether it stands for a large value that did not change.
bool IsDebeziumPlaceholder(const Value& value);
bool LooksLikeBase64Decimal(const Value& value);

}  // namespace freshet
