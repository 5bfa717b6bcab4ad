#include "pipeline/runtime/courier.h"

namespace freshet {

absl::Status DirectCourier::Seal(std::optional<StepResult> step, std::vector<Advance> advances) {
  if (step) {
    RETURN_IF_ERROR(sinks_.Write(*step));
    last_step_ = step->step;
  }
  for (Advance& advance : advances) unconfirmed_.emplace_back(last_step_, std::move(advance));
  // With no step, records may have been passed on that only a flush delivers.
  if (step) AcknowledgeConfirmed();
  return absl::OkStatus();
}

absl::Status DirectCourier::Flush() {
  RETURN_IF_ERROR(sinks_.Flush());
  AcknowledgeConfirmed();
  return absl::OkStatus();
}

void DirectCourier::AcknowledgeConfirmed() {
  const int64_t confirmed = sinks_.acknowledged_step();
  for (; !unconfirmed_.empty() && unconfirmed_.front().first <= confirmed; unconfirmed_.pop_front())
    unconfirmed_.front().second.Acknowledge();
}

}  // namespace freshet
