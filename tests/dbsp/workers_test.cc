#include "dbsp/workers.h"

#include <future>
#include <stdexcept>

#include "tests/support/support.h"

namespace freshet::test {
namespace {

using dbsp::Workers;

TEST_CASE("workers: a round runs each part once, and passes on what one throws") {
  for (const size_t count : {1, 2, 5}) {
    Workers workers(count);
    std::vector<int> runs(9);
    for (int round = 0; round < 200; ++round)
      workers.ForEach(9, [&](size_t part) { ++runs[part]; });
    CHECK_EQ(runs, std::vector<int>(9, 200));
    const auto fail_last = [](size_t part) {
      if (part == 8) throw std::overflow_error("too many");
    };
    CHECK_THROWS_AS(workers.ForEach(9, fail_last), std::overflow_error);
  }
}

TEST_CASE("workers: a part that is held up keeps no other part or task from running") {
  Workers workers(2);
  std::promise<void> task_ran;
  Workers::Task task{[&](size_t /*worker*/) { task_ran.set_value(); }};
  std::atomic<int> other_parts = 0;
  int seen_by_slow_part = 0;
  workers.Start(task);
  workers.ForEach(6, [&](size_t part) {
    if (part != 0) return void(++other_parts);
    task_ran.get_future().wait();
    while (other_parts < 5) std::this_thread::yield();
    seen_by_slow_part = other_parts;
  });
  workers.Finish(task);
  CHECK_EQ(seen_by_slow_part, 5);
}

TEST_CASE("workers: a cancelled task does not begin, and a failed one throws when it is finished") {
  Workers workers(1);
  bool ran = false;
  Workers::Task cancelled{[&](size_t /*worker*/) { ran = true; }};
  Workers::Task failing{[](size_t /*worker*/) { throw std::overflow_error("too many"); }};
  workers.Start(cancelled);
  workers.Start(failing);
  workers.Cancel(cancelled);
  CHECK_THROWS_AS(workers.Finish(failing), std::overflow_error);
  CHECK_FALSE(ran);
}

}  // namespace
}  // namespace freshet::test
