#include "pipeline/durable/codec.h"

#include "dbsp/value/digest.h"

namespace freshet::durable {
namespace {

enum Tag : char {
  kNullTag,
  kFalseTag,
  kTrueTag,
  kIntTag,
  kDoubleTag,
  kDecimalTag,
  kTimestampTag,
  kDateTag,
  kIntervalTag,
  kTextTag,
  kListTag,
  kObjectTag,
  // Only in keys.
  kOrderedIntTag,
  kDigestTag,
};

void AppendCount(Uint128 count, std::string& bytes) {
  for (; count >= 0x80; count >>= 7) bytes += static_cast<char>(count | 0x80);
  bytes += static_cast<char>(count);
}

void AppendSigned(Int128 number, std::string& bytes) {
  AppendCount(static_cast<Uint128>(number) << 1 ^ static_cast<Uint128>(number >> 127), bytes);
}

void AppendWord(uint64_t word, std::string& bytes) {
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(word >> shift);
}

void AppendSized(std::string_view text, std::string& bytes) {
  AppendCount(text.size(), bytes);
  bytes += text;
}

}  // namespace

const std::string& Encoder::NamesOf(const Shape& shape) {
  Names& names = names_[shape.id() % names_.size()];
  if (std::exchange(names.shape, shape.id()) != shape.id()) {
    std::string all;
    for (const Value& name : shape.names()) AppendSized(name.as_text(), all);
    names.bytes.clear();
    AppendSized(all, names.bytes);
  }
  return names.bytes;
}

void Encoder::Append(const Value& value, std::string& bytes) {
  switch (value.type()) {
    case Type::kNull:
      bytes += kNullTag;
      return;
    case Type::kBool:
      bytes += value.as_bool() ? kTrueTag : kFalseTag;
      return;
    case Type::kInt:
      return AppendSigned(value.as_int(), bytes += kIntTag);
    case Type::kDouble:
      return AppendWord(std::bit_cast<uint64_t>(value.as_double()), bytes += kDoubleTag);
    case Type::kDecimal:
      AppendSigned(value.as_decimal().units, bytes += kDecimalTag);
      return AppendCount(value.as_decimal().scale, bytes);
    case Type::kTimestamp:
      return AppendSigned(value.as_timestamp().micros, bytes += kTimestampTag);
    case Type::kDate:
      return AppendSigned(value.as_date().days, bytes += kDateTag);
    case Type::kInterval:
      AppendSigned(value.as_interval().months, bytes += kIntervalTag);
      AppendSigned(value.as_interval().days, bytes);
      return AppendSigned(value.as_interval().micros, bytes);
    case Type::kText:
      return AppendSized(value.as_text(), bytes += kTextTag);
    case Type::kList:
      AppendCount(value.items().size(), bytes += kListTag);
      break;
    case Type::kObject:
      (bytes += kObjectTag) += NamesOf(value.shape());
      break;
  }
  value.PrefetchItems();
  for (const Value& item : value.items()) Append(item, bytes);
}

void Encoder::AppendCanonical(const Value& value, std::string& bytes) {
  if (value.is_number()) return Append(CanonicalNumber(value), bytes);
  if (value.type() == Type::kDate) return AppendSigned(InstantOf(value), bytes += kTimestampTag);
  if (value.type() == Type::kInterval)
    return AppendSigned(value.as_interval().Length(), bytes += kIntervalTag);
  if (value.is_list()) {
    AppendCount(value.items().size(), bytes += kListTag);
    for (const Value& item : value.items()) AppendCanonical(item, bytes);
  } else if (value.is_object()) {
    AppendCount(value.items().size(), bytes += kObjectTag);
    for (const uint32_t slot : value.shape().slots_by_name()) {
      AppendSized(value.shape().names()[slot].as_text(), bytes);
      AppendCanonical(value[slot], bytes);
    }
  } else {
    Append(value, bytes);
  }
}

void Encoder::AppendKey(const Value& key, dbsp::KeyEquality equality, std::string& bytes) {
  constexpr size_t kLongestKey = 32;
  const bool by_value = equality == dbsp::KeyEquality::kByValue;
  // Integers sort as they count, which keeps the log in order and new rows together.
  if (const Value& number = by_value && key.is_number() ? CanonicalNumber(key) : key;
      number.is_int())
    return AppendWord(static_cast<uint64_t>(number.as_int()), bytes += kOrderedIntTag);
  const size_t start = bytes.size();
  by_value ? AppendCanonical(key, bytes) : Append(key, bytes);
  if (bytes.size() - start <= kLongestKey) return;
  const std::string digest = DigestOf(std::string_view(bytes).substr(start));
  bytes.resize(start);
  (bytes += kDigestTag) += digest;
}

// Once it has run past the end, it gives zeros.
class Decoder::Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }
  Value Fail() {
    ok_ = false;
    rest_ = {};
    return kNull;
  }

  uint8_t Byte() {
    const std::string_view byte = Bytes(1);
    return byte.empty() ? 0 : byte[0];
  }
  Uint128 Count() {
    Uint128 count = 0;
    for (int shift = 0; shift < 128; shift += 7) {
      const uint8_t byte = Byte();
      count |= Uint128{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return count;
  }
  template <class Number>
  Number Signed() {
    const Uint128 folded = Count();
    return static_cast<Number>(folded >> 1 ^ -(folded & 1));
  }
  uint64_t Word() {
    uint64_t word = 0;
    for (const char byte : Bytes(8)) word = word << 8 | static_cast<uint8_t>(byte);
    return word;
  }
  std::string_view Sized() { return Bytes(Count()); }

 private:
  std::string_view Bytes(Uint128 count) {
    if (count > rest_.size()) Fail();
    const std::string_view taken = rest_.substr(0, static_cast<size_t>(count));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
  bool ok_ = true;
};

const Shape* Decoder::ShapeOf(std::string_view names) {
  constexpr size_t kMostShapes = 4096;
  if (const auto known = shapes_.find(names); known != shapes_.end()) return known->second.get();
  std::vector<Value> each;
  Reader reader(names);
  while (!reader.rest().empty()) each.push_back(Value::Text(reader.Sized()));
  Shape::Ref shape = Shape::Of(each);
  if (!reader.ok() || shape->repeats_a_name()) return nullptr;
  if (shapes_.size() == kMostShapes) shapes_.clear();
  return shapes_.emplace(names, std::move(shape)).first->second.get();
}

Value Decoder::Read(Reader& reader) {
  Value whole;
  switch (const uint8_t tag = reader.Byte()) {
    case kNullTag:
      return kNull;
    case kFalseTag:
    case kTrueTag:
      return Value::Bool(tag == kTrueTag);
    case kIntTag:
      return Value::Int(reader.Signed<int64_t>());
    case kDoubleTag:
      return Value::Double(std::bit_cast<double>(reader.Word()));
    case kDecimalTag:
      return Value::Of(Decimal{reader.Signed<Int128>(), static_cast<int>(reader.Count())});
    case kTimestampTag:
      return Value::Of(Timestamp{reader.Signed<int64_t>()});
    case kDateTag:
      return Value::Of(Date{reader.Signed<int64_t>()});
    case kIntervalTag:
      return Value::Of(
          Interval{reader.Signed<int32_t>(), reader.Signed<int32_t>(), reader.Signed<int64_t>()});
    case kTextTag:
      return Value::Text(reader.Sized());
    case kListTag: {
      const Uint128 size = reader.Count();
      if (size > reader.rest().size()) return reader.Fail();
      whole = Value::BlankList(static_cast<size_t>(size));
      break;
    }
    case kObjectTag: {
      const Shape* shape = ShapeOf(reader.Sized());
      if (shape == nullptr) return reader.Fail();
      whole = Value::BlankObject(*shape);
      break;
    }
    default:
      return reader.Fail();
  }
  for (Value& item : whole.Edit()) item = Read(reader);
  return whole;
}

std::optional<Value> Decoder::Take(std::string_view& bytes) {
  Reader reader(bytes);
  Value value = Read(reader);
  bytes = reader.rest();
  return reader.ok() ? std::optional(std::move(value)) : std::nullopt;
}

}  // namespace freshet::durable
