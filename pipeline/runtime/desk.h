// Where other threads leave errands for a run. The run does them between reads, on its own thread,
// and those that have gathered meanwhile share a step.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "pipeline/runtime/descriptor.h"
#include "pipeline/runtime/floor.h"

namespace freshet {

class Desk {
 public:
  using Errand = std::function<absl::Status(Floor&)>;
  using Duration = std::chrono::steady_clock::duration;

  // `opening` is the first errand. The run has then settled what its sources had at the start.
  explicit Desk(Errand opening) : opening_(std::move(opening)) {}

  // For any thread. Returns once what the errand did is delivered. One that the run has not begun
  // within `patience` is withdrawn, with absl::UnavailableError.
  absl::Status Ask(const Errand& errand, Duration patience);
  void Close();  // The run has ended, so all are withdrawn.

  // For the run.
  absl::Status Attend(Floor& floor);
  bool is_open() const { return opening_ == nullptr; }
  int descriptor() const { return doorbell_.descriptor(); }

 private:
  struct Ticket {
    const Errand& errand;
    absl::Status outcome;
    bool is_taken = false;
    bool is_done = false;
    std::condition_variable changed;
  };

  Errand opening_;
  Doorbell doorbell_;
  std::mutex mutex_;
  std::vector<Ticket*> waiting_;
  bool is_closed_ = false;
};

}  // namespace freshet
