// The part of an operator's state that its input does not decide, in a form that can be stored.
//
// It keeps only the changes since they were last taken. Before the first step it may be given what
// was stored, which that step can recall.
#pragma once

#include <vector>

#include "dbsp/hash_table.h"
#include "dbsp/shards.h"

namespace freshet::dbsp {

// Sets a key's value. Null erases it.
struct Posting {
  Value key;
  Value value;
};
using Postings = std::vector<Posting>;

enum class KeyEquality : uint8_t { kByValue, kBySpelling };

class Ledger {
 public:
  // One shard's. A key belongs to one shard.
  class Page {
   public:
    void Note(Value key, Value value) { postings_.push_back({std::move(key), std::move(value)}); }
    // Null if nothing was restored for this key. What is recalled stays stored.
    const Value& Recall(const Value& key) { return ledger_->Recall(key); }

   private:
    friend class Ledger;
    Ledger* ledger_ = nullptr;
    Postings postings_;
  };

  Ledger(size_t shards, KeyEquality equality);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  // Null for no ledger.
  static Page* PageOf(Ledger* ledger, size_t shard) {
    return ledger == nullptr ? nullptr : &ledger->pages_[shard];
  }

  void Restore(Posting posting);
  // Between steps. The first time, it begins by erasing what was restored and not recalled.
  Postings Take();

 private:
  struct Restored {
    Value key;  // As IndexOf() gives it.
    Posting posting;
    bool is_recalled = false;
  };

  Value IndexOf(const Value& key) const;
  const Value& Recall(const Value& key);

  const KeyEquality equality_;
  PerShard<Page> pages_;
  HashTable<Restored, IsIdentical> restored_;
};

}  // namespace freshet::dbsp
