#include "dbsp/operators/as_of_join.h"

#include <algorithm>

namespace freshet::dbsp {
namespace {

// The times of one kind lie together in the order of values.
bool AreOfOneKind(const Value& a, const Value& b) { return TypeFamily(a) == TypeFamily(b); }

void ForEachOfOtherKind(const auto& by_time, const Value& time, auto visit) {
  auto first = by_time.begin();
  for (; first != by_time.end() && !AreOfOneKind(first->first, time); ++first) visit(first->second);
  if (first == by_time.end()) return;
  for (auto last = by_time.rbegin(); !AreOfOneKind(last->first, time); ++last) visit(last->second);
}

}  // namespace

// Applies changes one at a time, each to the state that the one before has left.
class AsOfJoin::Matcher {
 public:
  Matcher(AsOfJoin& join, size_t shard, Context& context)
      : settings_(join.settings_),
        histories_(join.states_[shard].histories),
        out_(join.Output(shard)),
        faults_(join.faults(shard)),
        context_(context) {}

  void AddLeft(History& history, const Value& time, const Row& row) {
    const auto meet = [&](const Bag& right) { Meet({&row, 1}, right.rows(), 1); };
    ForEachOfOtherKind(history.right, time, meet);
    const auto after =
        settings_.strict ? history.right.lower_bound(time) : history.right.upper_bound(time);
    if (const Bag* nearest = Before(history.right, after, time)) meet(*nearest);

    const auto place = history.left.try_emplace(time).first;
    place->second.Add(row.doc, row.weight);
    if (place->second.empty()) history.left.erase(place);
  }

  void AddRight(History& history, const Value& time, const Row& row) {
    ForEachOfOtherKind(history.left, time, [&](const Bag& left) {
      Meet(left.rows(), {&row, 1}, 1);
    });
    const auto [place, is_new] = history.right.try_emplace(time);
    place->second.Add(row.doc, row.weight);
    const bool is_gone = place->second.empty();
    // A time that comes takes its left rows from the one before it; one that goes gives them back.
    const Bag* before = is_new || is_gone ? Before(history.right, place, time) : nullptr;

    const auto next = std::next(place);
    const auto end =
        next == history.right.end() ? history.left.end() : FirstServed(history, next->first);
    for (auto left = FirstServed(history, time); left != end && AreOfOneKind(left->first, time);
         ++left) {
      Meet(left->second.rows(), {&row, 1}, 1);
      if (before != nullptr) Meet(left->second.rows(), before->rows(), is_new ? -1 : 1);
    }
    if (is_gone) history.right.erase(place);
  }

  void Apply(std::span<const KeyedRow> changes, decltype(&Matcher::AddLeft) add) {
    for (const KeyedRow& change : changes) {
      const Value& time = change.doc[0];
      if (time.is_null() || change.weight == 0) continue;
      History& history = histories_.FindOrAdd(change.key, change.hash);
      if (history.left.empty() && history.right.empty()) {
        history.left = ByTime(TimeOrder{settings_.looks_ahead});
        history.right = ByTime(TimeOrder{settings_.looks_ahead});
      }
      (this->*add)(history, time, {change.doc[1], change.weight});
      if (history.left.empty() && history.right.empty()) histories_.Erase(history, change.hash);
    }
  }

 private:
  static const Bag* Before(ByTime& by_time, ByTime::iterator place, const Value& time) {
    if (place == by_time.begin()) return nullptr;
    --place;
    return AreOfOneKind(place->first, time) ? &place->second : nullptr;
  }

  ByTime::iterator FirstServed(History& history, const Value& time) const {
    return settings_.strict ? history.left.upper_bound(time) : history.left.lower_bound(time);
  }

  void Meet(std::span<const Row> lefts, std::span<const Row> rights, Weight sign) {
    for (const Row& left : lefts) {
      for (const Row& right : rights) {
        settings_.pairing.Meet(left.doc, right.doc,
                               sign * MultiplyWeights(left.weight, right.weight), context_, out_,
                               faults_);
      }
    }
  }

  const Settings& settings_;
  HashTable<History>& histories_;
  ZSet& out_;
  ZSet& faults_;
  Context& context_;
};

// In this order a left row changes partners twice at most, however many right rows come and go:
// new right times go in from the latest, and old ones out from the earliest.
void AsOfJoin::Step(size_t shard, Context& context) {
  State& state = states_[shard];
  left_.AppendTo(shard, state.left);
  right_.AppendTo(shard, state.right);
  if (WaitsForLastPass(shard, context)) return;

  const auto retracts = [](const KeyedRow& change) { return change.weight < 0; };
  const auto time_of = [](const KeyedRow& change) -> const Value& { return change.doc[0]; };
  const auto new_left = std::partition(state.left.begin(), state.left.end(), retracts);
  const auto new_right = std::partition(state.right.begin(), state.right.end(), retracts);
  std::ranges::sort(state.right.begin(), new_right, TimeOrder{settings_.looks_ahead}, time_of);
  std::ranges::sort(new_right, state.right.end(), TimeOrder{!settings_.looks_ahead}, time_of);

  Matcher matcher(*this, shard, context);
  matcher.Apply({state.left.begin(), new_left}, &Matcher::AddLeft);
  matcher.Apply({new_right, state.right.end()}, &Matcher::AddRight);
  matcher.Apply({state.right.begin(), new_right}, &Matcher::AddRight);
  matcher.Apply({new_left, state.left.end()}, &Matcher::AddLeft);
  ClearForReuse(state.left);
  ClearForReuse(state.right);
}

Footprint AsOfJoin::footprint() const {
  Footprint total;
  for (const State& state : states_) {
    total.bytes += state.histories.bytes();
    for (const History& history : state.histories.entries()) {
      for (const ByTime* side : {&history.left, &history.right}) {
        for (const auto& entry : *side)
          total += {entry.second.rows().size(), sizeof(entry) + entry.second.bytes()};
      }
    }
  }
  return total;
}

}  // namespace freshet::dbsp
