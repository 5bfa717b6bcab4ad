// Random views over random streams, in every mode, against the reference evaluator.
//
// A case is one JSON object. A failing one is shrunk and printed, and can be saved as a line of
// tests/cases/replays.jsonl.

#include <fstream>
#include <set>

#include "dbsp/value/shape.h"
#include "pipeline/reference/verifier.h"
#include "tests/support/attach.h"
#include "tests/support/generator.h"
#include "tests/support/random_case.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

class Trial {
 public:
  // If `late`, the views are attached halfway.
  Trial(const Value& written, EngineOptions options, bool late)
      : views_(Cat(R"("views":)", ToJson(*written.Find("views")))),
        steps_(*written.Find("steps")),
        options_(std::move(options)),
        late_(late) {
    options_.clock.kind = ClockSource::kInput;
  }

  absl::Status Run() {
    RETURN_IF_ERROR(Start(!late_));
    for (size_t i = 0; i <= steps_.items().size(); ++i) {
      if (late_ && i == steps_.items().size() / 2) RETURN_IF_ERROR(Attach());
      if (i < steps_.items().size()) RETURN_IF_ERROR(Step(steps_[i].items()));
    }
    return DeleteAll();
  }

  const std::string& output() const { return output_; }

 private:
  // Deleting each document that was ever sent, and letting the rest expire, leaves no more state
  // than there was at the start.
  absl::Status DeleteAll() {
    const Value much_later = Json(R"(["clock",0,"2030-01-01"])");
    std::vector<Value> deletes = {much_later};
    for (const Value& step : steps_.items()) {
      for (const Value& change : step.items()) {
        if (change[0].as_text() != "clock" && change[1].as_int() != kLog &&
            change[1].as_int() != kAgingLog)
          deletes.emplace_back(change).Edit()[0] = Value::Text("delete");
      }
    }
    RETURN_IF_ERROR(Step(deletes));
    std::set<Value, ValueLess> logged;
    if (options_.attachable) {
      for (const dbsp::Row& row : Must(engine_->Read("log"))) logged.insert(row.doc);
    }
    if (Has(views_, " log") || Has(views_, "\"log")) return absl::OkStatus();
    const std::string left = engine_->Explain(PlanFormat::kText, true);
    const auto state = [&] {
      return std::pair(engine_->footprint().entries, engine_->held_error_count());
    };
    auto after_deleting = state();
    after_deleting.first -= logged.size();
    RETURN_IF_ERROR(Start(true));
    RETURN_IF_ERROR(engine_->Apply(ChangeOf(much_later)).status());
    // An aggregate of nothing is a row, and what is drawn for it depends on history.
    const bool drawn = state().first > 0 && (Has(views_, "@now") || Has(views_, "@rnd"));
    return drawn || after_deleting == state() ? absl::OkStatus()
                                              : Invalid("state is left over:\n", left);
  }
  absl::Status Start(bool with_views) {
    ASSIGN_OR_RETURN(
        Spec spec, Spec::Parse(Cat(R"({"tables":)", kTables, with_views ? "," + views_ : "", "}")));
    ASSIGN_OR_RETURN(engine_, Engine::Create(std::move(spec), options_));
    verifier_ = std::make_unique<Verifier>(*engine_);
    return absl::OkStatus();
  }

  // Twins come first, so that the views find indexes that are already full.
  absl::Status Attach() {
    std::string twins = views_;
    for (size_t at = twins.find("\"v"); at != twins.npos; at = twins.find("\"v", at + 1)) {
      if (twins[at + 2] >= '0' && twins[at + 2] <= '9') twins[at + 1] = 'w';
    }
    RETURN_IF_ERROR(Check(AttachText(*engine_, Cat("{", twins, "}"))));
    const std::vector<std::string> twin_names = engine_->spec().ViewNames();
    RETURN_IF_ERROR(Check(AttachText(*engine_, Cat("{", views_, "}"))));
    for (size_t i = twin_names.size(); i-- > 0;) RETURN_IF_ERROR(engine_->Detach(twin_names[i]));
    return absl::OkStatus();
  }

  absl::Status Step(std::span<const Value> written) {
    std::vector<Change> changes;
    for (const Value& each : written) {
      Change& change = changes.emplace_back(ChangeOf(each));
      if (change.op == Change::kClock) continue;
      RETURN_IF_ERROR(engine_->tables()[change.table].Admit(change));
      verifier_->Observe(change);
      engine_->TurnAwayIfLate(change);
    }
    changes.push_back({.op = Change::kClock, .doc = Value::Of(Tick())});
    engine_->Stage(changes);
    return Check(engine_->Step());
  }

