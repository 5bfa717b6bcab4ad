// A thread that writes to an archive. The jobs that gather during one commit share the next.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "pipeline/durable/archive.h"

namespace freshet::durable {

class Committer {
 public:
  using Job = std::function<absl::Status()>;

  // No other thread may use the archive while a job is outstanding.
  explicit Committer(Archive& archive);

  int64_t Submit(Job job);  // Gives its number, counting from 1.
  // Waits until that many jobs are on disk, and says how many are. After a failure none follows.
  absl::StatusOr<int64_t> WaitFor(int64_t jobs);

 private:
  void Work(const std::stop_token& stop);

  Archive& archive_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Job> waiting_;
  int64_t submitted_ = 0;
  int64_t committed_ = 0;
  absl::Status health_;
  std::jthread thread_;
};

}  // namespace freshet::durable
