#include "pipeline/engine.h"

#include <set>

#include "tests/support/attach.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

// Over the tables a, b and c, each keyed by id.
std::unique_ptr<Engine> EngineFor(const std::string& views, EngineOptions options = {}) {
  return Must(Engine::Create(
      Must(Spec::Parse("tables: {a: {key: id}, b: {key: id}, c: {key: id}}\nviews:\n" + views)),
      std::move(options)));
}

Change Put(uint32_t table, std::string_view doc) { return {.table = table, .doc = Json(doc)}; }
Change Drop(uint32_t table, int64_t id) {
  return {.op = Change::kDelete, .table = table, .doc = Json(Cat(R"({"id":)", id, "}"))};
}

std::string DeltasOf(const absl::StatusOr<StepResult>& result) {
  std::string text;
  for (const ViewChange& view : Must(result).views)
    text += Cat(view.view, ": ", Text(view.deltas), ";");
  return text;
}

TEST_CASE(
    "engine: a view whose key follows from the tables' has no cache until a key is overridden") {
  const auto engine = EngineFor(
      "  v: {key: id, sql: 'SELECT a.id, b.n FROM a JOIN b ON a.b = b.id'}", {.readable = false});
  Must(engine->Apply(
      {Put(0, R"({"id":1,"b":1})"), Put(1, R"({"id":1,"n":5})"), Put(1, R"({"id":2,"n":4})")}));
  CHECK_EQ(engine->footprint().entries, 6);  // Each row in its table and its index.
  Change twin{.keyed = true, .doc = Json(R"({"id":1,"b":2})"), .key = Value::Int(9)};
  CHECK_EQ(DeltasOf(engine->Apply(twin)), R"(v: upsert {"id":1,"n":4};)");
  CHECK_EQ(DeltasOf(engine->Apply(Drop(0, 9))), R"(v: upsert {"id":1,"n":5};)");
  CHECK_EQ(engine->footprint().entries, 7);
}

TEST_CASE("engine: an append-only table keeps nothing, and refuses all but inserts") {
  const auto engine = Must(Engine::Create(Must(Spec::Parse(
      "{tables: {t: {append_only: true}}, views: {v: {sql: SELECT max(id) FROM t}}}"))));
  for (int id = 0; id < 100; ++id) Must(engine->Apply(Put(0, Cat(R"({"id":)", id, "}"))));
  CHECK_EQ(Text(Must(engine->Read("v"))), R"(+1 {"max":99})");
  CHECK_EQ(engine->footprint().entries, 2);  // The group, and the view's row.
  for (const Change& change : {Drop(0, 99), Change{.op = Change::kTruncate},
                               Change{.keyed = true, .doc = Json("{}"), .key = Value::Int(1)}}) {
    CHECK_HAS(Must(engine->Apply(change)).errors.at(0).message, "append_only");
  }
  CHECK_HAS(MessageOf(Spec::Parse("tables: {t: {append_only: true, key: id}}").status()),
            "has no key");
  CHECK_HAS(MessageOf(Spec::Parse("tables: {t: {append_only: 1}}").status()), "true or false");
}

TEST_CASE("engine: a join of append-only tables sums the rows that it cannot tell apart") {
  const auto engine =
      Must(Engine::Create(Must(Spec::Parse("{tables: {t: {append_only: true}}, views: {v: {sql: "
                                           "SELECT count(*) FROM t a JOIN t b USING (k)}}}"))));
  for (int id = 0; id < 100; ++id) Must(engine->Apply(Put(0, Cat(R"({"k":1,"id":)", id, "}"))));
  CHECK_EQ(Text(Must(engine->Read("v"))), R"(+1 {"count":10000})");
  CHECK_LT(engine->rows_processed(), 2000);
}

TEST_CASE("engine: updates that meet do not multiply along a chain of joins") {
  std::string sums = "0 AS s";
  for (int i = 0; i < 10; ++i) sums += Cat(", (SELECT sum(x + ", i, ") FROM a) AS s", i);
  const auto engine = EngineFor(Cat("  v: {sql: 'SELECT ", sums, "'}"));
  for (int x = 0; x < 3; ++x) Must(engine->Apply(Put(0, Cat(R"({"id":1,"x":)", x, "}"))));
  CHECK_HAS(Text(Must(engine->Read("v"))), R"("s8":10,"s9":11})");
  CHECK_LT(engine->rows_processed(), 3000);
}

