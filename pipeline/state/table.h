// Turns changes into a Z-set, by keeping the current documents: an update is the stored document
// at -1 and the new one at +1, and a delete retracts what is stored, whatever its body says.
//
// A change with a key replaces or removes the document with that key. One without adds a copy, or
// removes the newest equal copy, which it finds by fingerprint.
//
// State: each live document, as it was given.
// Cost:  expected O(1) a change; a truncate costs O(documents).
#pragma once

#include <optional>
#include <span>

#include "dbsp/footprint.h"
#include "dbsp/hash_table.h"
#include "dbsp/ledger.h"
#include "pipeline/change.h"
#include "pipeline/state/expiry.h"

namespace freshet {

// Makes a change complete. `stored` is null if its key has no document.
void FillUnchanged(const Value& stored, Change& change);

class Table {
 public:
  // `rows` gets the keys that a truncate or their age removes. `copies` gets, by each document that
  // has no key, the number of its copies, or if they are spelled in several ways a list of
  // [spelling, number].
  void NoteChangesOn(dbsp::Ledger::Page* rows, dbsp::Ledger::Page* copies) {
    rows_ = rows;
    copies_ = copies;
  }

  void Retain(const Retention& retention) { expiry_.emplace(retention); }  // While it is empty.

  // Takes admitted, complete changes, and adds their effect to `delta`. A key that changes often
  // within one delta is netted here, so that it costs the joins downstream one update and not many.
  void Apply(std::span<Change> changes, dbsp::ZSet& delta);

  // Whether it has rows that are too old at this clock; and their removal.
  bool IsDue(Timestamp clock) const { return expiry_ && expiry_->IsDue(clock); }
  void Expire(Timestamp clock, dbsp::ZSet& delta);

  // The document with this key, or null.
  const Value& Find(const Value& key) const {
    const Stored* stored = keyed_.Find(key, Hash(key));
    return stored == nullptr ? kNull : stored->doc;
  }
  size_t size() const { return keyed_.size() + bag_.size(); }  // Copies count once.
  void AppendContent(dbsp::ZSet& rows, dbsp::Weight sign = 1) const;
  void AppendUpserts(std::vector<Change>& upserts) const;  // That would fill it, with their keys.
  void AppendKeys(std::vector<Value>& keys, size_t most) const;  // Until it has that many.
  dbsp::Footprint footprint() const;

 private:
  struct Stored {
    Value key;
    Value doc;
  };
  struct Copies {
    Value key;        // The fingerprint.
    dbsp::ZSet runs;  // Oldest first; one for each change of spelling.
  };

  void ApplyKeyed(Change& change, uint64_t hash, dbsp::ZSet& delta);
  void ApplyToBag(Change& change, uint64_t hash, dbsp::ZSet& delta);
  void Truncate(dbsp::ZSet& delta);
  void NoteCopies(const Value& doc, const dbsp::ZSet& runs);

  dbsp::Ledger::Page* rows_ = nullptr;
  dbsp::Ledger::Page* copies_ = nullptr;
  dbsp::HashTable<Stored> keyed_;
  dbsp::HashTable<Copies> bag_;
  std::optional<Expiry> expiry_;
  std::vector<uint64_t> hashes_;
  // By the low bits of a key's hash: where in the delta its document was last added. Only a guess.
  std::vector<uint32_t> added_at_ = std::vector<uint32_t>(1 << 12);
};

}  // namespace freshet
