// The one document type: 16 bytes, cheap to copy, and safe to share between threads.
//
// Scalars and text of up to 15 bytes lie in the value itself. Everything else lies in a counted
// box that copies share. A box changes only while one value alone refers to it.
#pragma once

#include <sys/single_threaded.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "dbsp/value/box_cache.h"
#include "dbsp/value/decimal.h"
#include "dbsp/value/time.h"

namespace freshet {

class Shape;

inline void PrefetchLine(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // Or GCC takes a function that only prefetches for dead code.
}

// In the order that values sort in, but for numbers among themselves, and timestamps and dates.
// The numbers are stored.
enum class Type : uint8_t {
  kNull,
  kBool,
  kInt,
  kDouble,
  kDecimal,
  kTimestamp,
  kDate,
  kInterval,
  kText,
  kList,
  kObject,
};

// With its article, for messages: "an integer".
std::string_view TypeName(Type type);

class Value {
 public:
  static constexpr size_t kShortText = 15;

  constexpr Value() = default;  // Null.
  [[gnu::always_inline]] Value(const Value& other) : low_(other.low_), high_(other.high_) {
    if (is_boxed()) CountReferences(+1);
  }
  Value(Value&& other) noexcept
      : low_(std::exchange(other.low_, 0)), high_(std::exchange(other.high_, 0)) {}
  [[gnu::always_inline]] Value& operator=(const Value& other) { return *this = Value(other); }
  [[gnu::always_inline]] Value& operator=(Value&& other) noexcept {
    Value taken(std::move(other));  // First, since `other` may lie inside this value.
    std::swap(low_, taken.low_);
    std::swap(high_, taken.high_);
    return *this;
  }
  [[gnu::always_inline]] constexpr ~Value() {
    if (is_boxed() && (IsSoleOwner() || CountReferences(-1) == 0)) Destroy();
  }

  static constexpr Value Bool(bool truth) { return {truth ? 1U : 0U, Tag(Type::kBool)}; }
  static Value Int(int64_t number) { return {static_cast<uint64_t>(number), Tag(Type::kInt)}; }
  // The number must be finite.
  static Value Double(double number) {
    return {std::bit_cast<uint64_t>(number), Tag(Type::kDouble)};
  }
  static Value Of(const Decimal& number);
  static Value Of(Timestamp time) {
    return {static_cast<uint64_t>(time.micros), Tag(Type::kTimestamp)};
  }
  static Value Of(Date date) { return {static_cast<uint64_t>(date.days), Tag(Type::kDate)}; }
  static Value Of(const Interval& interval);
  [[gnu::always_inline]] static Value Text(std::string_view text) {
    return text.size() <= kShortText ? ShortText(text) : LongText(text);
  }
  // The same with no branch on the length, where 16 bytes from the text's start can be read.
  [[gnu::always_inline]] static Value PaddedText(std::string_view text) {
    if (text.size() > kShortText) return LongText(text);
    static constexpr std::array<int8_t, 32> kMasks = {-1, -1, -1, -1, -1, -1, -1, -1,
                                                      -1, -1, -1, -1, -1, -1, -1, -1};
    const char* mask = reinterpret_cast<const char*>(&kMasks[16 - text.size()]);
    return {Load<uint64_t>(text.data()) & Load<uint64_t>(mask),
            (Load<uint64_t>(text.data() + 8) & Load<uint64_t>(mask + 8)) | kShortTextBit |
                uint64_t{text.size()} << 56};
  }
  static Value List(std::span<const Value> items);
  static Value List(std::initializer_list<Value> items) { return List(std::span(items)); }
  static Value Concatenated(std::span<const Value> first, std::span<const Value> second);
  // A list or an object of nulls, to be filled in through Edit().
  static Value BlankList(size_t size) { return Blank(Type::kList, size, nullptr); }
  static inline Value BlankObject(const Shape& shape);  // In shape.h.

