// Gathers a run's changes into steps, and gives each to the courier with the input's advances.
//
// No step ends while a source is awaited, so no sink sees part of a snapshot.
#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <span>

#include "pipeline/runtime/courier.h"
#include "pipeline/runtime/runner.h"

namespace freshet {

class Stepper {
 public:
  // `take_advances` gives how far the input has come since it was last called.
  Stepper(Engine& engine, Courier& courier, Monitor& monitor, const RunOptions& options,
          std::function<std::vector<Advance>()> take_advances);

  void Stage(std::span<Change> admitted) {
    StartTiming();
    engine_.Stage(admitted);
    pending_ += std::ssize(admitted);
  }
  // Of input that is left out of the step. A strict run fails.
  absl::Status Reject(const Error& error, int64_t records = 1);

  // The step takes place even with no change.
  void OweStep() { owes_step_ = true; }
  void OweStepIfFirst() { owes_step_ |= summary_.steps == 0; }

  void Await(const Source& source) { awaited_.insert(&source); }
  void NoteCaughtUp(const Source& source);
  bool Awaits(const Source& source) const { return awaited_.contains(&source); }
  bool awaits_any() const { return !awaited_.empty(); }

  bool is_full() const { return pending_ >= options_.batch && !awaits_any(); }
  absl::Status EndStep();
  // With a step if one is due. What was read and led to no change needs none.
  absl::Status Seal();
  absl::Status Settle();                  // Seals, and delivers all that is sealed.
  absl::Status Publish(StepResult step);  // One that the caller has had the engine take.

  bool has_failed() const { return has_failed_; }  // A step was begun, and could not be sealed.
  const RunSummary& summary() const { return summary_; }

 private:
  void StartTiming() {
    if (pending_ == 0) began_ = std::chrono::steady_clock::now();
  }
  absl::Status Conclude(absl::StatusOr<StepResult> step);

  Engine& engine_;
  Courier& courier_;
  Monitor& monitor_;
  const RunOptions& options_;
  std::function<std::vector<Advance>()> take_advances_;

  std::set<const Source*> awaited_;
  int64_t pending_ = 0;  // Changes in the step being gathered.
  bool owes_step_ = false;
  bool has_failed_ = false;
  std::chrono::steady_clock::time_point began_;
  RunSummary summary_;
};

}  // namespace freshet
