// The `inputs` of a table, a view or a stage.
#pragma once

#include <vector>

#include "expr/located.h"

namespace freshet {

struct Input {
  Located alias;  // What a view calls it.
  Located name;
};

// From a name, a list of names, or a map from aliases to names. A list may hold such maps.
inline std::vector<Input> InputsIn(const Located* written) {
  std::vector<Input> inputs;
  if (written == nullptr || written->is_null()) return inputs;
  for (const Located& item : written->AsItems()) {
    if (item.kind != Located::kMap) inputs.push_back({item, item});
    for (size_t i = 0; i < item.keys.size(); ++i) inputs.push_back({item.keys[i], item.items[i]});
  }
  return inputs;
}

}  // namespace freshet
