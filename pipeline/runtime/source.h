// Where changes come from.
#pragma once

#include <memory>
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
    kRaw,           // It is for the source's decoder to say.
    kUnreadable,    // `problem` says why.
    kRefused,       // By its table. `problem` says why.
    kUnknownTable,  // `problem` is the table's name.
  };

  Kind kind = kChange;
  Change change;
  Position position;
  std::string_view raw;  // Valid as long as its batch.
  std::string problem;
};

// What one read gives. It is used again for later reads.
struct Batch {
  // By table: the fields that must be built. They may narrow from one batch to the next.
  std::vector<const Projection*> needed;
  std::vector<Record> records;
  std::vector<char> bytes;  // For the source to keep the records' text in.
};

// The costly half of reading, which workers do on several batches at once, each with its own.
class Decoder {
 public:
  virtual ~Decoder() = default;
  virtual void Decode(Batch& batch) = 0;  // Leaves no raw record.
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
  // Called once, first. A table's position is its number in a Change. They outlive the last read.
  virtual absl::Status Open(std::span<const TableSpec> tables) = 0;
  // Appends what has arrived, without waiting for more.
  virtual absl::StatusOr<State> Read(Batch& batch) = 0;
  // Null if it gives no raw records. Any thread may call it, also during a read.
  virtual std::unique_ptr<Decoder> NewDecoder() const { return nullptr; }
  // Whether what was read and then left unused would still be there for a later run.
  virtual bool can_read_again() const { return false; }
  // After kIdle: returns when there may be more, on a signal, or within a short time.
  virtual void Wait() = 0;
  // The sink has confirmed every step up to this position, so the source may let go of that.
  virtual void Acknowledge(const Position& /*position*/) {}
};

}  // namespace freshet
