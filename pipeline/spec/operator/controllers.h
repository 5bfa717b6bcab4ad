// The controllers of a Δ-controller Operator file, as they are written.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "expr/located.h"

namespace freshet::kubernetes {

inline constexpr std::string_view kViewGroup = ".view.dcontroller.io";  // After an operator's name.

// A kind of object in the cluster, or a view.
struct Collection {
  std::string kind;
  std::string group;

  bool is_view() const { return group.ends_with(kViewGroup); }
  auto operator<=>(const Collection&) const = default;
};

struct Controller {
  struct Input {
    Collection collection;
    Located alias;
    Located written;
    bool is_one_shot = false;
  };

  Located name;
  std::vector<Input> inputs;
  std::optional<Located> period;  // The shortest, if it has Periodic sources.
  Located pipeline;
  Collection target;
  Located written_target;
  bool patches = false;
};

// Of a whole Operator resource, or of a bare `controllers` list.
absl::StatusOr<std::vector<Controller>> ParseControllers(const Located& root,
                                                         std::vector<std::string>& warnings);

}  // namespace freshet::kubernetes
