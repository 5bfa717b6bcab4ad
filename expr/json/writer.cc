#include "expr/json/writer.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "dbsp/value/shape.h"

namespace freshet {

class JsonWriter : public rapidjson::Writer<rapidjson::StringBuffer> {
 public:
  explicit JsonWriter(rapidjson::StringBuffer& buffer)
      : rapidjson::Writer<rapidjson::StringBuffer>(buffer) {}

  // Most text needs no escapes, and is copied whole in place of byte by byte.
  void Text(std::string_view text) {
    const auto needs_escape = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
    if (std::ranges::any_of(text, needs_escape)) {
      String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
      return;
    }
    Prefix(rapidjson::kStringType);
    char* quoted = os_->Push(text.size() + 2);
    *quoted = '"';
    *std::ranges::copy(text, quoted + 1).out = '"';
  }
};

namespace {

std::string DoubleText(double number) {
  std::array<char, 40> buffer{};
  const auto shortest = [&](std::chars_format format) {
    return std::string(buffer.data(),
                       std::to_chars(buffer.begin(), buffer.end(), number, format).ptr);
  };
  const double size = std::abs(number);
  if (size == 0 || (size >= 1e-6 && size < 0x1p53)) return shortest(std::chars_format::fixed);
  std::string text = shortest(std::chars_format::scientific);
  if (size >= 1 && size < 1e21) return Decimal::Parse(text).value_or(Decimal()).ToString();
  if (text[text.size() - 2] == '0' && text[text.size() - 3] == '-') text.erase(text.size() - 2, 1);
  return text;
}

template <bool kCanonical>
void WriteNumber(const Value& number, JsonWriter& writer) {
  std::string text = ScalarText(number);
  if (!kCanonical && number.is_double() && text.find_first_of(".e") == text.npos) text += ".0";
  if (kCanonical && !number.is_double() && text.find('.') != text.npos) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
  }
  writer.RawValue(text.data(), text.size(), rapidjson::kNumberType);
}

template <bool kCanonical>
void WriteValue(const Value& value, JsonWriter& writer) {
  switch (value.type()) {
    case Type::kNull:
      writer.Null();
      return;
    case Type::kBool:
      writer.Bool(value.as_bool());
      return;
    case Type::kInt:
      writer.Int64(value.as_int());
      return;
    case Type::kDouble:
    case Type::kDecimal:
      return WriteNumber<kCanonical>(value, writer);
    case Type::kText:
      return writer.Text(value.as_text());
    case Type::kList:
      writer.StartArray();
      for (const Value& item : value.items()) WriteValue<kCanonical>(item, writer);
      writer.EndArray();
      return;
    case Type::kObject:
      writer.StartObject();
      for (size_t i = 0; i < value.items().size(); ++i) {
        const size_t slot = kCanonical ? value.shape().slots_by_name()[i] : i;
        writer.Text(value.shape().names()[slot].as_text());
        WriteValue<kCanonical>(value[slot], writer);
      }
      writer.EndObject();
      return;
    default:
      return writer.Text(ScalarText(value));
  }
}

template <bool kCanonical>
std::string WriteToString(const Value& value) {
  rapidjson::StringBuffer buffer;
  JsonWriter writer(buffer);
  WriteValue<kCanonical>(value, writer);
  return {buffer.GetString(), buffer.GetSize()};
}

}  // namespace

struct JsonBuffer::Impl {
  rapidjson::StringBuffer buffer;
  JsonWriter writer{buffer};
};

JsonBuffer::JsonBuffer() : impl_(std::make_unique<Impl>()) {}
JsonBuffer::~JsonBuffer() = default;

void JsonBuffer::Write(const Value& value) {
  impl_->writer.Reset(impl_->buffer);
  WriteValue<false>(value, impl_->writer);
}

void JsonBuffer::WriteList(std::span<const Value> items) {
  impl_->writer.Reset(impl_->buffer);
  impl_->writer.StartArray();
  for (const Value& item : items) WriteValue<false>(item, impl_->writer);
  impl_->writer.EndArray();
}

void JsonBuffer::Raw(std::string_view text) {
  std::ranges::copy(text, impl_->buffer.Push(text.size()));
}
std::string_view JsonBuffer::text() const {
  return {impl_->buffer.GetString(), impl_->buffer.GetSize()};
}
void JsonBuffer::Clear() { impl_->buffer.Clear(); }

std::string ToJson(const Value& value) { return WriteToString<false>(value); }

std::string ToCanonicalJson(const Value& value) {
  static const auto kGoEscapes = [] {
    // An escaped backslash stands for itself, so that no match starts in the middle of one.
    std::vector<std::pair<std::string, std::string>> escapes = {
        {R"(\\)", R"(\\)"}, {"<", R"(\u003c)"},      {">", R"(\u003e)"},
        {"&", R"(\u0026)"}, {"\u2028", R"(\u2028)"}, {"\u2029", R"(\u2029)"}};
    for (int control = 0; control < ' '; ++control) {
      escapes.emplace_back(absl::StrFormat(R"(\u%04X)", control),
                           absl::StrFormat(R"(\u%04x)", control));
    }
    return escapes;
  }();
  return absl::StrReplaceAll(WriteToString<true>(value), kGoEscapes);
}

std::string ScalarText(const Value& value) {
  switch (value.type()) {
    case Type::kInt:
      return std::to_string(value.as_int());
    case Type::kDouble:
      return DoubleText(value.as_double());
    case Type::kDecimal:
      return value.as_decimal().ToString();
    case Type::kTimestamp:
      return value.as_timestamp().ToString();
    case Type::kDate:
      return value.as_date().ToString();
    default:
      return value.as_interval().ToString();
  }
}

std::string Excerpt(const Value& value) {
  constexpr size_t kLongest = 160;
  std::string text = ToJson(value);
  if (text.size() <= kLongest) return text;
  size_t end = kLongest;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // Not within a character.
  text.resize(end);
  return text + "...";
}

}  // namespace freshet
