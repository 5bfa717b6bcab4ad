// PostgreSQL's text for a value, to a Value. Nothing is rounded: what no Value of its kind can
// hold, such as NaN, `infinity` or a number of 40 digits, stays text.
#pragma once

#include <memory>
#include <string>

#include "connectors/postgres/connection.h"
#include "expr/json/reader.h"

namespace freshet::postgres {

struct CellType {
  Type type = Type::kText;                  // kObject for any JSON, and kList for an array.
  char delimiter = ',';                     // Between values of this type in an array.
  std::shared_ptr<const CellType> element;  // Of an array.

  // A domain is its base type.
  static absl::StatusOr<CellType> Of(int64_t oid, Connection& sql);
};

// One thread at a time.
class CellReader {
 public:
  Value Read(const CellType& type, std::string_view text);

 private:
  Value ReadJson(std::string_view text);
  Value TakeArray(const CellType& element, std::string_view& text);
  Value TakeElement(const CellType& element, std::string_view& text);

  JsonReader json_;
  std::string padded_;
};

}  // namespace freshet::postgres
