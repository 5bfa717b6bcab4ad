// The installed headers. A program that was written against a release looks like this, so a case
// here may be added, and never changed.

#include <freshet/parts.h>

#include "pipeline/engine.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

using Texts = std::vector<std::string>;
using Changes = std::vector<v1::Change>;
using PublicDeltas = std::vector<v1::Delta>;

constexpr const char* kShares = R"(
tables: {t: {key: id}}
views:
  shares: {key: id, sql: "SELECT id, 6 / n AS share FROM t"}
  sizes: {sql: SELECT n FROM t}
)";

v1::Change Put(const std::string& doc) { return {.table = "t", .doc = doc}; }

TEST_CASE("library: changes in, ordered deltas out") {
  v1::Engine engine = Must(v1::Engine::FromText(kShares, {.workers = 2}));
  v1::Step step = Must(engine.Apply(Changes{Put(R"({"id":2,"n":3})"), Put(R"({"id":1,"n":3})")}));
  CHECK_EQ(step.number, 1);
  CHECK(step.deltas == PublicDeltas{{v1::Delta::kUpsert, "shares", "[1]", R"({"id":1,"share":2})"},
                                    {v1::Delta::kUpsert, "shares", "[2]", R"({"id":2,"share":2})"},
                                    {v1::Delta::kInsert, "sizes", "", R"({"n":3})", 2}});
  CHECK(Must(engine.Read("sizes")) == Texts{R"({"n":3})", R"({"n":3})"});

  step = Must(engine.Apply({v1::Change::kDelete, "t", R"({"id":1})"}));
  CHECK(step.deltas == PublicDeltas{{v1::Delta::kDelete, "shares", "[1]", R"({"id":1,"share":2})"},
                                    {v1::Delta::kDelete, "sizes", "", R"({"n":3})"}});
  CHECK_EQ(Must(engine.Apply({v1::Change::kTruncate, "t"})).deltas.size(), 2);
  CHECK(Must(engine.Read("shares")).empty());
  CHECK_HAS(engine.Explain(), "shares");
  CHECK_HAS(MessageOf(engine.Read("share").status()), "share");
}

