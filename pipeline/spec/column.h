// A declared column: a field whose values are converted to one type as they come in.
#pragma once

#include <optional>
#include <string>

#include "expr/located.h"
#include "expr/path/path.h"
#include "expr/sql_type.h"

namespace freshet {

struct Column {
  expr::Path path;
  Type type = Type::kText;              // kNull for any.
  Type item_type = Type::kNull;         // Of an array.
  int precision = Decimal::kMaxDigits;  // Of a decimal.
  std::optional<int> scale;
  expr::SqlType in_sql = expr::SqlType::kAny;
  expr::SqlType element = expr::SqlType::kAny;  // Of an array.
  bool required = false;                        // Null and missing values do not fit.

  static absl::StatusOr<Column> Parse(const Located& name, const Located& type);

  // What each item of an array is converted as.
  Column OfItems() const {
    return {.type = item_type, .precision = precision, .scale = scale, .in_sql = element};
  }
  // Null stays null.
  absl::StatusOr<Value> Convert(const Value& value) const;
  // Whether Convert() is sure to leave it as it is.
  bool Fits(const Value& value) const {
    return value.type() == type && type != Type::kDecimal && item_type == Type::kNull;
  }
  // Whether reading its number as a double could lose digits that it keeps.
  bool NeedsDigits() const {
    const Type own = item_type == Type::kNull ? type : item_type;
    return own == Type::kInt || (own == Type::kDecimal && precision > 14);
  }
  bool IsAt(const expr::Path& other) const;
};

}  // namespace freshet