TEST_CASE("engine: step 1 carries the initial content, and silent steps count") {
  const auto engine = EngineFor(
      R"(  n: {inputs: a, ops: {"@group": {compute: {n: {"@count": $}, sum: {"@sum": $.x}}}}})");
  CHECK_EQ(DeltasOf(engine->Step()), R"(n: upsert {"n":0,"sum":null};)");
  CHECK_EQ(DeltasOf(engine->Apply(Drop(0, 1))), "");
  CHECK_EQ(Must(engine->Apply(Put(0, R"({"id":1,"x":4})"))).step, 3);
  CHECK_EQ(Text(Must(engine->Read("n"))), R"(+1 {"n":1,"sum":4})");
}

TEST_CASE(
    "engine: an error has its kind, view, operator and key, until its document is corrected") {
  const auto engine = EngineFor(R"(
  joined: {inputs: [a, b], ops: [{"@join": {"@eq": [{"@add": [$.a.x, 1]}, $.b.id]}}]}
  summed: {inputs: a, ops: [{"@project": {k: $.id, x: $.x}}, {"@group": {compute: {s: {"@sum": $.x}}}}]}
  halved: {inputs: a, ops: [{"@project": {x: $.x}}, {"@select": {"@gt": [$.x, 0]}}]})");
  const StepResult result = Must(engine->Apply({Put(0, R"({"id":7,"x":"many"})"), Put(0, "{}")}));
  std::set<std::string> lines;
  for (const Error& error : result.errors) lines.insert(error.ToString());
  CHECK_EQ(
      lines,
      std::set<std::string>{
          R"(invalid document for table "a", document {}: the key ($.id) is missing or null)",
          R"(spec:4: join error in view "joined", @join, key [7]: @add: expected a number, got text "many")",
          R"(spec:5: aggregation error in view "summed", @group, key [7]: s: expected a number, got text "many")",
          R"(spec:6: operator error in view "halved", @select, key [7]: @gt: expected a number, got text "many")"});
  CHECK_EQ(engine->HeldErrors().size(), 3);
  CHECK_EQ(Must(engine->Apply(Put(0, R"({"id":7,"x":1})"))).resolved.size(), 3);
  CHECK_EQ(engine->held_error_count(), 0);
}

TEST_CASE("engine: a guard keeps its short circuit when filters move") {
  const auto engine = EngineFor(R"(
  v:
    inputs: [a, b]
    ops:
      - "@join": {"@eq": [$.a.id, $.b.id]}
      - "@select": {"@and": [$.b.checked, {"@gt": [{"@div": [1, $.a.x]}, 0]}]})");
  CHECK(Must(engine->Apply({Put(0, R"({"id":1,"x":0})"), Put(1, R"({"id":1,"checked":false})")}))
            .errors.empty());
  CHECK_HAS(Must(engine->Apply(Put(1, R"({"id":1,"checked":true})"))).errors.at(0).ToString(),
            "@select, key [1,1]: @div: division by zero");
}

TEST_CASE("engine: a move of the clock touches only the rows that it lets in or out") {
  const auto engine =
      EngineFor("  v: {sql: 'SELECT count(*) AS n FROM a WHERE id > extract(epoch FROM now())'}",
                {.clock = {ClockSource::kInput}});
  std::vector<Change> rows;
  for (int id = 1; id <= 1000; ++id) rows.push_back(Put(0, Cat(R"({"id":)", id, "}")));
  CHECK_EQ(DeltasOf(engine->Apply(rows)), R"(v: upsert {"n":1000};)");
  const int64_t before = engine->rows_processed();
  const Change tick{.op = Change::kClock, .doc = Value::Text("1970-01-01T00:00:02.5Z")};
  CHECK_EQ(DeltasOf(engine->Apply(tick)), R"(v: delete {"n":1000} upsert {"n":998};)");
  CHECK_LT(engine->rows_processed() - before, 20);
  CHECK_FALSE(engine->IsBehindClock());
}

