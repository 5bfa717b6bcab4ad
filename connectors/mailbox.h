// What the threads that follow a server leave for the one that runs the steps.
//
// Putting never waits, so that a thread can go on answering its server. It waits for room when it
// is ready to, and that is what bounds the memory.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "pipeline/runtime/descriptor.h"

namespace freshet {

template <class Item>
class Mailbox {
 public:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr size_t kFullBytes = size_t{4} << 20;

  void Put(Item item, size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (!failure_.ok()) return;
    if (entries_.empty()) bell_.Ring();
    entries_.push_back({std::move(item), bytes, std::chrono::steady_clock::now()});
    bytes_ += bytes;
  }

  bool WaitForRoom(std::chrono::milliseconds longest) {
    std::unique_lock lock(mutex_);
    return has_room_.wait_for(lock, longest, [&] { return bytes_ < kFullBytes; });
  }

  // Later items are dropped. The failure is given once the earlier ones are gone.
  void Close(const absl::Status& failure) {
    const std::lock_guard lock(mutex_);
    failure_.Update(failure);
    bell_.Ring();
  }

  // Takes the oldest, and says whether there is more. With none, `item` stays as it is.
  absl::StatusOr<bool> Take(Item& item) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() <= 1) bell_.Answer();
    if (entries_.empty()) {
      RETURN_IF_ERROR(failure_);
      return false;
    }
    item = std::move(entries_.front().item);
    bytes_ -= entries_.front().bytes;
    entries_.pop_front();
    has_room_.notify_all();
    return !entries_.empty() || !failure_.ok();
  }

  int descriptor() const { return bell_.descriptor(); }  // For Source::descriptor().

  // When the oldest came, or else the end of time.
  Time since() const {
    const std::lock_guard lock(mutex_);
    return entries_.empty() ? Time::max() : entries_.front().arrival;
  }

 private:
  struct Entry {
    Item item;
    size_t bytes;
    Time arrival;
  };

  Doorbell bell_;
  mutable std::mutex mutex_;
  std::condition_variable has_room_;
  std::deque<Entry> entries_;
  size_t bytes_ = 0;
  absl::Status failure_;
};

}  // namespace freshet
