#include "pipeline/durable/codec.h"

#include <endian.h>

#include <cmath>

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

Tag TagOf(const Value& value) {
  constexpr std::array kByType = {kNullTag,    kFalseTag,     kIntTag,   kDoubleTag,
                                  kDecimalTag, kTimestampTag, kDateTag,  kIntervalTag,
                                  kTextTag,    kListTag,      kObjectTag};
  return value.is_bool() && value.as_bool() ? kTrueTag : kByType[static_cast<size_t>(value.type())];
}

constexpr size_t kLongestCount = 19;

}  // namespace

char* Encoder::Extend(size_t count) {
  size_ += count;
  if (size_ > buffer_.size()) [[unlikely]]
    buffer_.resize(2 * size_);
  return buffer_.data() + size_ - count;
}

void Encoder::AppendRaw(std::string_view bytes) { bytes.copy(Extend(bytes.size()), bytes.size()); }

template <class Unsigned>
void Encoder::AppendCount(Unsigned count) {
  char* end = Extend(kLongestCount);
  for (; count >= 0x80; count >>= 7) *end++ = static_cast<char>(count | 0x80);
  *end++ = static_cast<char>(count);
  size_ = end - buffer_.data();
}

void Encoder::AppendSigned(Int128 number) {
  AppendCount(static_cast<Uint128>(number) << 1 ^ static_cast<Uint128>(number >> 127));
}

void Encoder::AppendWord(uint64_t word) {
  const uint64_t swapped = htobe64(word);
  std::memcpy(Extend(sizeof(swapped)), &swapped, sizeof(swapped));
}

void Encoder::AppendSized(std::string_view text) {
  AppendCount(text.size());
  AppendRaw(text);
}

void Encoder::AppendNames(const Shape& shape) {
  Names& names = names_[shape.id() % names_.size()];
  if (std::exchange(names.shape, shape.id()) != shape.id()) {
    const size_t start = size_;
    for (const Value& name : shape.names()) AppendSized(name.as_text());
    names.bytes = bytes().substr(start);
    size_ = start;
  }
  AppendSized(names.bytes);
}

void Encoder::Append(const Value& value) {
  AppendTag(TagOf(value));
  switch (value.type()) {
    case Type::kNull:
    case Type::kBool:
      return;
    case Type::kInt:
      return AppendSigned(value.as_int());
    case Type::kDouble:
      return AppendWord(std::bit_cast<uint64_t>(value.as_double()));
    case Type::kDecimal:
      AppendSigned(value.as_decimal().units);
      return AppendCount(static_cast<unsigned>(value.as_decimal().scale));
    case Type::kTimestamp:
      return AppendSigned(value.as_timestamp().micros);
    case Type::kDate:
      return AppendSigned(value.as_date().days);
    case Type::kInterval:
      AppendSigned(value.as_interval().months);
      AppendSigned(value.as_interval().days);
      return AppendSigned(value.as_interval().micros);
    case Type::kText:
      return AppendSized(value.as_text());
    case Type::kList:
      AppendCount(value.items().size());
      break;
    case Type::kObject:
      AppendNames(value.shape());
      break;
  }
  constexpr size_t kAhead = 24;
  const std::span<const Value> items = value.items();
  value.PrefetchItems();
  for (size_t i = 0; i < items.size(); ++i) {
    if (i + kAhead < items.size()) items[i + kAhead].Prefetch();
    Append(items[i]);
  }
}

void Encoder::AppendCanonical(const Value& value) {
  if (value.is_number()) return Append(CanonicalNumber(value));
  if (value.type() == Type::kDate) return Append(Value::Of(Timestamp{InstantOf(value)}));
  if (value.type() != Type::kInterval && !value.has_items()) return Append(value);
  AppendTag(TagOf(value));
  if (value.type() == Type::kInterval) return AppendSigned(value.as_interval().Length());
  AppendCount(value.items().size());
  if (value.is_list()) {
    for (const Value& item : value.items()) AppendCanonical(item);
    return;
  }
  for (const uint32_t slot : value.shape().slots_by_name()) {
    AppendSized(value.shape().names()[slot].as_text());
    AppendCanonical(value[slot]);
  }
}

void Encoder::AppendKey(const Value& key, dbsp::KeyEquality equality) {
  constexpr size_t kLongestKey = 32;
  const bool by_value = equality == dbsp::KeyEquality::kByValue;
  // Integers sort as they count, which keeps the log in order and new rows together.
  if (const Value& number = by_value && key.is_number() ? CanonicalNumber(key) : key;
      number.is_int()) {
    AppendTag(kOrderedIntTag);
    return AppendWord(static_cast<uint64_t>(number.as_int()));
  }
  const size_t start = size_;
  by_value ? AppendCanonical(key) : Append(key);
  if (size_ - start <= kLongestKey) return;
  const std::string digest = DigestOf(bytes().substr(start));
  size_ = start;
  AppendTag(kDigestTag);
  AppendRaw(digest);
}

