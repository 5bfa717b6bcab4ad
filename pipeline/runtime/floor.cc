#include "pipeline/runtime/floor.h"

#include "pipeline/runtime/stepper.h"

namespace freshet {

absl::Status Floor::Submit(std::span<Change> changes) {
  RETURN_IF_ERROR(health_);
  std::vector<int64_t> counts(engine_.tables().size());
  for (const Change& change : changes) {
    if (change.op != Change::kClock) ++counts[change.table];
  }
  for (size_t table = 0; table < counts.size(); ++table) {
    if (counts[table] > 0) network_.tallies[engine_.spec().tables[table].name].in += counts[table];
  }
  stepper_.OweStep();
  stepper_.Stage(changes);
  if (stepper_.is_full()) health_ = stepper_.EndStep();
  return health_;
}

absl::Status Floor::Reject(const Error& error) {
  if (health_.ok()) health_ = stepper_.Reject(error);
  return health_;
}

absl::Status Floor::Settle() {
  if (health_.ok()) health_ = stepper_.Settle();
  return health_;
}

absl::Status Floor::Publish(StepResult step) {
  if (health_.ok()) health_ = stepper_.Publish(std::move(step));
  return Settle();
}

}  // namespace freshet
