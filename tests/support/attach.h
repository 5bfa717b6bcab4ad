// Adds the tables and views of a spec's text to a running engine.
#pragma once

#include "pipeline/engine.h"

namespace freshet::test {

inline absl::StatusOr<StepResult> AttachText(Engine& engine, const std::string& text) {
  ASSIGN_OR_RETURN(Spec wider, engine.spec().With(text, "attached"));
  return engine.Attach(std::move(wider));
}

}  // namespace freshet::test
