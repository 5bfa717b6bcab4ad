#include "expr/terminal.h"

#include <absl/strings/str_format.h>
#include <utf8proc.h>

#include <algorithm>

namespace freshet {
namespace {

struct Character {
  std::string_view bytes;
  utf8proc_int32_t code = 0;  // Below zero for a byte that is not UTF-8.

  size_t width() const { return code < 0 ? 1 : utf8proc_charwidth(code); }
  bool is_control() const {
    const bool turns = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return turns || utf8proc_category(code) == UTF8PROC_CATEGORY_CC;
  }
};

Character TakeCharacter(std::string_view& text) {
  Character character;
  const utf8proc_ssize_t size = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character.code);
  character.bytes = text.substr(0, std::max<utf8proc_ssize_t>(size, 1));
  text.remove_prefix(character.bytes.size());
  return character;
}

}  // namespace

std::string EscapeControls(std::string_view text, Lines lines) {
  std::string shown;
  while (!text.empty()) {
    const Character character = TakeCharacter(text);
    if (character.code < 0) {
      shown += "\uFFFD";
    } else if (!character.is_control() || (character.code == '\n' && lines == Lines::kKeep)) {
      shown += character.bytes;
    } else if (const size_t common = std::string_view("\n\r\t").find(character.bytes); common < 3) {
      shown += {'\\', "nrt"[common]};
    } else {
      absl::StrAppendFormat(&shown, "\\u%04x", character.code);
    }
  }
  return shown;
}

size_t DisplayWidth(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) width += TakeCharacter(text).width();
  return width;
}

std::string_view FirstColumns(std::string_view text, size_t width) {
  size_t used = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const Character character = TakeCharacter(rest);
    used += character.width();
    if (used > width) return text.substr(0, character.bytes.data() - text.data());
  }
  return text;
}

}  // namespace freshet
