// The rows of a recursion, with the ways in which each is derived, counted by round. One shard's.
//
// A row belongs to the first round that derives it, in the least spelling that it has there, and is
// *fed* to the loop in that round alone. So what holds a row up always comes from an earlier round,
// and a cycle cannot keep itself alive. Where copies are kept, each round and spelling has its own.
//
// A row that is not fed as it should be waits on the agenda. Each round has two turns: rows that
// have lost their place in it are withdrawn, and then those that have gained one are fed.
//
// State: an entry for each row, and a count for each round that derives it.
// Cost:  expected O(1) a derivation. One that does not move its row costs nothing more.
#pragma once

#include <absl/container/inlined_vector.h>

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "dbsp/footprint.h"
#include "dbsp/hash_table.h"
#include "dbsp/zset.h"

namespace freshet::dbsp {

using Round = uint32_t;  // The rows that a recursion starts from are in round 0.

// A row on its way through the loop, and the round that it will count for.
struct Derived {
  Value doc;
  Weight weight = 0;
  Round round = 0;
  uint64_t hash = 0;  // Of what it is filed under next.
};

// What a row counts for, toward the limit on rows: one, and one more for each full 256 bytes. So
// rows that grow in every round reach the limit before they fill the memory.
uint32_t RowsCountedFor(const Value& row);

class Derivations {
 public:
  using Turn = uint32_t;
  static constexpr Turn kNever = UINT32_MAX;
  static Round RoundOf(Turn turn) { return turn / 2; }
  static bool Feeds(Turn turn) { return turn % 2 == 1; }

  explicit Derivations(bool keeps_copies = false) : keeps_copies_(keeps_copies) {}

  // What Count() takes for a row, which must be an object.
  Derived Filed(Value row, Weight weight, Round round) const;
  void Count(std::span<const Derived> changes);

  Turn next_turn() const { return agenda_.empty() ? kNever : agenda_.begin()->first; }
  // Deals with up to `most` rows, if this is the next turn. Adds the change in what is fed.
  void Take(Turn turn, size_t most, std::vector<Derived>& fed);

  // As RowsCountedFor() counts, with copies: the rows that are first derived in these rounds.
  int64_t rows() const { return rows_; }
  int64_t RowsUpTo(Round last) const;
  int64_t RowsIn(Round round) const { return round < by_round_.size() ? by_round_[round] : 0; }
  // The same for all that takes memory, whether it is still derived or not.
  int64_t burden() const { return burden_; }
  int64_t touched() const { return std::ssize(touched_); }  // Entries, since Show().

  // With an empty agenda: gives the change since the last call, and frees the rows that are gone.
  void Show(ZSet& out);
  // Takes back all that Show() has given. The next call of it starts from nothing.
  void Hide(ZSet& out);
  // Hides, and keeps only round 0, with nothing fed.
  void StartOver(ZSet& out);

  Footprint footprint() const;

 private:
  struct Support {
    Weight count = 0;
    Round round = 0;
    uint32_t spelling = 0;  // 0 for that of the key; others number from 1.

    bool operator==(const Support&) const = default;
  };

  struct Entry {
    Value key;                                 // The row; with copies, a list of it and its round.
    absl::InlinedVector<Support, 1> supports;  // By round. No count is zero.
    std::unique_ptr<std::vector<Value>> other_spellings;
    Support fed;
    Turn due = kNever;
    uint32_t size : 31 = 0;  // From RowsCountedFor().
    bool touched : 1 = false;

    const Value& Spelled(uint32_t spelling) const;
    uint32_t SpellingOf(const Value& equal_key);
    void Add(const Support& change);
  };

  struct SameRow {
    bool operator()(const Value& a, const Value& b) const {
      return Identical(a, b) || (!a.is_list() && Equal(a, b));
    }
  };

  // An entry that has changed since Show(), and how it was fed then.
  struct Touch {
    uint32_t position;
    uint32_t spelling;
    Weight count;
  };

  void Count(const Derived& change);
  void Tally(const Entry& entry, int64_t sign);
  void Note(Entry& entry);
  Support Wanted(const Entry& entry) const;
  void Schedule(Entry& entry);
  void Take(Turn turn, Entry& entry, std::vector<Derived>& fed);

  bool keeps_copies_;
  HashTable<Entry, SameRow> entries_;
  // Positions. An entry may have been put off since.
  std::map<Turn, std::vector<uint32_t>> agenda_;
  std::vector<Touch> touched_;
  bool hidden_ = false;  // Then no entry is noted as touched.
  std::vector<int64_t> by_round_;
  int64_t rows_ = 0;
  int64_t burden_ = 0;
};

}  // namespace freshet::dbsp
