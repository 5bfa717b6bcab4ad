// What flows from a source toward tables and sinks, and the stages that it flows through.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "expr/json/fields.h"
#include "pipeline/change.h"

namespace freshet {

// What a stage takes or gives. The numbers are stored, and durable/forms.cc names the last.
enum class Carries : uint8_t {
  kNothing,
  kBytes,       // Chunks, cut anywhere.
  kLines,       // Padded for a JsonReader.
  kDocuments,   // Each is an upsert to every table that reads them.
  kRows,        // The same, where a record's text is not the document.
  kChanges,     // Each names its table.
  kRowChanges,  // The same, where a record's text is not the change. Only tables take them.
  kDeltas,      // Of a table, a view or a channel.
};

inline bool NamesTables(Carries carries) {
  return carries == Carries::kChanges || carries == Carries::kRowChanges;
}

struct Position {
  int64_t line = 0;     // Where the record starts, for messages; 0 if there are no lines.
  uint64_t offset = 0;  // Grows along its stream, from one text to the next; 0 if it has no place.
};

struct Record {
  // The numbers up to kClock are stored.
  enum Kind : uint8_t {
    kChange,
    // A mark may have its transaction's id as `change.key`. It may then be repeated or stray.
    kBegin,
    kCommit,
    kWithin,        // A begin for streams that have none. The next id, or the end, also commits.
    kRaw,           // It is for a later stage to say.
    kRefused,       // By its table. `problem` says why.
    kUnknownTable,  // `problem` is the table's name. It has its change if there are no Targets.
    kNothing,
    kClock,  // Its change is of the clock, and not yet admitted.
    // Those below are reported once, however the stream forks.
    kUnreadable,     // `problem` says why.
    kWarning,        // `problem` is its text.
    kSnapshotBegin,  // All must be read anew, so no step ends before the next kSnapshotEnd.
    kSnapshotEnd,    // All that existed at the start has been read; what follows is live.
  };

  Kind kind = kChange;
  bool more = false;  // The next record comes from the same text, and goes into the same step.
  bool is_of_plugin = false;  // Of one that is unreadable: the fault may not be its own.
  uint16_t hop = UINT16_MAX;  // Of one that is reported: where in its Route it arose.
  Change change;
  // For a transform stage: an update's old row, if the stream has it, and the document before any
  // plugin.
  Value before;
  Value untransformed;
  Position position;
  std::string_view raw;  // Valid as long as its batch.
  std::string problem;

  bool is_data() const {
    return kind == kChange || kind == kRaw || kind == kRefused || kind == kUnknownTable;
  }
};

// What one read gives. It is used again for later reads.
struct Batch {
  // By table: the fields that must be built. They may narrow from one batch to the next.
  std::vector<const Projection*> needed;
  std::vector<Record> records;
  std::vector<char> bytes;       // To keep the records' text in.
  std::list<std::string> texts;  // For what a transform makes.

  // A source may read several files, but a batch comes from one.
  std::string file;
  uint64_t stream = 0;  // Tells apart files, even of one name.
  bool ends_stream = false;
  std::shared_ptr<const void> layout;  // What its format learnt from the start of the stream.

  // Of a stream that can be resumed.
  std::string origin;  // Names it in every run, and among all sources.
  Value note;          // What else the source needs to resume within this batch.
  uint64_t used = 0;   // Records up to this offset need not be made.
};

// Each thread that runs a stage has its own. Records that are not raw pass through it.
class Transform {
 public:
  virtual ~Transform() = default;
  virtual void Apply(Batch& batch) = 0;
};

}  // namespace freshet
