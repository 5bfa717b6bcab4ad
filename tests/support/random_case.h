// Random views, and a random stream for them.
#pragma once

#include "pipeline/change.h"

namespace freshet::test {

inline constexpr std::string_view kTables =
    R"({"a": {"key": "id"}, "b": {"key": ["id", "k"]}, "bag": {},
        "log": {"append_only": true}})";
inline constexpr int kLog = 3;

// {"views": {name: view}, "steps": [[[op, table, document, its own key if any]]]}
Value RandomCase(uint64_t seed);
Change ChangeOf(const Value& written);

}  // namespace freshet::test