// Once it has run past the end, it gives zeros.
class Decoder::Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes), most_items_(bytes.size()) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }
  Value Fail() {
    ok_ = false;
    rest_ = {};
    return kNull;
  }

  uint8_t Byte() {
    if (rest_.empty()) [[unlikely]] {
      ok_ = false;
      return 0;
    }
    const uint8_t byte = rest_.front();
    rest_.remove_prefix(1);
    return byte;
  }
  bool Takes(Tag tag) { return rest_.starts_with(tag) && Byte() == tag; }
  template <class Unsigned = uint64_t>
  Unsigned Count() {
    Unsigned count = 0;
    for (size_t shift = 0; shift < 8 * sizeof(count); shift += 7) {
      const uint8_t byte = Byte();
      count |= Unsigned{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return count;
  }
  template <class Number>
  Number Signed() {
    const auto folded = Count<std::conditional_t<sizeof(Number) <= 8, uint64_t, Uint128>>();
    return static_cast<Number>(folded >> 1 ^ -(folded & 1));
  }
  uint64_t Word() {
    uint64_t word = 0;
    for (const char byte : Bytes(8)) word = word << 8 | static_cast<uint8_t>(byte);
    return word;
  }
  std::string_view Sized() { return Bytes(Count()); }
  // Each item takes a byte, so all lists together have no more items than there are bytes.
  bool MayHold(size_t items) {
    if (items > most_items_) return false;
    most_items_ -= items;
    return true;
  }

  // Not all bits are values of these types.
  Value TakeDouble() {
    const auto number = std::bit_cast<double>(Word());
    return std::isfinite(number) ? Value::Double(number) : Fail();
  }
  Value TakeDecimal() {
    const auto units = Signed<Int128>();
    const std::optional<Decimal> decimal = Decimal::Make(units, Byte());
    return decimal ? Value::Of(*decimal) : Fail();
  }
  Value TakeDate() {
    constexpr int64_t kMostDays = INT64_MAX / kMicrosPerDay;
    const auto days = Signed<int64_t>();
    return days >= -kMostDays && days <= kMostDays ? Value::Of(Date{days}) : Fail();
  }

 private:
  std::string_view Bytes(size_t count) {
    if (count > rest_.size()) Fail();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
  size_t most_items_;
  bool ok_ = true;
};

// Valid until the next call.
const Decoder::Layout* Decoder::LayoutOf(std::string_view names) {
  const size_t hash =
      names.empty() ? 0 : names.size() * 31 + names[names.size() / 2] + names.back();
  Layout& layout = layouts_[hash % layouts_.size()];
  if (layout.shape != nullptr && layout.names == names) return &layout;
  std::vector<Value> each;
  Reader reader(names);
  while (!reader.rest().empty()) each.push_back(Value::Text(reader.Sized()));
  Shape::Ref shape = shape_of_(each);
  if (!reader.ok() || shape->repeats_a_name()) return nullptr;
  layout = {std::string(names), std::move(shape)};
  for (const Value& name : each) layout.is_wanted.push_back(wanted_.Find(name) != nullptr);
  return &layout;
}

void Decoder::Skip(Reader& reader) {
  uint64_t items = 0;
  if (reader.Takes(kTextTag)) {
    reader.Sized();
  } else if (reader.Takes(kIntTag)) {
    reader.Count();
  } else if (reader.Takes(kListTag)) {
    items = reader.Count();
  } else if (reader.Takes(kObjectTag)) {
    for (Reader names(reader.Sized()); !names.rest().empty(); ++items) names.Sized();
  } else {
    Read(reader);
  }
  for (; items > 0 && reader.ok(); --items) Skip(reader);
}

Value Decoder::ReadOutermost(Reader& reader) {
  if (wanted_.all() || !reader.Takes(kObjectTag)) return Read(reader);
  const std::string_view names = reader.Sized();
  const Layout* layout = LayoutOf(names);
  if (layout == nullptr) return reader.Fail();
  Value object = Value::BlankObject(*layout->shape);
  const std::span<Value> fields = object.Edit();
  for (size_t slot = 0; slot < fields.size(); ++slot) {
    if (!layout->is_wanted[slot]) {
      Skip(reader);
      continue;
    }
    fields[slot] = Read(reader);
    if (fields[slot].has_items()) layout = LayoutOf(names);
  }
  return object;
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
      return reader.TakeDouble();
    case kDecimalTag:
      return reader.TakeDecimal();
    case kTimestampTag:
      return Value::Of(Timestamp{reader.Signed<int64_t>()});
    case kDateTag:
      return reader.TakeDate();
    case kIntervalTag:
      return Value::Of(
          Interval{reader.Signed<int32_t>(), reader.Signed<int32_t>(), reader.Signed<int64_t>()});
    case kTextTag:
      return Value::Text(reader.Sized());
    case kListTag: {
      const size_t size = reader.Count();
      if (!reader.MayHold(size)) return reader.Fail();
      whole = Value::BlankList(size);
      break;
    }
    case kObjectTag: {
      const Layout* layout = LayoutOf(reader.Sized());
      if (layout == nullptr) return reader.Fail();
      whole = Value::BlankObject(*layout->shape);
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
  Value value = ReadOutermost(reader);
  bytes = reader.rest();
  return reader.ok() ? std::optional(std::move(value)) : std::nullopt;
}

}  // namespace freshet::durable