  absl::Status Check(const absl::StatusOr<StepResult>& result) {
    RETURN_IF_ERROR(result.status());
    for (const ViewChange& view : result->views)
      output_ += Cat(result->step, view.view, Text(view.deltas));
    return verifier_->Check(*result);
  }

  Timestamp Tick() { return {++seconds_ * kMicrosPerSecond}; }

  std::string views_;
  Value steps_;
  EngineOptions options_;
  bool late_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Verifier> verifier_;
  int64_t seconds_ = 0;
  std::string output_;
};

absl::Status CheckEveryMode(const Value& written) {
  const std::string last_view(written.Find("views")->shape().names().back().as_text());
  const std::vector<std::pair<std::string, EngineOptions>> modes = {
      {"tuned", {}},
      {"as written", {.rewrites = false}},
      {"no caches", {.complete_changes = true, .readable = false}},
      {"three threads, small passes",
       {.workers = 3, .changes_per_pass = 2, .rows_to_share = 0, .readable = false}},
      {"last view only", {.views = {last_view}, .workers = 3, .complete_changes = true}},
      {"attached late",
       {.workers = 2, .changes_per_pass = 1, .rows_to_share = 8, .attachable = true}},
      {"small expansions", {.max_expansion = 2}},
  };
  std::string first_output;
  for (const auto& [name, options] : modes) {
    Trial trial(written, options, options.attachable);
    if (const absl::Status status = trial.Run(); !status.ok())
      return Invalid(name, ": ", MessageOf(status));
    if (&name == &modes[0].first) first_output = trial.output();
    const bool comparable =
        options.views.empty() && !options.attachable && options.max_expansion > 2;
    if (comparable && trial.output() != first_output)
      return Invalid(name, ": the deltas differ from the tuned mode's");
  }
  return absl::OkStatus();
}

// Each way to drop one step, change, operator or view.
std::vector<Value> Smaller(const Value& value, int depth) {
  std::vector<Value> candidates;
  for (size_t i = 0; depth > 0 && value.has_items() && i < value.items().size(); ++i) {
    std::vector<Value> rest(value.items().begin(), value.items().end());
    rest.erase(rest.begin() + static_cast<int64_t>(i));
    if (value.is_list()) candidates.push_back(Value::List(rest));
    for (const Value& part : Smaller(value[i], depth - 1))
      candidates.emplace_back(value).Edit()[i] = part;
  }
  return candidates;
}

Value Shrink(Value failing) {
  for (bool progress = true; std::exchange(progress, false);) {
    for (const auto& [slot, depth] : {std::pair(1, 2), std::pair(0, 3)}) {
      std::vector<Value> parts = Smaller(failing[slot], depth);
      if (const size_t views = failing[0].items().size(); slot == 0 && views > 1) {
        std::vector<Value> kept(failing[0].items().begin(), failing[0].items().end() - 1);
        parts.insert(parts.begin(), MakeObject(failing[0].shape().names().first(views - 1), kept));
      }
      for (const Value& part : parts) {
        Value candidate = failing;
        candidate.Edit()[slot] = part;
        const absl::Status status = CheckEveryMode(candidate);
        if (status.ok() || Has(MessageOf(status), ": spec:")) continue;
        failing = candidate;
        progress = true;
        break;
      }
    }
  }
  return failing;
}

TEST_CASE("property: random views equal the reference after every step") {
  for (int seed = 0; seed < Seeds(1500); ++seed) {
    const Value written = RandomCase(seed);
    if (CheckEveryMode(written).ok()) continue;
    const Value small = Shrink(written);
    FAIL("seed ", seed, ", ", MessageOf(CheckEveryMode(small)), "\n", ToJson(small));
  }
}

