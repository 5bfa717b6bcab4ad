// Builds values from the tape that simdjson's DOM parser writes. The tape is walked directly, in
// the format that simdjson documents: its iterators cost several times as much for each field.
#pragma once

#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "expr/json/fields.h"

namespace freshet {

// Each word has a type in its top byte. A container's word holds the position after its end, a
// string's holds an offset into the strings, and a number takes a second word for its value.
class Tape {
 public:
  static constexpr size_t kRoot = 1;

  // Both must outlive the calls that follow.
  void Load(const uint64_t* words, const uint8_t* strings) {
    words_ = words;
    strings_ = reinterpret_cast<const char*>(strings);
  }

  bool IsObject(size_t at) const { return TypeAt(at) == '{'; }

  // Calls visit(index among `names`, position of the value) for each field that is named there.
  [[gnu::always_inline]] void ForEachNamed(size_t object, std::span<const Value> names,
                                           auto visit) const {
    const size_t end = After(object) - 1;
    for (size_t key = object + 1; key < end; key = After(key + 1)) {
      const size_t index = FindName(names, StringAt(key));
      if (index < names.size()) visit(index, key + 1);
    }
  }

  // Most values are text or integers, and cost no call.
  [[gnu::always_inline]] Value Build(size_t at, const Projection& projection) {
    if (TypeAt(at) == '"') return Value::PaddedText(StringAt(at));
    if (TypeAt(at) == 'l') return Value::Int(static_cast<int64_t>(words_[at + 1]));
    return BuildOther(at, projection);
  }

 private:
  char TypeAt(size_t at) const { return static_cast<char>(words_[at] >> 56); }

  size_t After(size_t at) const {
    const char type = TypeAt(at);
    if (type == '"') return at + 1;
    if (type == '{' || type == '[') return static_cast<uint32_t>(words_[at]);
    return at + (type == 'l' || type == 'u' || type == 'd' ? 2 : 1);
  }

  // A length, then the bytes. The buffer is padded.
  std::string_view StringAt(size_t at) const {
    const char* start = strings_ + (words_[at] << 8 >> 8);
    uint32_t size = 0;
    std::memcpy(&size, start, sizeof(size));
    return {start + sizeof(size), size};
  }

  // The position of `key` among `names`, or their number. Short names compare as two words.
  [[gnu::always_inline]] static size_t FindName(std::span<const Value> names,
                                                std::string_view key) {
    size_t at = 0;
    if (key.size() <= Value::kShortText) {
      const Value name = Value::PaddedText(key);
      while (at < names.size() && !names[at].SameBits(name)) ++at;
    } else {
      while (at < names.size() && names[at].as_text() != key) ++at;
    }
    return at;
  }

  Value BuildOther(size_t at, const Projection& projection);
  Value List(size_t at, const Projection& projection);
  Value PartOfObject(size_t at, const Projection& projection);
  bool HasOtherSpelling(size_t at, const Projection& projection) const;
  Value WithOwnNames(size_t at, const Projection& projection);

  const uint64_t* words_ = nullptr;
  const char* strings_ = nullptr;
  // The fields so far of all the open objects that keep their own names.
  std::vector<Value> names_;
  std::vector<Value> values_;
};

}  // namespace freshet
