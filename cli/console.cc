#include "cli/console.h"

#include <absl/strings/str_format.h>
#include <unistd.h>

#include <iostream>

#include "expr/json/writer.h"
#include "expr/terminal.h"

namespace freshet::cli {
namespace {

using namespace std::chrono_literals;

constexpr const char* kEraseLine = "\r\033[K";

// In one write, so that the lines of two threads do not mix.
void SayLine(const std::string& message, Lines lines, bool over_progress) {
  std::cerr << Cat(over_progress ? kEraseLine : "", "freshet: ", EscapeControls(message, lines),
                   "\n");
}

}  // namespace

std::string Count(int64_t number, std::string_view noun) {
  return Cat(number, " ", noun, number == 1 ? "" : "s");
}

Console::Console()
    : on_terminal_(isatty(STDERR_FILENO) != 0), shares_terminal_(isatty(STDOUT_FILENO) != 0) {}

void Console::EraseProgress() {
  if (std::exchange(progress_shown_, false)) std::cerr << kEraseLine;
}

void Console::Say(const std::string& message) {
  SayLine(message, Lines::kKeep, std::exchange(progress_shown_, false));
}

void Announce(const std::string& message) {
  SayLine(message, Lines::kEscape, isatty(STDERR_FILENO) != 0);
}

bool Console::MaySpeakOf(const std::string& subject) {
  constexpr int kMostMentions = 100;
  int& mentions = mentions_[subject];
  if (mentions > kMostMentions) return false;
  if (++mentions > kMostMentions) Say(Cat("no more is printed here of ", subject));
  return mentions <= kMostMentions;
}

void Console::OnRejected(const Error& error) {
  if (error.kind != ErrorKind::kLate ||
      MaySpeakOf(Cat("the late rows of ", Quote(error.stage), "; --view _errors prints them all")))
    Say(error.ToString());
}

void Console::OnSnapshotEnd(const std::string& file) {
  if (on_terminal_) Say(Cat(file, ": read to its end, and waiting for more"));
}

void Console::OnStep(const StepResult& result) {
  if (shares_terminal_) EraseProgress();
  for (const Error& error : result.errors) {
    if (MaySpeakOf(Cat("the errors of ", error.op, " at line ", error.line,
                       "; --view _errors prints them all"))) {
      Say(error.ToString());
    }
  }
  for (const auto& [view, key] : result.shared_keys) {
    if (!MaySpeakOf(Cat("the shared keys of view ", Quote(view)))) continue;
    OnWarning(SharedKeyWarning(view, key));
  }
}

void Console::OnProgress(const RunSummary& so_far) {
  if (!on_terminal_) return;
  const Clock::time_point now = Clock::now();
  if (now - started_ < 500ms || (progress_shown_ && now - drawn_ < 100ms)) return;
  const double rate =
      static_cast<double>(so_far.changes) / std::chrono::duration<double>(now - started_).count();
  std::cerr << absl::StrFormat(
      "%s%s in %s, %.0f changes/s%s", kEraseLine, Count(so_far.changes, "change"),
      Count(so_far.steps, "step"), rate,
      so_far.rejected_records == 0 ? "" : Cat(", ", so_far.rejected_records, " rejected"));
  progress_shown_ = true;
  drawn_ = now;
}

ExitStatus Conclude(const RunSummary& summary, int64_t failing_documents, Console& console) {
  if (summary.rejected_records == 0 && failing_documents == 0) return kDone;
  console.Say(Cat("done, with ", Count(summary.rejected_records, "record"), " rejected and ",
                  Count(failing_documents, "document"), " still in error"));
  return kDoneWithErrors;
}

ExitStatus ExitStatusOf(const absl::StatusOr<ExitStatus>& outcome, Console& console) {
  if (outcome.ok()) return *outcome;
  if (absl::IsCancelled(outcome.status())) return kDone;
  console.Say(
      Cat(IsSpecError(outcome.status()) ? "spec error: " : "", MessageOf(outcome.status())));
  return absl::IsInvalidArgument(outcome.status()) ? kWrongUsage : kFailed;
}

}  // namespace freshet::cli
