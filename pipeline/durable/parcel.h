// What the sinks get for one stretch of input. It is in the log from its commit until they have all
// confirmed it.
#pragma once

#include <map>
#include <optional>

#include "pipeline/durable/archive.h"
#include "pipeline/runtime/dispatcher.h"

namespace freshet::durable {

struct Parcel {
  int64_t number = 0;
  std::vector<Value> before_step;  // Rejections and records, in their stored form.
  std::optional<StepResult> step;
  std::map<std::string, StepResult> in_place_of_step;  // For some sinks, by stage.

  void AddRejection(int64_t in_step, const Error& error);
  void AddRecords(const std::string& stage, std::span<const Record> records, Carries carries);
  absl::Status Deliver(std::span<const Outlet> outlets, Dispatcher& sinks);

  dbsp::Posting ToPosting() const;
  static Parcel From(const dbsp::Posting& entry);  // Which must be well formed.

  void AddToLog(Archive& archive) const;
  void EraseFromLog(Archive& archive) const;
  static absl::StatusOr<std::vector<Parcel>> ReadLog(Archive& archive);
};

// A step's errors as the deltas of a bag view named `_errors`, with nothing lost; and back.
ViewChange ErrorsAsView(const StepResult& step);
void SetErrors(const Deltas& deltas, StepResult& step);

}  // namespace freshet::durable
