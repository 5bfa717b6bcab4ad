#include "expr/functions/sql/output.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <charconv>
#include <cmath>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/functions/sql/calendar.h"
#include "expr/functions/sql/checks.h"
#include "expr/json/writer.h"

namespace freshet::expr {
namespace {

std::string ScientificText(double number) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), number, std::chars_format::scientific).ptr};
}

// The shortest digits, with zeros in place of an exponent.
std::string PositionalText(double number) {
  std::string digits = ScientificText(std::abs(number));
  const size_t e = digits.find('e');
  const int whole = std::stoi(digits.substr(e + 1)) + 1;
  digits.resize(e);
  std::erase(digits, '.');
  if (whole <= 0) {
    digits = Cat("0.", std::string(-whole, '0'), digits);
  } else if (whole < std::ssize(digits)) {
    digits.insert(whole, ".");
  } else {
    digits.resize(whole, '0');
  }
  return number < 0 ? "-" + digits : digits;
}

std::string Float8Text(double number) {
  const double size = std::abs(number);
  if (size == 0) return std::signbit(number) ? "-0" : "0";
  return size >= 1e-4 && size < 1e15 ? PositionalText(number) : ScientificText(number);
}

// Of the size of `micros`.
std::string ClockText(int64_t micros) {
  std::string text = absl::StrFormat("%02d:%02d:%02d.%06d", std::abs(micros / kMicrosPerHour),
                                     std::abs(micros / kMicrosPerMinute % 60),
                                     std::abs(micros / kMicrosPerSecond % 60),
                                     std::abs(micros % kMicrosPerSecond));
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string TimestampText(Timestamp time, char between) {
  const DayAndTime parts = DayAndTime::Of(time.micros);
  return Cat(Date{parts.day - kEpochDay}.ToString(), between, ClockText(parts.micros));
}

// A positive part that follows a negative one shows its sign.
std::string IntervalText(const Interval& interval) {
  std::string text;
  bool after_minus = false;
  const auto add = [&](int64_t amount, const std::string& size) {
    if (!text.empty()) text += ' ';
    if (amount < 0 || after_minus) text += amount < 0 ? '-' : '+';
    text += size;
    after_minus = amount < 0;
  };
  const auto add_unit = [&](int64_t amount, std::string_view unit) {
    if (amount != 0) add(amount, Cat(std::abs(amount), " ", unit, amount == 1 ? "" : "s"));
  };
  add_unit(interval.months / 12, "year");
  add_unit(interval.months % 12, "mon");
  add_unit(interval.days, "day");
  if (interval.micros != 0 || text.empty()) add(interval.micros, ClockText(interval.micros));
  return text;
}

void AppendJsonString(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  out += '"';
  for (const char c : text) {
    if (const size_t index = kEscaped.find(c); index != kEscaped.npos) {
      out += {'\\', "\"\\bfnrt"[index]};
    } else if (static_cast<unsigned char>(c) < ' ') {
      absl::StrAppendFormat(&out, "\\u%04x", c);
    } else {
      out += c;
    }
  }
  out += '"';
}

void AppendJsonb(const Value& value, std::string& out) {
  const char* separator = "";
  if (value.is_list()) {
    out += '[';
    for (const Value& item : value.items()) {
      out += std::exchange(separator, ", ");
      AppendJsonb(item, out);
    }
    out += ']';
  } else if (value.is_object()) {
    out += '{';
    for (const uint32_t slot : JsonbOrder(value)) {
      out += std::exchange(separator, ", ");
      AppendJsonString(value.shape().names()[slot].as_text(), out);
      out += ": ";
      AppendJsonb(value[slot], out);
    }
    out += '}';
  } else if (value.is_text() || value.is_time()) {
    AppendJsonString(UnquotedJsonText(value), out);
  } else {
    out += UnquotedJsonText(value);
  }
}

std::string ArrayItemText(const Value& item) {
  if (item.is_null()) return "NULL";
  if (item.is_list()) return ArrayText(item);
  std::string text = OutputText(item);
  if (!text.empty() && text.find_first_of("{},\"\\ \t\n\r\v\f") == text.npos &&
      AsciiLower(text) != "null")
    return text;
  return Cat('"', absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), '"');
}

}  // namespace

std::string CastText(const Value& value) {
  switch (value.type()) {
    case Type::kText:
      return std::string(value.as_text());
    case Type::kDouble:
      return Float8Text(value.as_double());
    case Type::kTimestamp:
      return TimestampText(value.as_timestamp(), ' ');
    case Type::kInterval:
      return IntervalText(value.as_interval());
    case Type::kNull:
    case Type::kBool:
      return ToJson(value);
    case Type::kList:
    case Type::kObject: {
      std::string text;
      AppendJsonb(value, text);
      return text;
    }
    default:
      return ScalarText(value);
  }
}

std::string OutputText(const Value& value) {
  if (value.is_bool()) return value.as_bool() ? "t" : "f";
  return CastText(value);
}

std::string UnquotedJsonText(const Value& value) {
  if (value.is_double()) return PositionalText(value.as_double());
  if (value.type() == Type::kTimestamp) return TimestampText(value.as_timestamp(), 'T');
  return CastText(value);
}

bool EqualInJson(const Value& a, const Value& b) {
  if (a.type() == Type::kTimestamp && b.is_text()) {
    const std::optional<Timestamp> spelled = Timestamp::Parse(b.as_text());
    return spelled && Equal(Value::Of(*spelled), a);
  }
  if (a.is_time() && b.is_text()) return UnquotedJsonText(a) == b.as_text();
  return a.is_text() && b.is_time() ? EqualInJson(b, a) : Equal(a, b);
}

std::string ArrayText(const Value& list) {
  std::string text = "{";
  for (const Value& item : list.items()) {
    if (&item != list.items().data()) text += ',';
    text += ArrayItemText(item);
  }
  return text + '}';
}

std::vector<uint32_t> JsonbOrder(const Value& object) {
  const Shape& shape = object.shape();
  std::vector<uint32_t> slots(shape.slots_by_name().begin(), shape.slots_by_name().end());
  std::ranges::sort(slots, {}, [&](uint32_t slot) {
    const std::string_view name = shape.names()[slot].as_text();
    return std::pair(name.size(), name);
  });
  return slots;
}

}  // namespace freshet::expr
