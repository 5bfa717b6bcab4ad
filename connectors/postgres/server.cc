#include "connectors/postgres/server.h"

#include <algorithm>
#include <thread>

#include "expr/json/writer.h"

namespace freshet::postgres {

void Server::Tell(std::string_view notice) const {
  run.notify(Cat("stage ", Quote(stage), ": ", notice));
}

absl::Status Server::Signed(const absl::Status& status) const {
  if (status.ok()) return status;
  return {status.code(), Cat("stage ", Quote(stage), ": ", MessageOf(status))};
}

absl::Status Server::Persist(const std::function<absl::Status()>& attempt,
                             const GivesUp& gives_up) const {
  constexpr std::chrono::milliseconds kLongestPause{2000};
  absl::Status told;
  for (auto pause = kTick;; pause = std::min(2 * pause, kLongestPause)) {
    const Clock::time_point start = Clock::now();
    const absl::Status outcome = attempt();
    if (!absl::IsUnavailable(outcome) || gives_up()) return Signed(outcome);
    const bool lasted = Clock::now() - start > kLongestPause;
    if (lasted) pause = kTick;
    if (std::exchange(told, outcome) != outcome || lasted)
      Tell(Cat(MessageOf(outcome), "; connecting again"));
    for (const Clock::time_point end = Clock::now() + pause; Clock::now() < end;) {
      if (gives_up()) return Signed(outcome);
      std::this_thread::sleep_for(kTick);
    }
  }
}

absl::Status Server::PersistAtStart(const std::function<absl::Status()>& attempt) const {
  const Clock::time_point deadline = Clock::now() + ready_timeout;
  return Persist(attempt, [&] { return run.is_stopping() || Clock::now() > deadline; });
}

}  // namespace freshet::postgres
