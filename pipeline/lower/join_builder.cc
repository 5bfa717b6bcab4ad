// Lowers a join: one two-way join for each step of its order.

#include <algorithm>
#include <array>
#include <bit>

#include "dbsp/operators/join.h"
#include "dbsp/operators/term_join.h"
#include "dbsp/operators/union.h"
#include "dbsp/operators/unmatched.h"
#include "expr/compile.h"
#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/lower/builder.h"
#include "pipeline/lower/row_functions.h"
#include "pipeline/plan/loop.h"

namespace freshet::lower {

class JoinBuilder {
 public:
  JoinBuilder(Builder& builder, const plan::Join& join, const plan::Plan& plan)
      : builder_(builder), join_(join), plan_(plan) {}

  Flow Build() {
    const std::vector<plan::JoinStep> steps =
        plan::OrderJoin(join_, builder_.find_keys_, LoopSide());
    left_ = builder_.Build(*plan_.inputs[steps[0].side]);
    Enter(steps[0].side, left_);
    left_is_single_ = IsSingle(steps[0].side);
    unique_ = left_.unique.Under(join_.sides[steps[0].side].alias);
    if (steps.size() == 1 || !steps[0].tests.empty()) Wrap(steps[0]);
    for (const plan::JoinStep& step : std::span(steps).subspan(1)) JoinNext(step);
    left_.unique = unique_;
    return std::move(left_);
  }

 private:
  // One side of a two-way join, with its expressions as they apply to its rows.
  struct Operand {
    Flow& flow;
    std::vector<ExprPtr> equal;
    ExprPtr linked;  // Its operand of the @in or the @selector.
    bool is_first = false;
  };

  bool IsSingle(size_t side) const { return plan::HasOneRowAtMost(*plan_.inputs[side]); }

  std::optional<size_t> LoopSide() const {
    for (size_t side = 0; side < plan_.inputs.size(); ++side) {
      if (plan::ReadsLoop(*plan_.inputs[side])) return side;
    }
    return std::nullopt;
  }

  void Enter(size_t side, const Flow& flow) {
    joined_ |= plan::Only(side);
    for (const ExprPtr& part : flow.identity)
      identity_.push_back(plan::UnderField(join_.sides[side].alias, part));
  }

  std::vector<size_t> Joined() const {
    std::vector<size_t> sides;
    for (size_t side = 0; side < join_.sides.size(); ++side) {
      if ((joined_ & plan::Only(side)) != 0) sides.push_back(side);
    }
    return sides;
  }

  // The joined row of the sides so far, made from a left row, with null for `absent`.
  ExprPtr RowFromLeft(std::optional<size_t> absent, bool bare) const {
    std::vector<std::pair<std::string, ExprPtr>> fields;
    for (const size_t side : Joined()) {
      const std::string& alias = join_.sides[side].alias;
      const ExprPtr from_left = bare ? expr::MakePath({}) : expr::MakeField(alias);
      fields.emplace_back(alias, side == absent ? expr::MakeLiteral(kNull) : from_left);
    }
    return expr::MakeRecord(fields);
  }

  void AddMap(Flow& flow, const ExprPtr& map) const {
    builder_.AddStage(flow, dbsp::Stage::kMap, expr::Compile(map),
                      Cat("project ", expr::ToString(*map)), plan_.origin);
  }

  // A lone hard input is put under its alias and tested by itself.
  void Wrap(const plan::JoinStep& step) {
    AddMap(left_, RowFromLeft(std::nullopt, true));
    left_.identity = identity_;
    left_is_bare_ = false;
    if (step.tests.empty()) return;
    const ExprPtr test = expr::MakeAnd(step.tests);
    builder_.AddStage(left_, dbsp::Stage::kFilter, TestFunction({}, test),
                      Cat("select ", expr::ToString(*test)), plan_.origin);
  }

  Operand OperandOf(const plan::JoinStep& step, bool left, Flow& flow) const {
    const auto own = [&](const plan::JoinStep::Link& link) {
      const ExprPtr& operand = left ? link.left : link.right;
      return left && !left_is_bare_ ? operand : plan::WithoutAlias(operand);
    };
    Operand operand{flow};
    std::ranges::transform(step.equalities, std::back_inserter(operand.equal), own);
    if (const std::optional<plan::JoinStep::Link>& link =
            step.membership ? step.membership : step.selector) {
      operand.linked = own(*link);
      operand.is_first = link->first_is_left == left;
    }
    return operand;
  }

  // With its note.
  std::pair<dbsp::Keying, std::string> KeyingOf(const Operand& operand) const {
    std::string note = ListText(operand.equal);
    dbsp::Keying keying{JoinKey(operand.equal), dbsp::Keying::kUnlessNull,
                        builder_.SiteOf(plan_.origin, operand.flow.identity)};
    if (operand.linked != nullptr) {
      keying.function = MembershipKeys(operand.equal, operand.linked, !operand.is_first);
      keying.count = dbsp::Keying::kEach;
      note += Cat(note.empty() ? "" : ", ", operand.is_first ? "the member " : "each of ",
                  expr::ToString(*operand.linked));
    }
    return {std::move(keying), note.empty() ? "nothing" : note};
  }

