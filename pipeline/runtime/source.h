// Where records come from. One thread makes all the calls.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "pipeline/runtime/record.h"

namespace freshet {

// How far one of a source's streams has been used.
struct Bookmark {
  uint64_t offset = 0;  // Of the last record.
  Value note;           // Of that record's batch.
};
// By origin. That of a server's stream is `MODULE:NAME`, with `/PART` if it has parts. No other has
// a colon.
using Bookmarks = std::map<std::string, Bookmark>;

// What a source is told of earlier runs, and what it makes of that.
struct SourceHistory {
  std::string state_id;  // 16 hex digits that stand for the stored state.
  // Those of all sources that share a reader with it. The offset is 0 if it has a new reader.
  Bookmarks bookmarks;

  std::vector<std::string> taken;     // Its own origins, which no later source is offered.
  std::vector<std::string> shared;    // Its own too, but another source may read them as well.
  std::vector<std::string> obsolete;  // Those to forget.
  bool refills = false;               // A table with no other input has only the rows that it gave.
};

// The packed keys of the rows that a table has.
using KeysOfTable = std::function<std::vector<Value>(uint32_t table)>;

class Source {
 public:
  enum class State : uint8_t {
    kFlowing,
    kIdle,  // It is live, and has nothing more for now.
    kEnded,
  };

  virtual ~Source() = default;

  // Only with stored state, and before the first read. It may go on from any place up to a
  // bookmark, since records that were used are skipped.
  virtual absl::Status Resume(SourceHistory& /*history*/) { return absl::OkStatus(); }
  // Asked after that. If so, no step ends before it has given a kSnapshotEnd.
  virtual bool starts_with_snapshot() const { return false; }

  // Before the first read, for a source that must guess the types of what it reads.
  virtual void NoteHeldKeys(const KeysOfTable& /*keys_of*/) {}

  // Appends what has arrived, without waiting for more.
  virtual absl::StatusOr<State> Read(Batch& batch) = 0;
  // Whether what was read and then left unused would still be there for a later run.
  virtual bool can_read_again() const { return false; }
  // Whether it may never run dry, and so must let other sources be read in between.
  virtual bool takes_turns() const { return !can_read_again(); }
  // The run is stopping. True if it has taken in more, which reads will give before it ends.
  virtual bool HandsOver() { return false; }
  // After kIdle: one that becomes readable when there may be more, or -1.
  virtual int descriptor() const { return -1; }
  // All up to this offset is stored, or with no state confirmed by every sink. The source may let
  // go of it.
  virtual void Acknowledge(const std::string& /*origin*/, uint64_t /*offset*/) {}
  // What to store as a bookmark's note, which is that of a whole batch.
  virtual Value NoteFor(const Bookmark& bookmark) const { return bookmark.note; }
  // More fields for its stage's record in `_stats`: an object, or null.
  virtual Value Figures() const { return kNull; }
};

// Returns when one of the descriptors is readable, on a signal, or within a short time.
void WaitForAny(const std::vector<int>& idle);

}  // namespace freshet
