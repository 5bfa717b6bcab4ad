// The clock is an input of the engine: each step has one value of it, and it never moves back.
#pragma once

#include <algorithm>
#include <string>

#include "dbsp/clock.h"
#include "expr/path/path.h"
#include "expr/status.h"

namespace freshet {

Timestamp WallClock();

// What moves the clock.
struct ClockSource {
  enum Kind : uint8_t {
    kWall,
    kInput,  // Changes of the kind kClock.
    kTable,  // The latest time in a field of a table's documents.
  };

  Kind kind = kWall;
  std::string table;
  expr::Path field;

  // `wall`, `input` or `TABLE=FIELD`.
  static absl::StatusOr<ClockSource> Parse(const std::string& text);
  std::string ToString() const;

  // For the `doc` of a change of the clock, which it makes a timestamp.
  absl::Status Admit(Value& time) const;
};

class EngineClock {
 public:
  explicit EngineClock(const ClockSource& source) : is_wall_(source.kind == ClockSource::kWall) {}

  Timestamp Read() {
    if (is_wall_) AdvanceTo(WallClock());
    return time_;
  }
  void AdvanceTo(Timestamp time) {
    if (!is_held_) time_.micros = std::max(time_.micros, time.micros);
  }
  void Hold(bool is_held) { is_held_ = is_held; }

 private:
  bool is_wall_;
  bool is_held_ = false;
  Timestamp time_ = dbsp::kFirstClock;
};

}  // namespace freshet
