#include "pipeline/durable/committer.h"

namespace freshet::durable {

Committer::Committer(Archive& archive)
    : archive_(archive), thread_([this](const std::stop_token& stop) { Work(stop); }) {}

int64_t Committer::Submit(Job job) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(job));
  changed_.notify_all();
  return ++submitted_;
}

absl::StatusOr<int64_t> Committer::WaitFor(int64_t jobs) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return committed_ >= jobs || !health_.ok(); });
  RETURN_IF_ERROR(health_);
  return committed_;
}

void Committer::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (health_.ok() && changed_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
    std::vector<Job> jobs = std::exchange(waiting_, {});
    lock.unlock();
    absl::Status outcome;
    for (Job& job : jobs) outcome.Update(std::exchange(job, nullptr)());
    if (outcome.ok()) outcome = archive_.Commit();
    lock.lock();
    health_ = outcome;
    if (outcome.ok()) committed_ += std::ssize(jobs);
    changed_.notify_all();
  }
}

}  // namespace freshet::durable
