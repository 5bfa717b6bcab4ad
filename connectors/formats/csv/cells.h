// How a CSV column's cells are read as values of its one type.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dbsp/value/value.h"

namespace freshet {

struct CellType {
  Type type = Type::kText;   // A list, an object or kNull is written as JSON.
  char decimal_mark = 0;     // With one, digits may also be grouped in threes.
  std::string date_format;   // For what is not ISO 8601. A time of day may follow it.
  bool is_declared = false;  // Then 007 may be a number, and `yes` a boolean.
  bool is_of_held_keys = false;

  // nullopt if the cell is not of the type.
  std::optional<Value> Read(std::string_view cell) const;
  // The same, but where an inferred double would lose digits, a decimal.
  std::optional<Value> ReadExactly(std::string_view cell) const;
  // A quick test that Read() would take it, for a cell that is padded for a Block. It errs toward
  // false.
  bool SurelyFits(std::string_view cell) const;
};

// The same for types whose values compare with each other.
inline Type FamilyOf(Type type) {
  if (type >= Type::kInt && type <= Type::kDecimal) return Type::kInt;
  return type == Type::kDate ? Type::kTimestamp : type;
}

// A double, a decimal or an integer: the first that keeps the cell's digits as they are.
std::optional<Type> NumberTypeOf(std::string_view cell, char decimal_mark);

}  // namespace freshet
