#include "pipeline/runtime/stepper.h"

namespace freshet {

Stepper::Stepper(Engine& engine, Courier& courier, Monitor& monitor, const RunOptions& options,
                 std::function<std::vector<Advance>()> take_advances)
    : engine_(engine),
      courier_(courier),
      monitor_(monitor),
      options_(options),
      take_advances_(std::move(take_advances)),
      summary_{.steps = courier.is_durable() ? engine.steps() : 0} {}

absl::Status Stepper::Reject(const Error& error, int64_t records) {
  summary_.rejected_records += records;
  monitor_.OnRejected(error);
  RETURN_IF_ERROR(courier_.Reject(summary_.steps + 1, error));
  return options_.strict ? absl::AbortedError("stopped at the first bad input") : absl::OkStatus();
}

void Stepper::NoteCaughtUp(const Source& source) {
  if (awaited_.erase(&source) != 0 && awaited_.empty()) OweStepIfFirst();
}

absl::Status Stepper::EndStep() {
  StartTiming();
  return Conclude(engine_.Step());
}

absl::Status Stepper::Seal() {
  if (awaits_any()) return absl::OkStatus();
  const bool is_due = pending_ > 0 || owes_step_ || engine_.IsBehindClock();
  return is_due ? EndStep() : courier_.Seal({}, take_advances_());
}

absl::Status Stepper::Settle() {
  RETURN_IF_ERROR(Seal());
  return courier_.Flush();
}

absl::Status Stepper::Publish(StepResult step) {
  StartTiming();
  return Conclude(std::move(step));
}

absl::Status Stepper::Conclude(absl::StatusOr<StepResult> step) {
  has_failed_ = true;
  RETURN_IF_ERROR(step.status());
  summary_.last_step_time = std::chrono::steady_clock::now() - began_;
  summary_.steps = step->step;
  summary_.changes += std::exchange(pending_, 0);
  monitor_.OnStep(*step);
  // Such a step shows views that lack a document, so a strict run does not deliver it.
  if (options_.strict && !step->errors.empty()) return StoppedAtFailingDocument();
  RETURN_IF_ERROR(courier_.Seal(*std::move(step), take_advances_()));
  has_failed_ = owes_step_ = false;
  monitor_.OnProgress(summary_);
  return absl::OkStatus();
}

}  // namespace freshet