  dbsp::IndexPtr IndexOf(Operand operand) {
    auto [keying, note] = KeyingOf(operand);
    std::vector<ExprPtr> reads = operand.equal;
    if (operand.linked != nullptr) reads.push_back(operand.linked);
    const bool each = operand.linked != nullptr && !operand.is_first;
    // An index that can fail stays with one view, which its errors name.
    const bool can_fail = each || std::ranges::any_of(reads, [](const ExprPtr& read) {
                            return expr::CanFail(*read);
                          });
    std::weak_ptr<dbsp::Index> unshared;
    std::weak_ptr<dbsp::Index>& slot = can_fail || operand.flow.signature.empty()
                                           ? unshared
                                           : builder_.blueprint_.SharedIndex(Cat(
                                                 operand.flow.signature, "\nby ", note,
                                                 expr::Signature(*expr::MakeCall("@list", reads))));
    dbsp::IndexPtr index = slot.lock();
    if (index == nullptr) {
      const dbsp::StreamPtr& input = builder_.Seal(operand.flow);
      slot = index = builder_.Add<dbsp::Index>("index", {note}, input, std::move(keying));
    }
    return index;
  }

  dbsp::TermJoin::Side TermsOf(const Operand& operand) {
    builder_.Seal(operand.flow);
    return {builder_.KeyBy(operand.flow, JoinKey(operand.equal), KeyText(operand.equal),
                           plan_.origin, dbsp::Keying::kUnlessNull),
            SelectorTerms(operand.linked, operand.is_first),
            builder_.SiteOf(plan_.origin, operand.flow.identity)};
  }

  dbsp::Pairing PairingOf(const plan::JoinStep& step, std::vector<std::string>& details) const {
    dbsp::Pairing pairing{.site = builder_.SiteOf(plan_.origin, identity_)};
    std::vector<Value> names;
    int left_field = 0;
    for (const size_t side : Joined()) {
      names.push_back(Value::Text(join_.sides[side].alias));
      if (side == step.side) {
        pairing.sources.push_back(dbsp::Pairing::kRightRow);
      } else {
        pairing.sources.push_back(left_is_bare_ ? dbsp::Pairing::kLeftRow : left_field++);
      }
    }
    pairing.shape = Shape::Fixed(names);
    if (!step.early.empty() || !step.tests.empty())
      pairing.test = TestFunction(step.early, expr::MakeAnd(step.tests));
    for (const ExprPtr& test : step.early)
      details.push_back(Cat("test early ", expr::ToString(*test)));
    for (const ExprPtr& test : step.tests) details.push_back(Cat("test ", expr::ToString(*test)));
    return pairing;
  }

  // Whether each change scans the other side, which earns a warning.
  bool NoteKey(const plan::JoinStep& step, std::vector<std::string>& details) {
    const std::string& alias = join_.sides[step.side].alias;
    const bool scans = !step.has_key() && !left_is_single_ && !IsSingle(step.side);
    if (scans) {
      details.emplace_back("no key: each change scans the other side");
      const bool in_ops = plan_.origin.op.starts_with('@');
      builder_.warnings_.push_back(
          Cat(plan_.origin.place.ToString(), ": view ", Quote(builder_.view_), " joins ",
              Quote(alias), " with no key, so each change scans the other side; ",
              in_ops ? "an @eq, @in or @selector between two inputs, alone or under @and, is a key"
                     : "an = between two tables, alone or under AND, is a key"));
    } else if (!step.has_key()) {
      details.emplace_back("no key: one side has one row at most");
    }
    return scans;
  }

  dbsp::StreamPtr Pair(const plan::JoinStep& step, Flow& right_flow) {
    std::vector<std::string> details = {Cat("adds ", join_.sides[step.side].alias)};
    const bool scans = NoteKey(step, details);
    dbsp::Pairing pairing = PairingOf(step, details);
    const Operand left = OperandOf(step, true, left_);
    const Operand right = OperandOf(step, false, right_flow);
    if (step.selector) {
      dbsp::TermJoin::Side seekers = TermsOf(left.is_first ? left : right);
      dbsp::TermJoin::Side offerers = TermsOf(left.is_first ? right : left);
      return builder_.Add<dbsp::TermJoin>("selector join", std::move(details), std::move(seekers),
                                          std::move(offerers), left.is_first, std::move(pairing));
    }
    const dbsp::IndexPtr left_index = IndexOf(left);
    const dbsp::IndexPtr right_index = IndexOf(right);
    return builder_.Add<dbsp::Join>(scans ? "scan join" : "join", std::move(details), left_index,
                                    right_index, std::move(pairing));
  }

