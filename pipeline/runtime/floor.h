// The run, as an errand sees it. Once a call has failed, all fail, and the run ends.
#pragma once

#include <span>

#include "pipeline/engine.h"
#include "pipeline/runtime/network.h"

namespace freshet {

class Stepper;

class Floor {
 public:
  Floor(Engine& engine, Network& network, Stepper& stepper)
      : engine_(engine), network_(network), stepper_(stepper) {}

  Engine& engine() { return engine_; }
  const Network& network() const { return network_; }
  // Admitted changes, all for the step after the engine's last. It takes place even with none.
  absl::Status Submit(std::span<Change> changes);
  // Counts a row that is left out of that step, and gives it to the readers of `_errors`.
  absl::Status Reject(const Error& error);
  // Ends the step that is being gathered, if there is one, and delivers all steps.
  absl::Status Settle();
  // Delivers a step that the errand has had the engine take, after a Settle().
  absl::Status Publish(StepResult step);

 private:
  Engine& engine_;
  Network& network_;
  Stepper& stepper_;
  absl::Status health_;
};

}  // namespace freshet
