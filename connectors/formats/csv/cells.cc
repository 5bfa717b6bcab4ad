#include "connectors/formats/csv/cells.h"

#include <absl/strings/numbers.h>
#include <absl/time/time.h>

#include <array>

#include "connectors/formats/parse_all.h"
#include "dbsp/value/shape.h"
#include "expr/functions/coerce.h"
#include "expr/json/block.h"
#include "expr/json/reader.h"

namespace freshet {
namespace {

constexpr size_t kDigitsOfDouble = 15;

size_t CountDigits(std::string_view text) {
  size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  return count;
}

// Codes such as 01234 and +4930123 are no numbers.
bool StartsAsNumber(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const size_t digits = CountDigits(cell);
  return digits == 0 ? cell.starts_with('.') : digits == 1 || cell[0] != '0';
}

// With a point for the mark, and no grouping. Empty if the groups are not of three digits.
std::string PlainNumber(std::string_view cell, char mark) {
  const std::array<std::string_view, 5> separators = {mark == '.' ? "," : ".", " ", "'", "\u00A0",
                                                      "\u202F"};
  const size_t sign = cell.starts_with('-') ? 1 : 0;
  const size_t lead = CountDigits(cell.substr(sign));
  std::string plain(cell.substr(0, sign + lead));
  cell.remove_prefix(plain.size());
  for (const std::string_view separator : separators) {
    if (!cell.starts_with(separator)) continue;
    if (lead == 0 || lead > 3 || plain[sign] == '0') return "";
    for (; cell.starts_with(separator); cell.remove_prefix(3)) {
      cell.remove_prefix(separator.size());
      if (CountDigits(cell) != 3) return "";
      plain += cell.substr(0, 3);
    }
    break;
  }
  if (cell.starts_with(mark)) return Cat(plain, ".", cell.substr(1));
  return cell.starts_with('.') ? "" : Cat(plain, cell);
}

std::optional<Value> ReadPlainNumber(std::string_view cell, const CellType& column) {
  if (column.is_declared) {
    // The table rounds it, and says if it does not fit.
    if (cell.starts_with('+')) cell.remove_prefix(1);
  } else if (!StartsAsNumber(cell) || cell.ends_with('.')) {
    return std::nullopt;
  }
  if (column.type == Type::kInt) {
    if (const auto number = ParseAll<int64_t>(cell)) return Value::Int(*number);
    if (!column.is_declared) return std::nullopt;
  }
  if (column.type == Type::kDouble) {
    const auto number = ParseAll<double>(cell);
    return number && std::isfinite(*number) ? std::optional(Value::Double(*number)) : std::nullopt;
  }
  const std::optional<Decimal> number = Decimal::Parse(cell);
  return number ? std::optional(Value::Of(*number)) : std::nullopt;
}

std::optional<Value> ReadFormatted(std::string_view cell, Type type, const std::string& format) {
  for (const char* time_of_day : {"", " %H:%M:%E*S", " %H:%M", " %I:%M:%S %p", " %I:%M %p",
                                  ", %H:%M:%E*S", ", %I:%M:%S %p"}) {
    absl::Time time;
    if (!absl::ParseTime(format + time_of_day, {cell.data(), cell.size()}, &time, nullptr))
      continue;
    // %Y also takes two digits.
    const int64_t year = absl::ToCivilYear(time, absl::UTCTimeZone()).year();
    if (year < 1000 || year > 9999) return std::nullopt;
    const int64_t micros = absl::ToUnixMicros(time);
    if (type == Type::kTimestamp) return Value::Of(Timestamp{micros});
    if (*time_of_day != 0 || micros % kMicrosPerDay != 0) return std::nullopt;
    return Value::Of(Date{micros / kMicrosPerDay});
  }
  return std::nullopt;
}

std::optional<Value> ReadTime(std::string_view cell, const CellType& column) {
  if (!column.date_format.empty()) {
    if (std::optional<Value> time = ReadFormatted(cell, column.type, column.date_format))
      return time;
  }
  if (column.type == Type::kDate) {
    if (const std::optional<Date> date = Date::Parse(cell)) return Value::Of(*date);
  } else if (const std::optional<Timestamp> time = Timestamp::Parse(cell)) {
    return Value::Of(*time);
  }
  return std::nullopt;
}

std::optional<Value> ReadBool(std::string_view cell, bool is_declared) {
  bool truth = EqualInAnyCase(cell, "true");
  if (truth || EqualInAnyCase(cell, "false") ||
      (is_declared && absl::SimpleAtob({cell.data(), cell.size()}, &truth)))
    return Value::Bool(truth);
  return std::nullopt;
}

}  // namespace

std::optional<Value> CellType::Read(std::string_view cell) const {
  switch (type) {
    case Type::kText:
    case Type::kInterval:
      return Value::Text(cell);
    case Type::kInt:
    case Type::kDouble:
    case Type::kDecimal:
      if (decimal_mark == 0) return ReadPlainNumber(cell, *this);
      return ReadPlainNumber(PlainNumber(cell, decimal_mark), *this);
    case Type::kDate:
    case Type::kTimestamp:
      return ReadTime(cell, *this);
    case Type::kBool:
      return ReadBool(cell, is_declared);
    default: {
      absl::StatusOr<Value> json = ParseJson(cell);
      return json.ok() ? std::optional(*std::move(json)) : std::nullopt;
    }
  }
}

bool CellType::SurelyFits(std::string_view cell) const {
  if (type == Type::kTimestamp) return Timestamp::Parse(cell).has_value();
  if (type < Type::kInt || type > Type::kDecimal || cell.empty() || cell.size() > kDigitsOfDouble)
    return false;
  const Block bytes = LoadBlock(cell.data());
  const uint32_t others = MarkedBits((bytes < '0') | (bytes > '9')) & ((1U << cell.size()) - 1);
  if (others == 0) return cell[0] != '0' || cell.size() == 1;
  const size_t point = std::countr_zero(others);
  return type != Type::kInt && others == 1U << point && point > 0 && point + 1 < cell.size() &&
         cell[point] == (decimal_mark == 0 ? '.' : decimal_mark) && (cell[0] != '0' || point == 1);
}

std::optional<Value> CellType::ReadExactly(std::string_view cell) const {
  const bool is_too_long = type == Type::kDouble && !is_declared && cell.size() > kDigitsOfDouble &&
                           NumberTypeOf(cell, decimal_mark) != Type::kDouble;
  if (!is_too_long) return Read(cell);
  return CellType{Type::kDecimal, decimal_mark}.Read(cell);
}

std::optional<Type> NumberTypeOf(std::string_view cell, char decimal_mark) {
  if (CellType{Type::kInt, decimal_mark}.Read(cell)) return Type::kInt;
  const std::optional<Value> near = CellType{Type::kDouble, decimal_mark}.Read(cell);
  if (!near) return std::nullopt;
  if (cell.size() <= kDigitsOfDouble) return Type::kDouble;
  const std::optional<Value> exact = CellType{Type::kDecimal, decimal_mark}.Read(cell);
  if (!exact)
    return cell.find_first_of("eE") == cell.npos ? std::nullopt : std::optional(Type::kDouble);
  const std::optional<Decimal> kept = Decimal::FromDouble(near->as_double());
  const bool is_long_whole = exact->as_decimal().scale == 0;
  return !is_long_whole && kept && Compare(*kept, exact->as_decimal()) == 0 ? Type::kDouble
                                                                            : Type::kDecimal;
}

}  // namespace freshet
