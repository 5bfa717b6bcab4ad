// All that a command says on stderr: errors, warnings, how it ended and, on a terminal, progress.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "cli/commands.h"
#include "pipeline/runtime/runner.h"

namespace freshet::cli {

class Console : public Monitor {
 public:
  Console();
  ~Console() override { EraseProgress(); }

  void Say(const std::string& message);
  void EraseProgress();

  void OnRejected(const Error& error) override;
  void OnWarning(const std::string& warning) override { Say("warning: " + warning); }
  void OnSnapshotEnd(const std::string& file) override;
  void OnStep(const StepResult& result) override;
  void OnProgress(const RunSummary& so_far) override;

 private:
  using Clock = std::chrono::steady_clock;

  // One mistake in a spec can fail a million documents, so each subject gets only so many lines.
  bool MaySpeakOf(const std::string& subject);

  bool on_terminal_;
  bool shares_terminal_;  // With stdout.
  bool progress_shown_ = false;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_;
  std::map<std::string, int> mentions_;
};

// For any thread to say. It stays one line, since it may quote a server or a plugin.
void Announce(const std::string& message);

// "1 step", "2 steps"
std::string Count(int64_t number, std::string_view noun);

// For a run that reached its end. Says what was left out, if anything was.
ExitStatus Conclude(const RunSummary& summary, int64_t failing_documents, Console& console);
// Prints a failure. absl::InvalidArgumentError means wrong usage or a wrong spec.
ExitStatus ExitStatusOf(const absl::StatusOr<ExitStatus>& outcome, Console& console);

}  // namespace freshet::cli
