// Where changes come from.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/change.h"
#include "pipeline/state/intake.h"

namespace freshet {

struct Position {
  int64_t line = 0;     // Where the record starts, for messages; 0 if there are no lines.
  uint64_t offset = 0;  // Where the source would resume to read what follows the record.
};

struct Record {
  enum Kind : uint8_t {
    kChange,
    kBegin,
    kCommit,
    kSnapshotEnd,   // All that existed at the start has been read; what follows is live.
    kUnreadable,    // `problem` says why.
    kUnknownTable,  // `problem` is the table's name.
  };

  Kind kind = kChange;
  Change change;
  Position position;
  std::string_view raw;  // Valid until the source is next read.
  std::string problem;
};

// What a source is told about a table.
struct TableRequest {
  const TableSpec* spec;
  const Projection* needed;  // It may leave out all other fields. Between reads, this may narrow.
};

class Source {
 public:
  enum class State : uint8_t {
    kFlowing,
    kIdle,  // It is live, and has nothing more for now.
    kEnded,
  };

  virtual ~Source() = default;

  virtual const std::string& name() const = 0;
  // Called once, first. A table's position is its number in a Change; what the requests point at
  // outlives the source's last read.
  virtual absl::Status Open(std::span<const TableRequest> tables) = 0;
  // Appends what has arrived, without waiting for more.
  virtual absl::StatusOr<State> Read(std::vector<Record>& batch) = 0;
  // After kIdle: returns when there may be more, on a signal, or within a short time.
  virtual void Wait() = 0;
  // The sink has confirmed every step up to this position, so the source may let go of that.
  virtual void Acknowledge(const Position& /*position*/) {}
};

}  // namespace freshet
