// Changes that leave some fields as they are stored.

#include "pipeline/reference/verifier.h"
#include "tests/support/generator.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

std::unique_ptr<Engine> EngineOfCopies(EngineOptions options) {
  return Must(Engine::Create(Must(Spec::Parse(R"(
    tables: {t: {key: id}, u: {key: id}}
    views:
      whole: {inputs: t, key: id}
      some: {inputs: u, ops: [{"@select": {"@gt": [$.n, 1]}}, {"@project": {big: $.big}}]})")),
                             std::move(options)));
}

TEST_CASE("unchanged: a field keeps its stored value, within one step and across a change of key") {
  const auto engine = EngineOfCopies({});
  const Value big = Json(R"(["big"])");
  Must(engine->Apply({{.doc = Json(R"({"id":1,"n":1,"big":"kept"})")},
                      {.doc = Json(R"({"id":1,"n":2})"), .unchanged = big}}));
  CHECK_EQ(Text(Must(engine->Read("whole"))), R"(+1 {"id":1,"n":2,"big":"kept"})");
  Must(engine->Apply({.op = Change::kDelete, .moves = true, .doc = Json(R"({"id":1})")}));
  Must(engine->Apply({.doc = Json(R"({"id":2,"n":3})"), .unchanged = Value::Bool(true)}));
  CHECK_EQ(Text(Must(engine->Read("whole"))), R"(+1 {"id":2,"n":3,"big":"kept"})");
}

Change RandomPartialChange(Generator& random) {
  Change change{.table = static_cast<uint32_t>(random.Below(2)),
                .doc = Json(Cat(R"({"id":)", random.Below(4), R"(,"n":)", random.Below(4), "}"))};
  if (random.OneIn(3)) {
    change.op = Change::kDelete;
    change.moves = !random.OneIn(4);
  } else if (random.OneIn(2)) {
    change.doc.Set(Value::Text("big"), Value::Int(random.Below(100)));
  } else {
    change.op = random.OneIn(2) ? Change::kUpdate : Change::kUpsert;
    change.unchanged = Json(random.OneIn(2) ? "true" : R"(["big"])");
  }
  return change;
}

TEST_CASE("property: unchanged fields and changes of key give the reference's result") {
  for (int seed = 0; seed < Seeds(300); ++seed) {
    CAPTURE(seed);
    Generator random(seed);
    const auto engine =
        EngineOfCopies({.workers = 1 + static_cast<size_t>(seed) % 3,
                        .changes_per_pass = 1 + static_cast<size_t>(random.Below(8)),
                        .rows_to_share = 0});
    Verifier verifier(*engine);
    for (int count = 0; count < 60; ++count) {
      Change change = RandomPartialChange(random);
      REQUIRE(engine->tables()[change.table].Admit(change).ok());
      verifier.Observe(change);
      engine->Stage({&change, 1});
      if (random.OneIn(6)) REQUIRE_EQ(MessageOf(verifier.Check(Must(engine->Step()))), "");
    }
  }
}

}  // namespace
}  // namespace freshet::test