TEST_CASE("library: a bad change is left out, and a failing document is held") {
  v1::Engine engine = Must(v1::Engine::FromText(kShares, {.views = {"shares"}}));
  const v1::Step step = Must(engine.Apply(Changes{Put("{"),
                                                  {.table = "tt", .doc = "{}"},
                                                  Put("{}"),
                                                  Put(R"({"id":1,"n":0})"),
                                                  Put(R"({"id":2,"n":1})")}));
  CHECK_EQ(step.deltas.size(), 1);
  CHECK_HAS(MessageOf(engine.Read("sizes").status()), "not among the options");
  REQUIRE_EQ(step.errors.size(), 4);
  CHECK_HAS(step.errors[0], R"("record":"{")");
  CHECK_HAS(step.errors[1], "unknown table");
  CHECK_HAS(step.errors[2], "key");
  CHECK_HAS(step.errors[3], "division by zero");
  CHECK(Must(engine.Apply(Put(R"({"id":1,"n":2})"))).resolved == Texts{step.errors[3]});
}

TEST_CASE("library: bad specs and options are refused, and doubtful ones warned of") {
  CHECK_HAS(MessageOf(v1::Engine::FromText("tabels: {}", {}, "mine.yaml").status()), "mine.yaml:1");
  CHECK_HAS(MessageOf(v1::Engine::FromFile("none.yaml").status()), "none.yaml");
  CHECK_HAS(MessageOf(v1::Engine::FromText(kShares, {.workers = -1}).status()), "workers");
  v1::Engine engine =
      Must(v1::Engine::FromText("tables: {t: {key: id}}\nviews: {v: {inputs: t, key: n}}"));
  const Changes twins = {Put(R"({"id":1,"n":3})"), Put(R"({"id":2,"n":3})")};
  CHECK_HAS(Must(engine.Apply(twins)).warnings.at(0), "several documents with the key [3]");
}

TEST_CASE("library: the clock is an input") {
  v1::Engine engine = Must(v1::Engine::FromText(
      "CREATE TABLE t (at timestamp); CREATE VIEW v AS SELECT 1 AS due FROM t WHERE at <= now()",
      {.clock = "input"}, "due.sql"));
  CHECK(Must(engine.Apply(Put(R"({"at":"2026-01-01"})"))).deltas.empty());
  CHECK_EQ(Must(engine.Apply({v1::Change::kClock, "", "2026-01-01T00:00:00Z"})).deltas.size(), 1);
}

TEST_CASE("library: a transformer of the program's own") {
  const auto twice = [](std::string_view doc) -> absl::StatusOr<Texts> {
    return Texts(2, std::string(Has(doc, "bad") ? "{" : doc));
  };
  REQUIRE(v1::RegisterTransformer("twice", twice).ok());
  CHECK(absl::IsAlreadyExists(v1::RegisterTransformer("twice", twice)));
  v1::Engine engine = Must(
      v1::Engine::FromText("tables: {t: }\nviews: {v: {inputs: t, ops: [{'@transform': twice}]}}"));
  const v1::Step step = Must(engine.Apply(Changes{Put(R"({"a":1})"), Put(R"({"bad":1})")}));
  CHECK(step.deltas == PublicDeltas{{v1::Delta::kInsert, "v", "", R"({"a":1})", 2}});
  CHECK_EQ(step.errors.size(), 1);
}

TEST_CASE("library: a transformer that throws fails only its document") {
  CHECK_FALSE(v1::RegisterTransformer("none", nullptr).ok());
  const auto picky = [](std::string_view doc) -> absl::StatusOr<Texts> {
    if (Has(doc, "bad")) throw std::runtime_error("not that one");
    return Texts{std::string(doc)};
  };
  REQUIRE(v1::RegisterTransformer("picky", picky).ok());
  v1::Engine engine = Must(
      v1::Engine::FromText("tables: {t: }\nviews: {v: {inputs: t, ops: [{'@transform': picky}]}}"));
  CHECK_EQ(Must(engine.Apply({Put(R"({"bad":1})"), Put("{}")})).deltas.size(), 1);
  CHECK_EQ(Must(engine.Apply({})).number, 2);
  CHECK_HAS(engine.Errors().at(0), "it threw: not that one");
}

TEST_CASE("library: declared columns keep all their digits") {
  v1::Engine engine = Must(v1::Engine::FromText(
      "tables: {t: {columns: {x: decimal, y: 'decimal(20,2)'}}}\nviews: {v: {inputs: t}}"));
  const std::string doc = R"({"x":1.50,"y":123456789012345678.91})";
  CHECK_EQ(Must(engine.Apply(Put(doc))).deltas.at(0).doc, doc);
}

TEST_CASE("library: limits are options") {
  const std::string spec = R"(CREATE TABLE t (n int); CREATE VIEW v AS WITH RECURSIVE r(n) AS
      (SELECT n FROM t UNION SELECT n - 1 FROM r WHERE n > 0) SELECT n FROM r)";
  v1::Engine engine = Must(v1::Engine::FromText(spec, {.max_rounds = 5}, "a.sql"));
  CHECK_HAS(Must(engine.Apply(Put(R"({"n":9})"))).errors.at(0), "after 5 rounds");
  CHECK_FALSE(v1::Engine::FromText(spec, {.max_rounds = 0}, "a.sql").ok());
}

TEST_CASE("library: the default limits are the engine's") {
  const v1::Options options;
  const EngineOptions inner;
  CHECK_EQ(options.max_expansion, inner.max_expansion);
  CHECK_EQ(options.max_rounds, inner.recursion.rounds);
  CHECK_EQ(options.max_recursive_rows, inner.recursion.rows);
}

TEST_CASE("library: the parts on their own") {
  const std::string one = R"({"id":1,"n":1})";
  const std::string two = R"({"id":1,"n":2})";
  v1::Table table = Must(v1::Table::Create({"id"}));
  v1::Reconciler reconciler = Must(v1::Reconciler::Create({"$.id"}));
  CHECK_EQ(Must(reconciler.Apply(Must(table.Apply(Changes{Put(one)})))).size(), 1);
  CHECK_HAS(MessageOf(table.Apply(Changes{Put(two), Put("{}")}).status()), "at index 1");

  const v1::ZSet update = Must(table.Apply(Changes{Put(two)}));
  CHECK(update == v1::ZSet{{one, -1}, {two, 1}});
  CHECK(Must(reconciler.Apply(update)) == PublicDeltas{{v1::Delta::kUpsert, "", "[1]", two}});
  CHECK(Must(v1::ToDeltas(update)) ==
        PublicDeltas{{v1::Delta::kDelete, "", "", one}, {v1::Delta::kInsert, "", "", two}});
  CHECK_HAS(MessageOf(v1::ToDeltas({{one, INT64_MIN}}).status()), "weight");
  CHECK_FALSE(v1::Reconciler::Create({}).ok());
}

}  // namespace
}  // namespace freshet::test
