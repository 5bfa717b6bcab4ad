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

Value MapCharacters(std::string_view text, int32_t (*change)(int32_t)) {
  Characters characters = Decode(text);
  std::ranges::transform(characters, characters.begin(), change);
  return Encode(characters);
}

std::string_view TextBetween(std::string_view text, Int128 from, Int128 to) {
  Int128 position = 1;
  size_t offset = 0;
  const auto advance_to = [&](Int128 target) {
    for (; position < target && offset < text.size(); ++position)
      offset = NextCharacter(text, offset);
    return offset;
  };
  const size_t start = advance_to(from);
  return text.substr(start, advance_to(to) - start);
}

absl::Status CheckTextSize(size_t bytes) {
  constexpr size_t kMostMebibytes = 256;
  if (bytes > kMostMebibytes << 20)
    return Invalid("the text would be longer than the limit of ", kMostMebibytes, " MiB");
  return absl::OkStatus();
}

absl::Status Extend(std::string& text, std::string_view more) {
  RETURN_IF_ERROR(CheckTextSize(text.size() + more.size()));
  text += more;
  return absl::OkStatus();
}

std::vector<std::string_view> PartsBetween(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  while (!separator.empty()) {
    const size_t end = text.find(separator);
    if (end == text.npos) break;
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(text);
  return parts;
}

Result Replaced(std::string_view text, std::string_view old, std::string_view replacement,
                Evaluation& evaluation) {
  const std::vector<std::string_view> parts = PartsBetween(text, old);
  const Int128 growth = std::ssize(replacement) - std::ssize(old);
  if (growth > 0) RETURN_IF_ERROR(evaluation.Expand(growth * (std::ssize(parts) - 1)));
  std::string replaced(parts[0]);
  for (const std::string_view part : std::span(parts).subspan(1))
    replaced.append(replacement).append(part);
  return Value::Text(replaced);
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
