// A run that is stopping still delivers its last step, unless that takes long.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <utility>

namespace freshet {

class Grace {
 public:
  Grace(std::function<bool()> is_stopping, std::chrono::seconds length)
      : is_stopping_(std::move(is_stopping)), length_(length) {}

  // It starts with the first call that finds the run stopping.
  bool IsOver() {
    const auto now = std::chrono::steady_clock::now();
    if (!end_ && is_stopping_()) end_ = now + length_;
    return end_ && now >= *end_;
  }
  void Renew() { end_.reset(); }

 private:
  std::function<bool()> is_stopping_;
  std::chrono::seconds length_;
  std::optional<std::chrono::steady_clock::time_point> end_;
};

}  // namespace freshet
