// An embedder's transformer in a view. Plugins of other types are tested through the program.

#include <set>

#include "pipeline/plugins/in_process.h"
#include "pipeline/reference/verifier.h"
#include "tests/support/generator.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

// The transformer `fickle` answers at random, and notes what it is asked.
struct Fickle {
  Generator random{0};
  std::multiset<std::string> asked;

  static Fickle& Shared() {
    static Fickle state;
    static const absl::Status kRegistered =
        RegisterTransformer({"fickle", [](const Settings& /*none*/) {
                               return [](const Value& doc, std::vector<Value>& outputs) {
                                 return state.Answer(doc, outputs);
                               };
                             }});
    REQUIRE(kRegistered.ok());
    return state;
  }

  absl::Status Answer(const Value& doc, std::vector<Value>& outputs) {
    asked.insert(ToJson(doc));
    for (int count = random.Below(3); count > 0; --count)
      outputs.push_back(Json(
          random.OneIn(10) ? "7"
                           : Cat(R"({"k":)", random.Below(3), R"(,"n":)", random.Below(100), "}")));
    if (random.OneIn(6))
      return random.OneIn(2) ? absl::UnavailableError("later") : Invalid("never");
    return absl::OkStatus();
  }
};

std::unique_ptr<Engine> FickleEngine(const std::string& views, EngineOptions options = {}) {
  options.journal = std::make_shared<AnswerJournal>();
  return Must(Engine::Create(Must(Spec::Parse(Cat(R"(
plugins: {fickle: {type: inproc, retry_policy: {attempts: 0}}}
tables: {t: {key: id}, bag: {}}
views: )",
                                                  views))),
                             std::move(options)));
}

TEST_CASE("plugins: a distinct document is asked about once, for as long as a copy of it lives") {
  Fickle& fickle = Fickle::Shared() = {};
  const auto engine = FickleEngine(R"({v: {inputs: bag, ops: [{"@transform": fickle}]}})");
  const Change add{.table = 1, .doc = Json(R"({"n":1})")};
  const Change remove{.op = Change::kDelete, .table = 1, .doc = add.doc};
  for (const std::vector<Change>& step :
       {std::vector{add, add}, {remove}, {remove, add}, {add}, {remove, remove}, {add, remove}})
    Must(engine->Apply(step));
  CHECK_EQ(fickle.asked.size(), 1);
  Must(engine->Apply(add));
  CHECK_EQ(fickle.asked.size(), 2);
  CHECK(absl::IsAlreadyExists(RegisterTransformer({"fickle"})));
}

TEST_CASE("plugins: one that cannot be opened counts errors, and is not healthy until it opens") {
  struct Idle final : Transformer {
    PluginMetadata metadata() const override { return {}; }
    absl::Status Health() override { return absl::OkStatus(); }
    void Transform(const Attempt& /*attempt*/) override {}
  };
  bool opens = false;
  const auto open = [&](const Notify&) -> absl::StatusOr<std::unique_ptr<PluginInstance>> {
    if (!opens) return Invalid("locked");
    return std::make_unique<Idle>();
  };
  std::string told;
  Plugin plugin("p", {.open = open}, {}, [&](const std::string& notice) { told += notice + ";"; });
  const std::vector<Request> requests(2);
  CHECK_EQ(plugin.Ask("v", requests).at(0).problem, R"(plugin "p": locked)");
  opens = true;
  plugin.Ask("v", requests);
  CHECK_EQ(told, R"(plugin "p": not healthy: locked;plugin "p": healthy again;)");
  CHECK_EQ(plugin.counts().in.load(), 4);
  CHECK_EQ(plugin.counts().errors.load(), 2);
  CHECK_EQ(plugin.recoveries(), 1);
}

TEST_CASE("property: a plugin that answers at random leaves nothing behind") {
  const std::string views = R"yaml(
  kept: {inputs: t, key: k, ops: [{"@transform": fickle}, {"@select": {"@gt": [$.n, 20]}}]}
  twice: {inputs: bag, ops: [{"@transform": fickle}, {"@transform": fickle}]}
  joined: {sql: "SELECT f.k, sum(f.n) FROM t JOIN bag ON t.n = bag.n, fickle(bag) f WHERE t.id > 0 GROUP BY 1"}
  nested: {sql: "SELECT id FROM t WHERE EXISTS (SELECT FROM fickle(t.n) f WHERE f.k = 1)"})yaml";
  for (int seed = 0; seed < Seeds(150); ++seed) {
    CAPTURE(seed);
    Generator random(seed);
    Fickle::Shared() = {Generator(seed)};
    const auto engine = FickleEngine(views, {.workers = 1 + static_cast<size_t>(seed) % 3,
                                             .changes_per_pass = 2,
                                             .rows_to_share = 0,
                                             .rewrites = seed % 4 != 0});
    Plugin& plugin = *engine->plugins().all()[0];
    Verifier verifier(*engine);
    const auto step = [&](std::vector<Change> changes) {
      for (Change& change : changes) {
        REQUIRE(engine->tables()[change.table].Admit(change).ok());
        verifier.Observe(change);
      }
      engine->Stage(changes);
      REQUIRE_EQ(MessageOf(verifier.Check(Must(engine->Step()))), "");
    };
    for (int steps = 0; steps < 12; ++steps) {
      if (random.OneIn(3)) plugin.SetActive(!plugin.is_active());
      std::vector<Change> changes(random.Below(6));
      for (Change& change : changes) {
        change = {.op = random.OneIn(3) ? Change::kDelete : Change::kUpsert,
                  .table = static_cast<uint32_t>(random.Below(2)),
                  .doc = Json(Cat(R"({"id":)", random.Below(3), R"(,"n":)", random.Below(2), "}"))};
      }
      step(changes);
      REQUIRE_FALSE(engine->HasRetries());
    }
    step({{.op = Change::kTruncate, .table = 0}, {.op = Change::kTruncate, .table = 1}});
    REQUIRE_EQ(engine->footprint().entries, 0);
    REQUIRE_EQ(engine->held_error_count(), 0);
  }
}

}  // namespace
}  // namespace freshet::test
