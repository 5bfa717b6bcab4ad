// Prints a circuit.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace freshet {

enum class PlanFormat : uint8_t { kText, kDot, kJson };

// What `explain` says of a stage outside the engine.
struct StageNote {
  std::string name;
  std::string module;
  std::vector<std::string> inputs;
  std::vector<std::string> tables;  // That it feeds.
  std::vector<std::string> details;
};

namespace lower {

class Blueprint;

// With `analyze`, also each operator's rows, time and memory so far.
std::string Explain(const Blueprint& blueprint, PlanFormat format, bool analyze,
                    std::span<const StageNote> stages);

}  // namespace lower
}  // namespace freshet
