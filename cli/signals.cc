#include "cli/signals.h"

#include <csignal>

namespace freshet::cli {
namespace {

std::atomic<bool> stop_requested = false;

}  // namespace

void HandleSignals() {
  stop_requested = false;
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { stop_requested = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

void StopHandlingSignals() {
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
}

bool WasInterrupted() { return stop_requested; }

const std::atomic<bool>& InterruptFlag() { return stop_requested; }

}  // namespace freshet::cli
