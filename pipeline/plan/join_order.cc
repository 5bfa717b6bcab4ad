#include "pipeline/plan/join_order.h"

#include <algorithm>

#include "pipeline/plan/rewrite.h"

namespace freshet::plan {
namespace {

struct Condition {
  ExprPtr test;
  bool is_hint = false;
  bool settled = false;
  bool tried_early = false;
};

class JoinOrderer {
 public:
  JoinOrderer(const Join& join, bool find_keys) : join_(join), find_keys_(find_keys) {}

  std::vector<JoinStep> Order(std::optional<size_t> first) {
    std::vector<size_t> hard;
    for (size_t side = 0; side < join_.sides.size(); ++side) {
      if (join_.sides[side].soft_test == nullptr) hard.push_back(side);
    }
    Consider(join_.test);
    for (const ExprPtr& hint : join_.hints) conditions_.push_back({hint, true});
    if (first) {
      std::erase(hard, *first);
      AddStep(*first, hard.empty());
    }
    while (!hard.empty()) {
      // The first of the best, so that the written order decides ties.
      const auto next =
          std::ranges::max_element(hard, {}, [&](size_t side) { return Merit(side, hard); });
      const size_t side = *next;
      hard.erase(next);
      AddStep(side, hard.empty());
    }
    for (size_t side = 0; side < join_.sides.size(); ++side) {
      if (join_.sides[side].soft_test == nullptr) continue;
      Consider(join_.sides[side].soft_test);
      AddStep(side, true);
    }
    return std::move(steps_);
  }

 private:
  void Consider(const ExprPtr& test) {
    conditions_.clear();
    for (const ExprPtr& conjunct : expr::Conjuncts(test)) conditions_.push_back({conjunct});
  }

  bool ReadsWithin(const expr::Expr& expr, Sides sides) const {
    const std::optional<Sides> read = SidesRead(expr, join_);
    return read && *read != 0 && (*read & ~sides) == 0;
  }

  std::optional<JoinStep::Link> LinkOf(const Condition& condition, std::string_view function,
                                       Sides left, size_t right) const {
    if (!find_keys_ || condition.settled || !condition.test->Calls(function)) return std::nullopt;
    const ExprPtr& first = condition.test->operands[0];
    const ExprPtr& second = condition.test->operands[1];
    if (ReadsWithin(*first, left) && ReadsWithin(*second, Only(right)))
      return {{first, second, true}};
    if (ReadsWithin(*second, left) && ReadsWithin(*first, Only(right)))
      return {{second, first, false}};
    return std::nullopt;
  }

  int LinkMerit(Sides left, size_t right) const {
    int merit = 0;
    for (const Condition& condition : conditions_) {
      if (LinkOf(condition, "@eq", left, right)) return 2;
      if (LinkOf(condition, "@in", left, right) || LinkOf(condition, "@selector", left, right))
        merit = 1;
    }
    return merit;
  }

  // Of an input as the next to be joined, or as the one to start from.
  int Merit(size_t side, const std::vector<size_t>& waiting) const {
    if (joined_ != 0) return LinkMerit(joined_, side);
    const auto is_linked = [&](size_t other) {
      return other != side && LinkMerit(Only(side), other) > 0;
    };
    return std::ranges::any_of(waiting, is_linked) ? 1 : 0;
  }

  void FindKeys(JoinStep& step) {
    for (Condition& condition : conditions_) {
      const auto link = [&](std::string_view function) {
        return LinkOf(condition, function, joined_, step.side);
      };
      if (const std::optional<JoinStep::Link> equality = link("@eq")) {
        step.equalities.push_back(*equality);
        condition.settled = true;
      } else if (!step.membership && !step.selector) {
        step.membership = link("@in");
        step.selector = link("@selector");
        condition.settled = step.membership || step.selector;
        // A selector only finds candidates, and which ones depends on history. It is tested first,
        // so that no other test can fail on a pair that a retraction would not find again.
        if (step.selector) step.tests.push_back(condition.test);
      }
    }
  }

  void AddStep(size_t side, bool last) {
    JoinStep& step = steps_.emplace_back(JoinStep{.side = side});
    const bool first = joined_ == 0;
    FindKeys(step);
    joined_ |= Only(side);
    for (Condition& condition : conditions_) {
      if (condition.settled) continue;
      if (last) {
        if (!condition.is_hint) step.tests.push_back(condition.test);
      } else if (find_keys_ && !first && !condition.tried_early &&
                 ReadsWithin(*condition.test, joined_)) {
        condition.tried_early = true;
        condition.settled = IsSafeTest(*condition.test);
        (condition.settled ? step.tests : step.early).push_back(condition.test);
      }
    }
  }

  const Join& join_;
  bool find_keys_;
  std::vector<Condition> conditions_;
  Sides joined_ = 0;
  std::vector<JoinStep> steps_;
};

}  // namespace

std::vector<JoinStep> OrderJoin(const Join& join, bool find_keys, std::optional<size_t> first) {
  return JoinOrderer(join, find_keys).Order(first);
}

}  // namespace freshet::plan