  Type type() const {
    return (high_ & kShortTextBit) != 0 ? Type::kText : static_cast<Type>(high_ >> 56 & 0x0F);
  }
  bool is_null() const { return high_ == 0; }
  bool is_bool() const { return high_ == Tag(Type::kBool); }
  bool is_int() const { return high_ == Tag(Type::kInt); }
  bool is_double() const { return high_ == Tag(Type::kDouble); }
  bool is_number() const { return type() >= Type::kInt && type() <= Type::kDecimal; }
  bool is_time() const { return type() >= Type::kTimestamp && type() <= Type::kInterval; }
  bool is_text() const { return type() == Type::kText; }
  bool is_list() const { return (high_ & ~kSizeMask) == BoxTag(Type::kList); }
  bool is_object() const { return (high_ & ~kSizeMask) == BoxTag(Type::kObject); }
  bool has_items() const { return is_list() || is_object(); }

  // Each requires its type.
  bool as_bool() const { return low_ != 0; }
  int64_t as_int() const { return static_cast<int64_t>(low_); }
  double as_double() const { return std::bit_cast<double>(low_); }
  Timestamp as_timestamp() const { return {as_int()}; }
  Date as_date() const { return {as_int()}; }
  Interval as_interval() const { return Unbox<Interval>(); }
  // Also takes an integer.
  Decimal as_decimal() const {
    return is_boxed() ? Unbox<Decimal>() : Decimal{as_int(), static_cast<int>(size())};
  }
  // Valid until this very value is moved, assigned to or destroyed. It can be read on to the next
  // multiple of 16 bytes.
  std::string_view as_text() const {
    if (is_boxed()) return {payload<char>(), size()};
    return {reinterpret_cast<const char*>(this), static_cast<size_t>(high_ >> 56 & 0x0F)};
  }
  // Any number, as the nearest double.
  double ToDouble() const;

  // A list's items, or an object's values in the order of its shape.
  std::span<const Value> items() const { return {payload<Value>(), size()}; }
  const Value& operator[](size_t index) const { return payload<Value>()[index]; }
  const Shape& shape() const { return *box()->shape; }
  // The same items to write to, after a copy if another value shares them.
  std::span<Value> Edit() {
    if (!IsSoleOwner()) Unshare();
    box()->hash.store(0, std::memory_order_relaxed);
    return {payload<Value>(), size()};
  }

  // A field, or nullptr if there is none or this is no object.
  const Value* Find(const Value& name) const;
  const Value* Find(std::string_view name) const { return Find(Text(name)); }
  // Sets a field of an object; a new one goes last.
  void Set(const Value& name, Value value);

  // The same scalar, or the same box.
  bool SameBits(const Value& other) const { return low_ == other.low_ && high_ == other.high_; }
  bool SameTypeAndSize(const Value& other) const { return high_ == other.high_; }  // Of boxes.
  constexpr bool is_boxed() const { return (high_ & kBoxedBit) != 0; }
  // The start of the box, which for a small object is all of it.
  void Prefetch() const {
    if (!is_boxed()) return;
    PrefetchLine(box());
    PrefetchLine(payload<char>() + std::min<size_t>(size() * sizeof(Value), 64) - 1);
  }
  void PrefetchItems() const {
    if (!has_items()) return;
    for (const Value& item : items().first(std::min<size_t>(size(), 8))) item.Prefetch();
  }
  // The memory that this value keeps alive, counting shared boxes in full.
  size_t BoxedBytes() const;

 private:
  friend class ValueHash;

  struct Box {
    std::atomic<uint32_t> references;
    std::atomic<uint32_t> hash;  // Zero until it is first asked for.
    const Shape* shape;          // Of an object.
  };

  // The top byte of high_ holds these two bits, and the type or the length of short text. The
  // rest of high_ holds a box's size, a small decimal's scale, or the end of short text.
  static constexpr uint64_t kBoxedBit = uint64_t{1} << 63;
  static constexpr uint64_t kShortTextBit = uint64_t{1} << 62;
  static constexpr uint64_t kSizeMask = (uint64_t{1} << 56) - 1;

