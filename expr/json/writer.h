// Values to JSON text.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "dbsp/value/value.h"

namespace freshet {

// Collects JSON texts and whatever goes between them.
class JsonBuffer {
 public:
  JsonBuffer();
  ~JsonBuffer();

  // Fields keep their order, and a whole double keeps a `.0`, so that it reads back as it was.
  void Write(const Value& value);
  void WriteList(std::span<const Value> items);
  void Raw(std::string_view text);

  std::string_view text() const;  // Valid until the next change.
  size_t size() const;
  void Clear();

 private:
  friend std::string ToCanonicalJson(const Value& value);

  struct Impl;
  std::unique_ptr<Impl> impl_;
};

std::string ToJson(const Value& value);
// One text for all equal values, byte for byte what Go's encoding/json writes: @hash needs it.
std::string ToCanonicalJson(const Value& value);

// A number or a time as bare text. A double has its shortest digits, and no `.0`.
std::string ScalarText(const Value& value);

// A longer text is cut between two characters, and `...` follows.
std::string Shortened(std::string_view text, size_t most_bytes);

// For messages: JSON, cut short if it is long.
std::string Excerpt(const Value& value);
inline std::string Quote(std::string_view text) { return Excerpt(Value::Text(text)); }

}  // namespace freshet
