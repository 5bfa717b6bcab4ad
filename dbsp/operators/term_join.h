// Joins rows that demand terms to rows that offer them, as a label selector demands labels.
//
// A seeker has demands, each a list of terms of which one will do. An offerer is filed under all
// its terms. A seeker is filed under one demand only, the rarest when it arrives, so a term that
// nearly every row shares does not make the join a scan. The pairing's test checks the rest,
// and must not fail on a pair that misses a demand: its retraction may not meet that pair.
//
//   out = dSeekers ⋈ Offerers + (Seekers + dSeekers) ⋈ dOfferers
//
// State: one entry for each offered term, and for each term of each seeker's chosen demand.
// Cost:  expected O(terms + pairs that share the chosen term) a change.
#pragma once

#include "dbsp/operators/key_by.h"
#include "dbsp/operators/pairing.h"

namespace freshet::dbsp {

class TermJoin final : public Stream {
 public:
  // Only rows with equal keys meet. `terms` gives a seeker's list of demands, empty if nothing
  // will do, or an offerer's list of terms. No offerer may have two terms of one demand.
  struct Side {
    KeyByPtr rows;
    FunctionPtr terms;
    Site site;
  };

  TermJoin(size_t shards, Side seekers, Side offerers, bool seekers_left, Pairing pairing);

  Footprint footprint() const override;

 private:
  struct Posting {
    Value key;  // The rows' key and a term.
    Bag seekers;
    Bag offerers;
  };
  struct Seeker {
    Value key;  // The row.
    Weight copies = 0;
    size_t demand = 0;
  };
  struct State {
    HashTable<Posting> postings;
    HashTable<Seeker, IsIdentical> seekers;

    const Posting* Find(const Value& key, const Value& term) const;
    void File(Bag Posting::*side, const KeyedRow& change, const Value& term);
    size_t Rarest(const Value& key, std::span<const Value> demands) const;
  };

  void Step(size_t shard, Context& context) override;
  Value TermsOf(const Side& side, const KeyedRow& change, size_t shard, Context& context);
  void Meet(const KeyedRow& change, Bag Posting::*partners, const Value& term, size_t shard,
            Context& context);

  const Side seekers_;
  const Side offerers_;
  const bool seekers_left_;
  const Pairing pairing_;
  PerShard<State> states_;
};

}  // namespace freshet::dbsp
