#include "dbsp/operators/term_join.h"

namespace freshet::dbsp {

TermJoin::TermJoin(size_t shards, Side seekers, Side offerers, bool seekers_left, Pairing pairing)
    : Stream(shards, {seekers.rows, offerers.rows}),
      seekers_(std::move(seekers)),
      offerers_(std::move(offerers)),
      seekers_left_(seekers_left),
      pairing_(std::move(pairing)),
      states_(shards) {}

const TermJoin::Posting* TermJoin::State::Find(const Value& key, const Value& term) const {
  const Value place = Value::List({key, term});
  return postings.Find(place, Hash(place));
}

void TermJoin::State::File(Bag Posting::*side, const KeyedRow& change, const Value& term) {
  const Value place = Value::List({change.key, term});
  Posting& posting = postings.FindOrAdd(place, Hash(place));
  (posting.*side).Add(change.doc, change.weight);
  if (posting.seekers.empty() && posting.offerers.empty()) postings.Erase(posting, Hash(place));
}

// Seekers count too, so that they spread out when they arrive before any offerer.
size_t TermJoin::State::Rarest(const Value& key, std::span<const Value> demands) const {
  std::pair<size_t, size_t> best(SIZE_MAX, 0);
  for (size_t i = 0; i < demands.size(); ++i) {
    size_t rows = 0;
    for (const Value& term : demands[i].items()) {
      if (const Posting* posting = Find(key, term)) {
        rows += posting->offerers.rows().size() + posting->seekers.rows().size();
      }
    }
    best = std::min(best, {rows, i});
  }
  return best.second;
}

Value TermJoin::TermsOf(const Side& side, const KeyedRow& change, size_t shard, Context& context) {
  Value scratch;
  if (const Value* terms = side.terms->Call(change.doc, scratch, context))
    return Keep(terms, scratch);
  faults(shard).push_back({MakeFault(side.site, change.doc, change.doc, context), change.weight});
  return Value::BlankList(0);
}

void TermJoin::Meet(const KeyedRow& change, Bag Posting::*partners, const Value& term, size_t shard,
                    Context& context) {
  const Posting* posting = states_[shard].Find(change.key, term);
  if (posting == nullptr) return;
  const bool change_is_left = (partners == &Posting::offerers) == seekers_left_;
  for (const Row& partner : (posting->*partners).rows()) {
    pairing_.Meet(
        change_is_left ? change.doc : partner.doc, change_is_left ? partner.doc : change.doc,
        MultiplyWeights(change.weight, partner.weight), context, Output(shard), faults(shard));
  }
}

void TermJoin::Step(size_t shard, Context& context) {
  State& state = states_[shard];
  for (const KeyedRow& change : seekers_.rows->output(shard)) {
    const Value demands = TermsOf(seekers_, change, shard, context);
    if (demands.items().empty()) continue;
    const size_t rarest = state.Rarest(change.key, demands.items());
    for (const Value& term : demands[rarest].items()) {
      Meet(change, &Posting::offerers, term, shard, context);
    }
    Seeker& seeker = state.seekers.FindOrAdd(change.doc, Hash(change.doc));
    if (seeker.copies == 0) seeker.demand = rarest;
    for (const Value& term : demands[seeker.demand].items())
      state.File(&Posting::seekers, change, term);
    if (AddWeight(seeker.copies, change.weight) == 0) state.seekers.Erase(seeker, Hash(change.doc));
  }
  for (const KeyedRow& change : offerers_.rows->output(shard)) {
    const Value terms = TermsOf(offerers_, change, shard, context);
    for (const Value& term : terms.items()) {
      Meet(change, &Posting::seekers, term, shard, context);
      state.File(&Posting::offerers, change, term);
    }
  }
}

Footprint TermJoin::footprint() const {
  Footprint total;
  for (const State& state : states_) {
    total.entries += state.seekers.size();
    total.bytes += state.seekers.bytes() + state.postings.bytes();
    for (const Posting& posting : state.postings.entries()) {
      total.entries += posting.seekers.rows().size() + posting.offerers.rows().size();
      total.bytes += posting.seekers.bytes() + posting.offerers.bytes();
    }
  }
  return total;
}

}  // namespace freshet::dbsp