  // The left rows that are in none of the pairs, or if `inverted` in some.
  Flow LeftRowsWithout(const dbsp::StreamPtr& pairs, const ExprPtr& left_of_pair, bool inverted) {
    Flow used = Flow::From(pairs, {});
    AddMap(used, left_of_pair);
    const dbsp::KeyByPtr rows = builder_.KeyBy(left_, nullptr, "$", plan_.origin);
    const dbsp::KeyByPtr matches = builder_.KeyBy(used, nullptr, "$", plan_.origin);
    return Flow::From(builder_.Add<dbsp::Unmatched>(inverted ? "matched" : "unmatched", {}, rows,
                                                    matches, inverted),
                      left_.identity);
  }

  // A loop's join has no index of selectors, and a soft one must find a row's partners in one
  // place.
  static plan::JoinStep StepInLoop(plan::JoinStep step, bool is_soft) {
    step.selector.reset();  // It is among the tests too.
    if (is_soft && step.membership && !step.membership->first_is_left) {
      step.tests.insert(step.tests.begin(),
                        expr::MakeCall("@in", {step.membership->right, step.membership->left}));
      step.membership.reset();
    }
    return step;
  }

  void JoinInLoop(const plan::JoinStep& written) {
    using Rule = dbsp::LoopJoin::Rule;
    const plan::Join::Side& side = join_.sides[written.side];
    const plan::JoinStep step = StepInLoop(written, side.soft_test != nullptr);
    const std::pair before(joined_, identity_);
    Flow right = builder_.Build(*plan_.inputs[step.side]);
    Enter(step.side, right);

    Rule::Kind kind = side.soft_test == nullptr ? Rule::kInner : Rule::kLeft;
    if (side.keeps != plan::Join::kAll)
      kind = side.keeps == plan::Join::kMatched ? Rule::kSemi : Rule::kAnti;
    constexpr std::array<std::string_view, 4> kNames = {"join", "left join", "semi join",
                                                        "anti join"};
    auto [keying, note] = KeyingOf(OperandOf(step, true, left_));
    left_.stage_notes.push_back(Cat(kNames[kind], " ", side.alias, " by ", note));
    NoteKey(step, left_.stage_notes);
    auto rule = std::make_shared<const Rule>(Rule{kind, PairingOf(step, left_.stage_notes)});
    auto [of_partners, their_note] = KeyingOf(OperandOf(step, false, right));
    left_.hops.push_back({std::exchange(left_.stages, {}), std::move(keying),
                          builder_.KeyBy(right, std::move(of_partners.function), their_note,
                                         plan_.origin, of_partners.count),
                          std::move(rule)});
    if (side.keeps != plan::Join::kAll) {
      std::tie(joined_, identity_) = before;
      if (left_is_bare_) Wrap({});
    }
    left_.source_identity = left_.identity = identity_;
    left_is_bare_ = false;
  }

  void JoinNext(const plan::JoinStep& step) {
    if (left_.is_in_loop()) return JoinInLoop(step);
    const plan::Join::Side& side = join_.sides[step.side];
    const ExprPtr left_of_pair = left_is_bare_
                                     ? expr::MakeField(join_.sides[std::countr_zero(joined_)].alias)
                                     : RowFromLeft(std::nullopt, false);
    const std::pair before(joined_, identity_);
    Flow right = builder_.Build(*plan_.inputs[step.side]);
    Enter(step.side, right);
    if (side.keeps == plan::Join::kAll)
      unique_ = unique_.Joined(right.unique.Under(side.alias), step, side.soft_test != nullptr);
    dbsp::StreamPtr result = Pair(step, right);
    if (side.keeps != plan::Join::kAll) {
      left_ = LeftRowsWithout(result, left_of_pair, side.keeps == plan::Join::kMatched);
      std::tie(joined_, identity_) = before;
      if (left_is_bare_) Wrap({});
      return;
    }
    if (side.soft_test != nullptr) {
      // A left join is the inner join plus the left rows that it did not use, padded with null.
      Flow padded = LeftRowsWithout(result, left_of_pair, false);
      AddMap(padded, RowFromLeft(step.side, left_is_bare_));
      result = builder_.Add<dbsp::Union>("union", {}, std::vector{result, builder_.Seal(padded)});
    }
    left_ = Flow::From(std::move(result), identity_);
    left_is_bare_ = false;
    left_is_single_ = left_is_single_ && IsSingle(step.side);
  }

  Builder& builder_;
  const plan::Join& join_;
  const plan::Plan& plan_;
  Flow left_;                 // The sides joined so far.
  bool left_is_bare_ = true;  // Its rows are one input's own documents, under no alias.
  bool left_is_single_ = false;
  plan::Sides joined_ = 0;
  Identity identity_;  // Of a joined row, as is the next.
  UniqueKey unique_;
};

Flow Builder::Lower(const plan::Join& join, const plan::Plan& plan) {
  return join.nearest ? LowerAsOf(join, *join.nearest, plan)
                      : JoinBuilder(*this, join, plan).Build();
}

}  // namespace freshet::lower
