#include "connectors/sqlite/cells.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "dbsp/value/compare.h"
#include "expr/json/writer.h"

namespace freshet::sqlite {
namespace {

constexpr double kBeyondIntegers = 0x1p63;

// Every kind of number is kInt while SQLite has a number for it, and otherwise kDecimal.
constexpr uint64_t BitOf(Type type) { return uint64_t{1} << static_cast<int>(type); }
constexpr uint64_t kStoredAsNumber = BitOf(Type::kBool) | BitOf(Type::kInt);

Value StoredDecimal(const Value& number) {
  const Decimal exact = number.as_decimal();
  Value nearest = Value::Double(exact.ToDouble());
  if (exact.scale > 0 && std::abs(nearest.as_double()) < kBeyondIntegers && Equal(nearest, number))
    return nearest;
  const std::optional<Int128> whole = exact.AsWhole();
  if (whole && *whole == static_cast<int64_t>(*whole))
    return Value::Int(static_cast<int64_t>(*whole));
  return Value::Text(exact.ToString());
}

bool HoldsTime(const Value& value) {
  if (value.has_items()) return std::ranges::any_of(value.items(), HoldsTime);
  return value.is_time();
}

}  // namespace

Value AsStored(const Value& value) {
  if (value.is_bool()) return Value::Int(value.as_bool() ? 1 : 0);
  if (value.type() == Type::kDecimal) return StoredDecimal(value);
  if (value.is_time()) return Value::Text(ScalarText(value));
  if (value.has_items()) return Value::Text(ToJson(value));
  return value;
}

absl::Status KeyColumn::Admit(Value& cell) {
  if (cell.is_null()) return absl::OkStatus();
  const auto refuse = [&](std::string_view reason) {
    return Invalid("the key column ", Quote(name), " cannot hold ", Excerpt(cell), ", ", reason,
                   "; set digest-key: true");
  };
  const bool is_nested = cell.has_items();
  if (cell.type() == Type::kInterval || (is_nested && HoldsTime(cell)))
    return refuse("which has several spellings");
  if (cell.is_double() && std::abs(cell.as_double()) >= kBeyondIntegers) {
    if (const auto exact = Decimal::FromDouble(cell.as_double())) cell = Value::Of(*exact);
  }

  Type type = cell.type();
  if (cell.is_number()) type = AsStored(cell).is_text() ? Type::kDecimal : Type::kInt;
  const uint64_t all = types | BitOf(type);
  if (std::popcount(all & kStoredAsNumber) > 1 || std::popcount(all & ~kStoredAsNumber) > 1)
    return refuse("since it has held another type that SQLite stores alike");
  types = static_cast<int64_t>(all);
  if (is_nested || type == Type::kDecimal) cell = Value::Text(ToCanonicalJson(cell));
  return absl::OkStatus();
}

}  // namespace freshet::sqlite