TEST_CASE("engine: an as-of join touches only the rows whose partner changes") {
  const auto engine = EngineFor(R"(  v: {sql: 'SELECT a.id, r.id AS other FROM a, LATERAL
      (SELECT b.id FROM b WHERE b.id <= a.id ORDER BY b.id DESC LIMIT 1) r'})");
  std::vector<Change> rows(600);
  for (int id = 0; id < 600; ++id) rows[id] = Put(id % 2, Cat(R"({"id":)", id, "}"));
  REQUIRE(engine->Apply(rows).ok());
  const int64_t before = engine->rows_processed();
  CHECK_EQ(DeltasOf(engine->Apply(Drop(1, 101))),
           R"(v: delete {"id":102,"other":101} upsert {"id":102,"other":99};)");
  CHECK_LT(engine->rows_processed() - before, 50);
}

TEST_CASE("engine: @now is the clock when a document was first seen") {
  const auto engine =
      EngineFor(R"(  v: {inputs: a, key: id, ops: {"@project": {id: $.id, at: "@now"}}})",
                {.clock = {ClockSource::kInput}});
  const auto at = [](int64_t seconds) {
    return Change{.op = Change::kClock,
                  .doc = Value::Of(Timestamp{seconds * kMicrosPerSecond + 5})};
  };
  CHECK_EQ(DeltasOf(engine->Apply({Put(0, R"({"id":1})"), at(1)})),
           R"(v: upsert {"id":1,"at":"1970-01-01T00:00:01Z"};)");
  CHECK_EQ(DeltasOf(engine->Apply({Drop(0, 1), Put(0, R"({"id":1})"), at(2)})), "");
  CHECK_EQ(DeltasOf(engine->Apply({Put(0, R"({"id":1,"unread":1})"), at(3)})),
           R"(v: upsert {"id":1,"at":"1970-01-01T00:00:03Z"};)");
  CHECK_EQ(DeltasOf(engine->Apply({Drop(0, 1), at(4)})),
           R"(v: delete {"id":1,"at":"1970-01-01T00:00:03Z"};)");
  CHECK_EQ(engine->footprint().entries, 0);
}

TEST_CASE("engine: views are attached, filled and detached between steps") {
  const auto engine = EngineFor("  copy: {inputs: a}", {.workers = 2, .attachable = true});
  Must(engine->Apply(Put(0, R"({"id":1,"x":2})")));
  const size_t entries = engine->footprint().entries;
  CHECK(IsSpecError(AttachText(*engine, "views: {late: {inputs: nothing}}").status()));
  CHECK_EQ(DeltasOf(AttachText(
               *engine, R"(views: {late: {inputs: copy, key: x, ops: {"@project": {x: $.x}}}})")),
           R"(late: upsert {"x":2};)");
  CHECK_HAS(MessageOf(engine->Detach("copy")), R"(view "late" reads "copy")");
  CHECK(engine->Detach("late").ok());
  CHECK_EQ(engine->footprint().entries, entries);
  CHECK_EQ(DeltasOf(engine->Apply(Drop(0, 1))), R"(copy: delete {"id":1,"x":2};)");
}

TEST_CASE("engine: a weight that overflows fails the step, and all later ones") {
  const auto engine = EngineFor(R"(
  one: {inputs: a, ops: [{"@project": {xs: {"@range": [0, 70000]}}}, {"@unwind": $.xs}, {"@project": {}}]}
  many: {inputs: {p: one, q: one, r: one, s: one}, ops: [{"@join": true}]})");
  CHECK_HAS(MessageOf(engine->Apply(Put(0, R"({"id":1})")).status()), "more than 2^63 copies");
  CHECK_FALSE(engine->Step().ok());
}

TEST_CASE("engine: a large expansion passes whole below the limit, and not at all above it") {
  const std::string view = R"(
  v:
    inputs: a
    ops:
      - "@project": {p: {"@range": [0, 400]}, q: {"@range": [0, 400]}}
      - "@unwind": $.p
      - "@unwind": $.q
      - "@group": {compute: {n: {"@count": $}}})";
  CHECK_EQ(DeltasOf(EngineFor(view)->Apply(Put(0, R"({"id":1})"))), R"(v: upsert {"n":160000};)");
  const StepResult refused =
      Must(EngineFor(view, {.max_expansion = 150'000})->Apply(Put(0, R"({"id":1})")));
  CHECK_EQ(DeltasOf(refused), R"(v: upsert {"n":0};)");
  CHECK_HAS(refused.errors.at(0).message, "more than 150000 items; --max-expansion");
}

TEST_CASE("plans: joins find their keys, avoid products and share indexes") {
  const auto engine = EngineFor(R"(
  three:
    inputs: [a, b, c]
    ops:
      - "@join": {"@and": [{"@eq": [$.b.c, $.c.id]}, {"@eq": [$.c.id, $.a.c]}]}
      - "@select": {"@eq": [$.b.kind, x]}
      - "@project": {n: $.a.info.n}
  listed:
    inputs: [a, c]
    ops: [{"@join": {"@and": [{"@eq": [$.a.c, $.c.id]}]}}, {"@project": {}}])",
                                {.complete_changes = true});
  CHECK(engine->warnings().empty());
  const std::string plan = engine->Explain();
  CHECK_HAS(plan, "keeps {id, c, info{n}}");
  CHECK_HAS(plan, R"(keeps {id, c, kind} where {"@eq":["$.kind","x"]})");
  CHECK_HAS(plan, "#6 join <- #4, #5\n       adds c\n");
  CHECK_HAS(plan, "listed\n  #13 join <- #4, #5\n");
}

TEST_CASE("plans: @in and @selector are probes, and a join with no key says so") {
  for (const char* test :
       {R"({"@in": [$.a.id, $.b.members]})", R"({"@selector": [$.b.selector, $.a.labels]})"}) {
    CHECK(EngineFor(Cat(R"(  v: {inputs: [a, b], ops: [{"@join": )", test, "}]}"))
              ->warnings()
              .empty());
    CHECK(
        EngineFor(Cat(R"(  v: {inputs: [a, b], ops: [{"@join": true}, {"@select": )", test, "}]}"))
            ->warnings()
            .empty());
  }
  const auto scan =
      EngineFor(R"(  v: {inputs: [a, b], ops: [{"@join": {"@lt": [$.a.x, $.b.x]}}]})");
  CHECK_HAS(scan->warnings().at(0), R"(view "v" joins "b" with no key)");
  CHECK_HAS(scan->Explain(), "no key: each change scans");
}

TEST_CASE("plans: a gather that is only counted and summed keeps no members") {
  const auto engine = EngineFor(R"(
  v:
    inputs: a
    key: k
    ops: [{"@gather": [$.k, $.x]}, {"@project": {k: $.k, n: {"@len": $.x}, sum: {"@sum": $.x}}}])");
  for (int id = 0; id < 100; ++id)
    Must(engine->Apply(Put(0, Cat(R"({"id":)", id, R"(,"k":1,"x":)", id, "}"))));
  CHECK_EQ(Text(Must(engine->Read("v"))), R"(+1 {"k":1,"n":100,"sum":4950})");
  CHECK_EQ(engine->footprint().entries, 100 + 1 + 1);  // The table, the group and the view.
}

TEST_CASE("plans: the rows that one change causes do not grow with the tables") {
  const auto rows_for = [](int size) {
    const auto engine = EngineFor(R"(
  equal: {inputs: [a, b, c], ops: [{"@join": {"@and": [{"@eq": [$.a.id, $.c.id]}, {"@eq": [$.b.id, $.c.id]}]}}]}
  listed: {inputs: [a, b], ops: [{"@join": {"@in": [$.a.id, $.b.list]}}]}
  most: {inputs: a, ops: [{"@group": {compute: {most: {"@max": $.id}}}}]})");
    std::vector<Change> load;
    load.reserve(size_t{3} * size);
    for (int i = 0; i < 3 * size; ++i)
      load.push_back(Put(i % 3, Cat(R"({"id":)", i / 3, R"(,"list":[)", i / 3, "]}")));
    Must(engine->Apply(load));
    const int64_t before = engine->rows_processed();
    Must(engine->Apply(Drop(0, size - 1)));
    return engine->rows_processed() - before;
  };
  CHECK_GT(rows_for(20), 0);
  CHECK_EQ(rows_for(500), rows_for(20));
}

}  // namespace
}  // namespace freshet::test
