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
#include "expr/json/block.h"

namespace freshet {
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

// Of text in a value, which always fills whole blocks of memory.
bool NeedsEscapes(std::string_view text) {
  for (size_t at = 0; at < text.size(); at += sizeof(Block)) {
    const size_t plain = FirstMarked(MarkSpecial(LoadBlock(text.data() + at)));
    if (plain < sizeof(Block)) return at + plain < text.size();
  }
  return false;
}

std::string NumberText(const Value& number, bool canonical) {
  if (canonical && !number.is_double())
    return number.as_decimal().WithoutTrailingZeros().ToString();
  std::string text = ScalarText(number);
  if (!canonical && number.is_double() && text.find_first_of(".e") == text.npos) text += ".0";
  return text;
}

}  // namespace

// RapidJSON writes the scalars. Punctuation and text that needs no escapes are copied in whole.
struct alignas(128) JsonBuffer::Impl {
  void Raw(std::string_view text) { std::ranges::copy(text, buffer.Push(text.size())); }

  // Whole blocks need no call.
  void Copy(const Value& text) {
    const std::string_view bytes = text.as_text();
    char* to = buffer.Push(bytes.size() + sizeof(Block));
    for (size_t at = 0; at < bytes.size(); at += sizeof(Block))
      std::memcpy(to + at, bytes.data() + at, sizeof(Block));
    buffer.Pop(sizeof(Block));
  }

  void Text(const Value& text) {
    if (const std::string_view bytes = text.as_text(); NeedsEscapes(bytes)) {
      writer.Reset(buffer);
      writer.String(bytes.data(), static_cast<rapidjson::SizeType>(bytes.size()));
      return;
    }
    buffer.Put('"');
    Copy(text);
    buffer.Put('"');
  }

  void Integer(int64_t number) {
    constexpr size_t kLongest = 20;
    char* start = buffer.Push(kLongest);
    buffer.Pop(start + kLongest - rapidjson::internal::i64toa(number, start));
  }

  void Name(const Value& name) {
    Text(name);
    buffer.Put(':');
  }

  void List(std::span<const Value> items) {
    buffer.Put('[');
    for (const Value& item : items) {
      if (&item != items.data()) buffer.Put(',');
      Write(item);
    }
    buffer.Put(']');
  }

  void Object(const Value& object) {
    const Shape& shape = object.shape();
    buffer.Put('{');
    for (size_t i = 0; i < shape.size(); ++i) {
      const size_t slot = canonical ? shape.slots_by_name()[i] : i;
      if (i > 0) buffer.Put(',');
      Name(shape.names()[slot]);
      Write(object[slot]);
    }
    buffer.Put('}');
  }

  // A view's documents mostly have one shape, so its names are written once and then copied.
  void Document(const Value& object) {
    if (object.shape().id() != labelled_shape) {
      labelled_shape = object.shape().id();
      labels.clear();
      return Object(object);
    }
    if (labels.empty()) {
      for (const Value& name : object.shape().names())
        labels.push_back(Value::Text((labels.empty() ? '{' : ',') + ToJson(name) + ':'));
    }
    for (size_t i = 0; i < labels.size(); ++i) {
      Copy(labels[i]);
      Write(object[i]);
    }
    labels.empty() ? Raw("{}") : buffer.Put('}');
  }

  void Write(const Value& value) {
    if (value.is_int()) return Integer(value.as_int());
    value.is_text() ? Text(value) : WriteOther(value);
  }

  void WriteOther(const Value& value) {
    if (value.is_object()) return Object(value);
    if (value.is_list()) return List(value.items());
    if (value.is_number()) return Raw(NumberText(value, canonical));
    if (value.is_bool()) return Raw(value.as_bool() ? "true" : "false");
    value.is_null() ? Raw("null") : Text(Value::Text(ScalarText(value)));
  }

  bool canonical = false;
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer> writer{buffer};
  uint64_t labelled_shape = 0;
  std::vector<Value> labels;
};

JsonBuffer::JsonBuffer() : impl_(std::make_unique<Impl>()) {}
JsonBuffer::~JsonBuffer() = default;

void JsonBuffer::Write(const Value& value) {
  value.is_object() ? impl_->Document(value) : impl_->Write(value);
}
void JsonBuffer::WriteList(std::span<const Value> items) { impl_->List(items); }
void JsonBuffer::Raw(std::string_view text) { impl_->Raw(text); }
std::string_view JsonBuffer::text() const {
  return {impl_->buffer.GetString(), impl_->buffer.GetSize()};
}
size_t JsonBuffer::size() const { return impl_->buffer.GetSize(); }
void JsonBuffer::Clear() { impl_->buffer.Clear(); }

std::string ToJson(const Value& value) {
  JsonBuffer json;
  json.Write(value);
  return std::string(json.text());
}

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
  JsonBuffer json;
  json.impl_->canonical = true;
  json.impl_->Write(value);
  return absl::StrReplaceAll({json.text().data(), json.text().size()}, kGoEscapes);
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

std::string Shortened(std::string_view text, size_t most_bytes) {
  if (text.size() <= most_bytes) return std::string(text);
  size_t end = most_bytes;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return std::string(text.substr(0, end)) + "...";
}

std::string Excerpt(const Value& value) {
  constexpr size_t kLongest = 160;
  return Shortened(ToJson(value), kLongest);
}

}  // namespace freshet
