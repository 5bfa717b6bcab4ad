// SIGINT and SIGTERM.
#pragma once

#include <atomic>

namespace freshet::cli {

// From now on, the first signal asks for a clean end, and a second one kills. A run calls this.
void HandleSignals();
void StopHandlingSignals();  // The first kills again.

bool WasInterrupted();                     // Since HandleSignals().
const std::atomic<bool>& InterruptFlag();  // The same, for a run to watch.

}  // namespace freshet::cli
