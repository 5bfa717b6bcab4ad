// Times as RFC 3339 text, which sorts as they do.
#pragma once

#include <cstdint>
#include <string>

namespace freshet::suites {

inline constexpr int64_t kSecondsPerDay = 86'400;
inline constexpr int64_t kStartOf2025 = 1'735'689'600;

// Both count from 1970.
std::string DateText(int64_t days);
std::string TimeText(int64_t seconds);

}  // namespace freshet::suites
