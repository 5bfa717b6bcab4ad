// What the thread that follows the server leaves for the one that runs the steps.
#pragma once

#include <atomic>

#include "connectors/mailbox.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/wire.h"
#include "pipeline/runtime/record.h"

namespace freshet::postgres {

// What is done to one table. As a raw record it is the kind, the table's position in the Catalog,
// the part's in that table, and the body. The capital letters are pgoutput's, with its bodies.
struct Event {
  enum Kind : char {
    kInsert = 'I',
    kUpdate = 'U',
    kDelete = 'D',
    kTruncate = 'T',
    kCopied = 'c',  // A line of COPY's text format.
  };

  Kind kind;
  uint32_t table = 0;
  uint32_t part = 0;
  std::string_view body;

  static Event From(std::string_view raw);
};

// What becomes one batch.
struct Parcel {
  struct Item {
    Record::Kind kind;
    size_t end;  // Of its bytes.
    uint64_t offset;
  };

  std::shared_ptr<const Catalog> catalog;
  Value note;
  std::vector<Item> items;
  std::vector<char> bytes;
  Clock::time_point committed = Clock::now();  // When its last transaction was, by our clock.

  void Add(const Event& event);
  void Mark(Record::Kind kind, uint64_t offset = 0) {
    items.push_back({kind, bytes.size(), offset});
  }
  size_t size() const { return bytes.size() + items.size() * sizeof(Item); }
};

struct Inbox : Mailbox<Parcel> {
  static constexpr size_t kParcelSize = size_t{48} << 10;

  // Takes the content, if there is any, and leaves the parcel to be filled again.
  void Put(Parcel& parcel);

  std::atomic<uint64_t> acknowledged = 0;  // An offset.
  // For `_stats`.
  std::atomic<const char*> connection = "connecting";
  std::atomic<uint64_t> end_of_log = 0;  // As an offset.
  std::atomic<int64_t> snapshots = 0;
};

}  // namespace freshet::postgres