// Random views seldom have a key that follows from the tables', or read only what never shrinks.
TEST_CASE("property: views that keep less state equal the reference too") {
  const Value views = Json(R"json({
    "v4": {"sql": "SELECT id, k, v FROM a WHERE v <> 1", "key": "id"},
    "v5": {"sql": "SELECT x.id, y.v FROM a x JOIN a y ON x.k = y.id", "key": "id"},
    "v6": {"sql": "SELECT y.id, x.v FROM a x JOIN a y ON x.id = y.k", "key": "id"},
    "v7": {"sql": "SELECT y.id, x.v FROM a x LEFT JOIN a y ON x.id = y.k", "key": "id"},
    "v8": {"sql": "SELECT x.id, y.id AS other FROM a x LEFT JOIN a y ON x.k = y.k", "key": ["id", "other"]},
    "v9": {"sql": "SELECT id, v FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.k = a.k)", "key": "id"},
    "v10": {"sql": "SELECT id, v FROM b", "key": "id"},
    "v11": {"inputs": "v4", "ops": {"@group": {"by": {"k": "$.k"}, "compute": {"n": {"@count": "$"}}}}},
    "v12": {"sql": "SELECT x.k, min(y.v), max(y.id), count(DISTINCT y.v) FROM log x JOIN log y ON x.k = y.id GROUP BY 1"},
    "v13": {"sql": "SELECT id, v FROM log ORDER BY v DESC LIMIT 3 OFFSET 1"},
    "v14": {"sql": "SELECT id, r FROM (SELECT id, rank() OVER (PARTITION BY k ORDER BY v) AS r FROM log) t WHERE r <= 2"},
    "v15": {"sql": "SELECT id, r FROM (SELECT id, dense_rank() OVER (ORDER BY k) AS r FROM log) t WHERE r <= 2"}
  })json");
  for (int seed = 0; seed < Seeds(100); ++seed) {
    Value written = RandomCase(seed);
    written.Edit()[0] = views;
    REQUIRE_EQ(Cat(seed, MessageOf(CheckEveryMode(written))), Cat(seed));
  }
}

// Their times are numbers, texts and lists at once, which no as-of join can put in one order.
TEST_CASE("property: as-of joins and filters on the clock are right on untidy values") {
  const Value views = Json(R"json({
    "v4": {"sql": "SELECT x.id, r.v FROM a x LEFT JOIN LATERAL (SELECT y.v FROM bag y WHERE y.k = x.k AND y.v <= x.v ORDER BY y.v DESC LIMIT 1) r ON true"},
    "v5": {"sql": "SELECT x.id, r.* FROM bag x, LATERAL (SELECT y.id AS other, 6 / y.v AS v FROM b y WHERE x.k < y.k ORDER BY y.k, y.v LIMIT 1) r"},
    "v6": {"sql": "SELECT DISTINCT ON (x.k) x.k, y.id FROM b x JOIN b y ON x.id > y.id AND y.v > 0 ORDER BY x.k, y.id DESC"},
    "v7": {"sql": "SELECT x.id, r.k FROM a x, LATERAL (SELECT y.k FROM a y WHERE y.id >= x.id ORDER BY y.id FETCH FIRST 1 ROW WITH TIES) r"},
    "v8": {"sql": "SELECT x.id, r.v FROM a x, LATERAL (SELECT y.v / (x.id - y.id) AS v FROM b y WHERE y.id <= x.id ORDER BY y.id DESC LIMIT 1) r"},
    "v9": {"sql": "SELECT id, k FROM a WHERE v * 2 > extract(epoch FROM now())", "key": "id"},
    "v10": {"sql": "SELECT x.id, y.v FROM bag x JOIN b y ON x.k = y.k WHERE x.id * 3 <= extract(epoch FROM now()) OR y.v = extract(epoch FROM now())"},
    "v11": {"sql": "SELECT window_start, count(*) FROM bag, hop(v, 2, 5) GROUP BY 1"}
  })json");
  for (int seed = 0; seed < Seeds(60); ++seed) {
    Value written = RandomCase(seed);
    written.Edit()[0] = views;
    REQUIRE_EQ(Cat(seed, MessageOf(CheckEveryMode(written))), Cat(seed));
  }
}

TEST_CASE("property: saved cases stay right") {
  std::ifstream file(FRESHET_SOURCE_DIR "/tests/cases/replays.jsonl");
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    INFO("line ", count + 1);
    CHECK_EQ(MessageOf(CheckEveryMode(Json(line))), "");
  }
  CHECK_GT(count, 0);
}

TEST_CASE("the verifier notices a view that is wrong") {
  const auto engine = Must(Engine::Create(
      Must(Spec::Parse("{tables: {t: {key: id}}, views: {v: {inputs: t, key: id}}}"))));
  Verifier verifier(*engine);
  Change seen{.doc = Json(R"({"id":1,"n":1})")};
  REQUIRE(engine->tables()[0].Admit(seen).ok());
  verifier.Observe(seen);
  CHECK_HAS(MessageOf(verifier.Check(Must(engine->Apply({.doc = Json(R"({"id":1,"n":2})")})))),
            R"(after step 1, view "v" is wrong: its content lacks [{"id":1,"n":1}])");

  StepResult silenced = Must(engine->Apply({.doc = seen.doc}));
  silenced.views.clear();
  CHECK_HAS(MessageOf(verifier.Check(silenced)), "the sum of its deltas lacks");
}

}  // namespace
}  // namespace freshet::test
