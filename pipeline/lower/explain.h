// Prints a circuit.
#pragma once

#include <string>

namespace freshet {

enum class PlanFormat : uint8_t { kText, kDot, kJson };

namespace lower {

class Blueprint;

// With `analyze`, also each operator's rows, time and memory so far.
std::string Explain(const Blueprint& blueprint, PlanFormat format, bool analyze);

}  // namespace lower
}  // namespace freshet
