// The fields of the replication protocol: big-endian numbers, and text that ends with a zero.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace freshet::postgres {

using Lsn = uint64_t;  // A place in the log.

// Past the end, all is zero or empty.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view Bytes(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <class Number>
  Number Take() {
    uint64_t number = 0;
    for (const char byte : Bytes(sizeof(Number))) number = number << 8 | static_cast<uint8_t>(byte);
    return static_cast<Number>(number);
  }
  std::string_view Text() {
    const std::string_view text = Bytes(rest_.find('\0'));
    Bytes(1);
    return text;
  }

 private:
  std::string_view rest_;
};

template <class Number, class Bytes>
void AppendToWire(Number number, Bytes& bytes) {
  for (int shift = 8 * sizeof(Number) - 8; shift >= 0; shift -= 8)
    bytes.push_back(static_cast<char>(number >> shift));
}

}  // namespace freshet::postgres
