#include "cli/job.h"
#include "pipeline/reference/verifier.h"

namespace freshet::cli {
namespace {

// Hears of each change as a monitor, and of each step as a sink.
class Auditor final : public Console, public Sink {
 public:
  explicit Auditor(const Engine& engine) : verifier_(engine) {}

  void OnChange(const Change& change) override { verifier_.Observe(change); }
  absl::Status Write(const StepResult& result) override {
    checked_step_ = result.step;
    return verifier_.Check(result);
  }
  int64_t acknowledged_step() const override { return checked_step_; }

 private:
  Verifier verifier_;
  int64_t checked_step_ = 0;
};

}  // namespace

absl::StatusOr<ExitStatus> VerifyCommand(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(Spec spec, LoadWithInputs(arguments));
  ASSIGN_OR_RETURN(const std::vector<std::string> views, ViewsNamed(arguments, spec));
  // As `run` starts it, so that the same plan is checked.
  ASSIGN_OR_RETURN(
      Job job,
      Job::Start(std::move(spec), arguments,
                 {.views = views, .readable = false, .journal = std::make_shared<AnswerJournal>()},
                 console));
  Auditor auditor(job.engine());
  ASSIGN_OR_RETURN(const RunSummary summary, job.Run(auditor, &auditor, true));
  console.Say(Cat("verified ", Count(summary.steps, "step"), " of ",
                  Count(summary.changes, "change"),
                  ": each view equals its from-scratch evaluation"));
  return Conclude(summary, job.engine().held_error_count(), console);
}

}  // namespace freshet::cli
