#include "pipeline/state/reconciler.h"

#include "tests/support/support.h"

namespace freshet::test {
namespace {

// Documents are lists, keyed by their first item.
struct ReconcilerRig {
  Reconciler reconciler;
  std::vector<Value> shared_keys;

  std::string Step(const std::vector<std::pair<std::string, dbsp::Weight>>& changes) {
    dbsp::KeyedRows rows;
    for (const auto& [text, weight] : changes) {
      const Value doc = Json(text);
      rows.push_back({doc[0], Hash(doc[0]), doc, weight});
    }
    Deltas deltas;
    reconciler.Apply(rows, {deltas, nullptr, &shared_keys});
    return Text(deltas);
  }
};

TEST_CASE_FIXTURE(ReconcilerRig,
                  "reconciler: deletes come first, each part in key order, one delta a key") {
  CHECK_EQ(Step({{"[10,0]", 1}, {"[9.5,0]", 1}, {R"(["a",0])", 1}, {"[2,0]", 1}}),
           R"(upsert [2,0] upsert [9.5,0] upsert [10,0] upsert ["a",0])");
  CHECK_EQ(Step({{"[2,1]", 1},
                 {"[10,0]", -1},
                 {"[2,0]", -1},
                 {"[9.5,0]", -1},
                 {"[9.5,0]", 1},
                 {"[1,0]", 1},
                 {"[1,0]", -1}}),
           "delete [10,0] upsert [2,1]");
}

TEST_CASE_FIXTURE(ReconcilerRig, "reconciler: alone, it takes adds and deletes in any order") {
  CHECK_EQ(Step({{"[1,0]", -1}}), "delete [1,0]");  // Nothing is cached for the key.
  CHECK_EQ(Step({{"[1,1]", 1}}), "upsert [1,1]");
  CHECK_EQ(Step({{"[1,2]", 1}}), "upsert [1,2]");
  CHECK_EQ(Step({{"[1,1]", -1}}), "");  // The late half of an update.
  CHECK_EQ(Step({{"[1,7]", -1}}), "");  // Stale.
  CHECK_EQ(Step({{"[1,2]", -1}}), "delete [1,2]");
  CHECK_EQ(reconciler.footprint().entries, 0);
}

TEST_CASE_FIXTURE(ReconcilerRig,
                  "reconciler: the document added last shows, and the one before it returns") {
  CHECK_EQ(Step({{"[1,5]", 1}, {"[1,9]", 1}, {"[1,7]", 1}}), "upsert [1,9]");
  CHECK_EQ(Step({{"[1,0]", 2}}), "upsert [1,0]");
  CHECK_EQ(Step({{"[1,9]", -1}, {"[1,0]", -1}}), "");
  CHECK_EQ(Step({{"[1,0]", -1}}), "upsert [1,7]");
  CHECK_EQ(Step({{"[1,5]", -1}, {"[1,7]", -1}}), "delete [1,7]");
  CHECK_EQ(shared_keys.size(), 1);
  CHECK_EQ(reconciler.footprint().entries, 0);
}

TEST_CASE_FIXTURE(
    ReconcilerRig,
    "reconciler: a new spelling is no change, and a delete carries what was emitted") {
  CHECK_EQ(Step({{"[1,2]", 1}}), "upsert [1,2]");
  CHECK_EQ(Step({{"[1,2]", -1}, {"[1.0,2.0]", 1}}), "");
  CHECK_EQ(Step({{"[1.0,2.0]", -1}}), "delete [1,2]");
}

TEST_CASE_FIXTURE(ReconcilerRig, "reconciler: with no cache, it keeps only what was respelled") {
  reconciler = Reconciler(false);
  CHECK_EQ(Step({{"[1,2]", 1}, {"[2,0]", 1}}), "upsert [1,2] upsert [2,0]");
  CHECK_EQ(Step({{"[2,1]", 1}, {"[2,2]", 1}, {"[2,0]", -1}, {"[2,1]", -1}}), "upsert [2,2]");
  CHECK_EQ(reconciler.footprint().entries, 0);
  CHECK_EQ(Step({{"[1,2]", -1}, {"[1.0,2.0]", 1}}), "");
  CHECK_EQ(Step({{"[1.0,2.0]", -1}, {"[2,2]", -1}}), "delete [1,2] delete [2,2]");
  CHECK_EQ(reconciler.footprint().entries, 0);
}

TEST_CASE("reconciler: a bag nets its documents by value") {
  dbsp::ZSet rows = {{Json("1"), -1}, {Json("1.0"), 1}, {Json("3"), 2}, {Json("2"), -1}};
  dbsp::Consolidate(rows);
  Deltas deltas;
  ReconcileBag(rows, deltas);
  CHECK_EQ(Text(deltas), "delete 2 upsert 3");
  CHECK_EQ(deltas.upserts.at(0).copies, 2);
}

}  // namespace
}  // namespace freshet::test
