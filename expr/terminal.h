// Text that is safe to show on a terminal. It must be UTF-8, or bad bytes are shown as U+FFFD.
#pragma once

#include <string>
#include <string_view>

namespace freshet {

enum class Lines : uint8_t { kKeep, kEscape };

// Characters that move the cursor, start a command or turn text around become JSON's escapes.
std::string EscapeControls(std::string_view text, Lines lines);
size_t DisplayWidth(std::string_view text);  // In columns.
std::string_view FirstColumns(std::string_view text, size_t width);

}  // namespace freshet
