#include "connectors/kafka/watcher.h"

namespace freshet::kafka {

Watcher::Watcher(const Cluster& cluster, Client& client, std::vector<std::string> topics,
                 std::string group, const Doorbell& doorbell)
    : cluster_(cluster),
      client_(client),
      topics_(std::move(topics)),
      group_(std::move(group)),
      doorbell_(doorbell),
      thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

absl::StatusOr<std::optional<Survey>> Watcher::Take() {
  const std::lock_guard lock(mutex_);
  return news_.ok() ? std::exchange(news_, std::nullopt) : news_;
}

void Watcher::Nudge() {
  const std::lock_guard lock(mutex_);
  is_nudged_ = true;
  nudged_.notify_one();
}

void Watcher::Report(const PartitionId& partition, int64_t offset) {
  const std::lock_guard lock(mutex_);
  reported_[partition] = offset;
}

void Watcher::Watch(const std::stop_token& stop) {
  constexpr std::chrono::seconds kPeriod{1};
  std::chrono::steady_clock::time_point due;
  while (!stop.stop_requested()) {
    absl::Status outcome;
    if (std::chrono::steady_clock::now() >= due || !is_connected_) {
      CommitReported();
      outcome = FindPartitions();
      due = std::chrono::steady_clock::now() + kPeriod;
    }
    if (outcome.ok() && !stop.stop_requested()) outcome = client_.FindEnds(survey_.ends);
    if (!stop.stop_requested()) Publish(outcome);
    std::unique_lock lock(mutex_);
    nudged_.wait_until(lock, stop, due, [this] { return std::exchange(is_nudged_, false); });
  }
  CommitReported();
}

absl::Status Watcher::FindPartitions() {
  for (const std::string& topic : topics_) {
    ASSIGN_OR_RETURN(const int32_t count, client_.CountPartitions(topic));
    for (int32_t number = 0; number < count; ++number) survey_.ends.try_emplace({topic, number});
  }
  if (survey_.cluster_id.empty()) survey_.cluster_id = client_.ClusterId();
  return absl::OkStatus();
}

void Watcher::Publish(const absl::Status& outcome) {
  constexpr int kLooksForTopic = 3;  // A broker learns of a new topic a little late.
  is_connected_ = outcome.ok();
  times_missing_ = absl::IsNotFound(outcome) ? times_missing_ + 1 : 0;
  if (absl::IsUnavailable(outcome)) return outage_.Begin(outcome);
  if (times_missing_ > 0 && times_missing_ < kLooksForTopic) return;
  if (outcome.ok()) outage_.End();
  const std::lock_guard lock(mutex_);
  if (!news_.ok()) return;
  outcome.ok() ? news_ = survey_ : news_ = outcome;
  doorbell_.Ring();
}

// Nothing depends on these offsets, so a failure only puts them off.
void Watcher::CommitReported() {
  std::unique_lock lock(mutex_);
  if (reported_.empty() || !is_connected_) return;
  Offsets offsets = std::exchange(reported_, {});
  lock.unlock();
  const absl::Status outcome = Commit(offsets);
  if (outcome.ok()) return;
  if (!absl::IsUnavailable(outcome) && !std::exchange(has_warned_of_group_, true))
    cluster_.Say(Cat("the group does not take its offsets: ", MessageOf(outcome)));
  lock.lock();
  reported_.merge(offsets);
}

// A client cannot close while a commit is under way, so these have their own, with little patience.
absl::Status Watcher::Commit(const Offsets& offsets) {
  if (group_client_ == nullptr) {
    const std::string timeout = Cat(Client::kTimeoutMs);
    ASSIGN_OR_RETURN(group_client_, Client::Open(RD_KAFKA_CONSUMER, cluster_,
                                                 {{"group.id", group_},
                                                  {"session.timeout.ms", timeout},
                                                  {"socket.timeout.ms", timeout}}));
  }
  PartitionList list;
  for (const auto& [id, offset] : offsets) list.Add(id.first, id.second, offset);
  const Queue replies(rd_kafka_queue_new(group_client_->get()));
  rd_kafka_commit_queue(group_client_->get(), list.get(), replies.get(), nullptr, nullptr);
  const Event reply(rd_kafka_queue_poll(replies.get(), Client::kTimeoutMs));
  return group_client_->Check(reply ? rd_kafka_event_error(reply.get())
                                    : RD_KAFKA_RESP_ERR__TIMED_OUT);
}

}  // namespace freshet::kafka
