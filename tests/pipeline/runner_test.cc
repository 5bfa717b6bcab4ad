// Steps and acknowledgements. Files, pipes and bad input are tested through the program.

#include "pipeline/runtime/runner.h"

#include "pipeline/stages/stage_graph.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

// One letter a record: c a change, f the last of a file, ( begin, ) commit, s the end of the
// snapshot; . is a pause.
class ScriptedSource final : public Source {
 public:
  ScriptedSource(std::string script, std::string& log) : script_(std::move(script)), log_(log) {}

  absl::StatusOr<State> Read(Batch& batch) override {
    if (at_ == 0) log_ += Cat("needs ", ToJson(Value::List(batch.needed[0]->shape().names())), ";");
    if (at_ == script_.size()) return State::kEnded;
    const char letter = script_[at_++];
    if (letter == '.') return State::kIdle;
    Record& record = batch.records.emplace_back(
        Record{.change = {.doc = Json(Cat(R"({"id":)", at_, "}"))}, .position = {0, at_}});
    if (letter == '(') record.kind = Record::kBegin;
    if (letter == ')') record.kind = Record::kCommit;
    if (letter == 's') record.kind = Record::kSnapshotEnd;
    return State::kFlowing;
  }
  bool can_read_again() const override { return script_.ends_with('f'); }
  void Acknowledge(const std::string& /*origin*/, uint64_t offset) override {
    log_ += Cat(" ack ", offset, ";");
  }

 private:
  std::string script_;
  size_t at_ = 0;
  std::string& log_;
};

struct LoggingSink final : Sink, Monitor {
  absl::Status Write(const StepResult& result) override {
    log += Cat(" step of ", result.views.empty() ? 0 : result.views[0].deltas.upserts.size(), ";");
    written = result.step;
    stop = stops;
    return absl::OkStatus();
  }
  int64_t acknowledged_step() const override { return written - lag; }
  void OnSnapshotEnd(const std::string& /*file*/) override { log += " caught up;"; }

  std::string log;
  int64_t written = 0;
  int64_t lag = 0;
  bool stops = false;  // After its first step.
  std::atomic<bool> stop = false;
};

RunSummary RunScript(const std::string& script, size_t workers, LoggingSink& sink,
                     const RunOptions& options) {
  const Spec spec = Must(Spec::Parse(R"(
    pipeline: {script: {module: script}}
    tables: {t: {key: id, inputs: script}}
    views: {v: {inputs: t, ops: {"@project": {id: $.id, n: $.n}}}})"));
  const auto make = [&](const StageSpec& /*stage*/, Carries /*wanted*/) {
    return Module{.gives = Carries::kChanges, .source = [&](const Targets& /*all*/) {
                    return std::make_unique<ScriptedSource>(script, sink.log);
                  }};
  };
  const StageGraph stages = Must(StageGraph::Check(spec, make, {}));
  const auto engine = Must(Engine::Create(spec, {.workers = workers}));
  Network network = Must(stages.Open(*engine));
  network.outlets.push_back(Outlet::To(sink));
  return Must(Run(*engine, network, sink, options));
}

std::string PlayOn(size_t workers, const std::string& script, int64_t batch, int64_t lag) {
  LoggingSink sink;
  sink.lag = lag;
  RunScript(script, workers, sink, {.batch = batch});
  return sink.log;
}

std::string Play(const std::string& script, int64_t batch, int64_t lag) {
  std::string log = PlayOn(1, script, batch, lag);
  CHECK_EQ(PlayOn(3, script, batch, lag), log);
  return log;
}

TEST_CASE("runner: a step ends at the batch size or a pause, and never within a transaction") {
  CHECK_EQ(Play("ccc(ccc)()cs.c", 2, 99),
           R"(needs ["id","n"]; step of 2; step of 4; caught up; step of 1; step of 1;)");
  CHECK_EQ(Play("c(c.c)", 9, 99), R"(needs ["id","n"]; step of 1; step of 2;)");
  CHECK_EQ(Play("", 9, 0), R"(needs ["id","n"]; step of 0;)");
}

TEST_CASE("runner: a run that is stopped uses what it has read ahead only if that would be lost") {
  for (const auto& [script, changes] : {std::pair("cccf", 1), std::pair("cccc", 4)}) {
    LoggingSink sink;
    sink.stops = true;
    CHECK_EQ(RunScript(script, 2, sink, {.batch = 1, .stop = &sink.stop}).changes, changes);
  }
}

TEST_CASE("runner: a source is acknowledged only as far as the sink has confirmed") {
  CHECK_EQ(Play("ccc", 1, 1),
           R"(needs ["id","n"]; step of 1; step of 1; ack 1; step of 1; ack 2;)");
  CHECK_EQ(Play("c.().", 9, 0), R"(needs ["id","n"]; step of 1; ack 1; ack 4;)");
  CHECK_EQ(Play("c(c.c)", 9, 0), R"(needs ["id","n"]; step of 1; ack 1; step of 2; ack 6;)");
}

}  // namespace
}  // namespace freshet::test
