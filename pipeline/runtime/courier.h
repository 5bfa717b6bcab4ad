// Takes what a run makes to its sinks, and tells the sources what they may let go of.
#pragma once

#include <deque>

#include "pipeline/runtime/dispatcher.h"

namespace freshet {

// An exit has come further in one of its source's streams.
struct Advance {
  Source* source = nullptr;
  const Route::Exit* exit = nullptr;
  std::string origin;
  Bookmark bookmark;
  uint64_t by_all = 0;  // How far every exit of the route has come.

  void Acknowledge() const {
    if (by_all != 0) source->Acknowledge(origin, by_all);
  }
};

class Courier {
 public:
  virtual ~Courier() = default;

  virtual absl::Status Reject(int64_t step, const Error& error) = 0;
  virtual absl::Status PassOn(size_t outlet, std::span<const Record> records, Carries carries) = 0;
  // Between steps. All that it has been given, with the step if there is one, is the effect of the
  // input up to these places.
  virtual absl::Status Seal(std::optional<StepResult> step, std::vector<Advance> advances) = 0;
  // Whether it holds so much that it should be sealed soon.
  virtual bool is_full() const { return false; }
  // Delivers what is ready.
  virtual absl::Status Poll() { return absl::OkStatus(); }
  // Delivers all that is sealed.
  virtual absl::Status Flush() = 0;
  // After the last Flush().
  virtual absl::Status Finish() = 0;
  // Whether a later run goes on from the places that are sealed.
  virtual bool is_durable() const { return false; }
};

// Delivers everything at once.
class DirectCourier final : public Courier {
 public:
  explicit DirectCourier(Dispatcher& sinks) : sinks_(sinks) {}

  absl::Status Reject(int64_t step, const Error& error) override {
    return sinks_.WriteRejected(step, error);
  }
  absl::Status PassOn(size_t outlet, std::span<const Record> records, Carries carries) override {
    return sinks_.WriteRecords(outlet, records, carries);
  }
  absl::Status Seal(std::optional<StepResult> step, std::vector<Advance> advances) override;
  absl::Status Flush() override;
  absl::Status Finish() override { return sinks_.Finish(); }

 private:
  void AcknowledgeConfirmed();

  Dispatcher& sinks_;
  int64_t last_step_ = 0;
  std::deque<std::pair<int64_t, Advance>> unconfirmed_;  // With the step that they wait for.
};

}  // namespace freshet
