// The circuit by itself: no spec, no expressions.

#include "dbsp/circuit.h"

#include "dbsp/operators/chain.h"
#include "dbsp/operators/join.h"
#include "dbsp/workers.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

using dbsp::Context;
using dbsp::ZSet;

class Inlet final : public dbsp::Stream {
 public:
  explicit Inlet(size_t shards) : Producer(shards, {}) {}
  void Feed(dbsp::Circuit& circuit, std::string_view doc, dbsp::Weight weight) {
    Output(0).push_back(sent_.emplace_back(Json(doc), weight));
    circuit.Wake(*this, 0);
  }

 private:
  void Step(size_t /*shard*/, Context& /*context*/) override {}
  void Replay(size_t shard) override {
    if (shard == 0) Output(0) = sent_;
  }
  ZSet sent_;
};

class Tap final : public dbsp::Stream {
 public:
  Tap(size_t shards, const dbsp::StreamPtr& input) : Producer(shards, {input}), input_(*input) {}
  std::string Take() { return Text(std::exchange(rows_, {})); }

 private:
  void Step(size_t shard, Context& /*context*/) override {
    rows_.insert(rows_.end(), input_.output(shard).begin(), input_.output(shard).end());
  }
  const dbsp::Stream& input_;
  ZSet rows_;
};

// Rows are lists, keyed by their first item.
const dbsp::FunctionPtr kFirstItem =
    dbsp::MakeFunction([](const Value& row, Value& /*scratch*/, Context& context) {
      context.failure = "empty";
      return row.items().empty() ? nullptr : &row[0];
    });

struct JoinRig {
  dbsp::Workers workers{2};
  dbsp::Circuit circuit{workers, {}};
  Context context;
  std::shared_ptr<Inlet> left = circuit.Add<Inlet>();
  std::shared_ptr<Inlet> right = circuit.Add<Inlet>();
  dbsp::IndexPtr left_index = circuit.Add<dbsp::Index>(left, dbsp::Keying{kFirstItem});
  dbsp::IndexPtr right_index = circuit.Add<dbsp::Index>(right, dbsp::Keying{kFirstItem});
  std::shared_ptr<Tap> out = AddJoin();

  std::shared_ptr<Tap> AddJoin() {
    dbsp::Pairing pairing{Shape::Of(std::array{Value::Text("l"), Value::Text("r")}),
                          {dbsp::Pairing::kLeftRow, dbsp::Pairing::kRightRow}};
    return circuit.Add<Tap>(circuit.Add<dbsp::Join>(left_index, right_index, std::move(pairing)));
  }
};

TEST_CASE_FIXTURE(
    JoinRig, "circuit: a pair that arrives together appears once, and either half retracts it") {
  left->Feed(circuit, "[1]", 2);
  right->Feed(circuit, "[1.0]", 3);
  circuit.Step(context);
  CHECK_EQ(out->Take(), R"(+6 {"l":[1],"r":[1.0]})");
  left->Feed(circuit, "[1]", -2);
  circuit.Pass(context);
  right->Feed(circuit, "[1.0]", -3);
  circuit.Step(context);
  CHECK_EQ(out->Take(), R"(-6 {"l":[1],"r":[1.0]})");
  CHECK_EQ(left_index->footprint().entries + right_index->footprint().entries, 0);
}

TEST_CASE_FIXTURE(JoinRig, "circuit: a fault is retracted with its row") {
  left->Feed(circuit, "[]", 1);
  CHECK_EQ(Text(circuit.Step(context)), R"(+1 [null,null,"empty",[]])");
  left->Feed(circuit, "[]", -1);
  CHECK_EQ(Text(circuit.Step(context)), R"(-1 [null,null,"empty",[]])");
  CHECK(left_index->held_faults().empty());
}

TEST_CASE_FIXTURE(JoinRig, "circuit: a step visits only what its change reaches") {
  circuit.Step(context);
  const int64_t left_runs = left_index->figures().runs;
  const int64_t right_runs = right_index->figures().runs;
  const int64_t out_runs = out->figures().runs;
  left->Feed(circuit, "[1]", 1);
  circuit.Step(context);
  circuit.Step(context);
  CHECK_EQ(left_index->figures().runs, left_runs + 1);
  CHECK_EQ(right_index->figures().runs, right_runs);
  CHECK_EQ(out->figures().runs, out_runs);
}

TEST_CASE_FIXTURE(JoinRig, "circuit: late operators are filled, and older ones stand still") {
  left->Feed(circuit, "[1]", 1);
  right->Feed(circuit, "[1]", 1);
  circuit.Step(context);
  const std::string pair = out->Take();
  std::shared_ptr<Tap> late_join = AddJoin();
  const std::shared_ptr<Tap> late_reader = circuit.Add<Tap>(left);
  circuit.Fill(context);
  CHECK_EQ(late_join->Take(), pair);
  CHECK_EQ(late_reader->Take(), "+1 [1]");
  CHECK_EQ(out->Take(), "");

  late_join.reset();
  left->Feed(circuit, "[1]", 1);
  circuit.Step(context);
  CHECK_EQ(out->Take(), pair);
}

}  // namespace
}  // namespace freshet::test
