#include "expr/functions/characters.h"

#include <md5.h>
#include <utf8proc.h>

#include <algorithm>
#include <string>

namespace freshet::expr {

Characters Decode(std::string_view text) {
  Characters characters;
  while (!text.empty()) {
    const utf8proc_ssize_t size =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                         &characters.emplace_back());
    text.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
  }
  return characters;
}

Value Encode(std::span<const int32_t> characters) {
  std::string text;
  for (const int32_t character : characters) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    const utf8proc_ssize_t size = utf8proc_encode_char(character, bytes.data());
    text.append(bytes.begin(), bytes.begin() + size);
  }
  return Value::Text(text);
}

std::array<uint8_t, 16> Md5(std::string_view text) {
  std::array<uint8_t, MD5_DIGEST_LENGTH> digest{};
  MD5_CTX md5;
  MD5Init(&md5);
  MD5Update(&md5, reinterpret_cast<const uint8_t*>(text.data()), text.size());
  MD5Final(digest.data(), &md5);
  return digest;
}

}  // namespace freshet::expr