  static_assert(std::endian::native == std::endian::little, "short text must end before the tag");

  static constexpr uint64_t Tag(Type type) { return static_cast<uint64_t>(type) << 56; }
  static constexpr uint64_t BoxTag(Type type) { return Tag(type) | kBoxedBit; }

  constexpr Value(uint64_t low, uint64_t high) : low_(low), high_(high) {}

  static Value Boxed(Type type, size_t size, size_t bytes, const Shape* shape) {
    const Box* box = new (BoxCache::Allocate(sizeof(Box) + bytes)) Box{1, 0, shape};
    return {std::bit_cast<uint64_t>(box), BoxTag(type) | size};
  }
  static Value Blank(Type type, size_t size, const Shape* shape) {
    Value blank = Boxed(type, size, size * sizeof(Value), shape);
    std::uninitialized_default_construct_n(blank.payload<Value>(), size);
    return blank;
  }
  static inline Value ShortText(std::string_view text);
  static Value LongText(std::string_view text);
  template <class Word>
  static Word Load(const char* bytes) {
    Word word;
    std::memcpy(&word, bytes, sizeof(word));
    return word;
  }

  size_t size() const { return high_ & kSizeMask; }
  Box* box() const { return std::bit_cast<Box*>(low_); }
  template <class T>
  T* payload() const {
    return reinterpret_cast<T*>(box() + 1);
  }
  template <class T>
  T Unbox() const {
    return Load<T>(payload<char>());
  }
  bool IsSoleOwner() const { return box()->references.load(std::memory_order_acquire) == 1; }
  // Gives the new count. Until the process starts a second thread, this needs no locked
  // instruction.
  [[gnu::always_inline]] uint32_t CountReferences(int change) const {
    std::atomic<uint32_t>& references = box()->references;
    if (__libc_single_threaded == 0)
      return references.fetch_add(change, std::memory_order_acq_rel) + change;
    const uint32_t count = references.load(std::memory_order_relaxed) + change;
    references.store(count, std::memory_order_relaxed);
    return count;
  }
  void Unshare();
  void Destroy();

  uint64_t low_ = 0;
  uint64_t high_ = 0;
};

static_assert(sizeof(Value) == 16);

// What an absent field reads as.
extern const Value kNull;

// A field by its name, or null.
template <class Name>
const Value& FieldOf(const Value& object, const Name& name) {
  const Value* field = object.Find(name);
  return field == nullptr ? kNull : *field;
}

// Two overlapping loads in place of a memcpy of unknown length.
[[gnu::always_inline]] inline Value Value::ShortText(std::string_view text) {
  const char* bytes = text.data();
  const size_t size = text.size();
  uint64_t low = 0;
  uint64_t high = kShortTextBit | uint64_t{size} << 56;
  if (size > 8) {
    low = Load<uint64_t>(bytes);
    high |= Load<uint64_t>(bytes + size - 8) >> 8 * (16 - size);
  } else if (size >= 4) {
    low = Load<uint32_t>(bytes) | uint64_t{Load<uint32_t>(bytes + size - 4)} << 8 * (size - 4);
  } else if (size >= 2) {
    low = Load<uint16_t>(bytes) | uint64_t{Load<uint16_t>(bytes + size - 2)} << 8 * (size - 2);
  } else if (size == 1) {
    low = Load<uint8_t>(bytes);
  }
  return {low, high};
}

// A key of one part is that part, unless it is a list; any other key is the list of its parts.
// Packed keys of equal length sort as their parts do.
inline Value PackKey(std::span<const Value> parts) {
  return parts.size() == 1 && !parts[0].is_list() ? parts[0] : Value::List(parts);
}
inline std::span<const Value> KeyParts(const Value& key) {
  return key.is_list() ? key.items() : std::span(&key, 1);
}

}  // namespace freshet
