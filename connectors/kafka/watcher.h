// A source's thread for the requests that wait for an answer: it finds the partitions and their
// ends, and tells a consumer group how far the source has come.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "connectors/kafka/client.h"
#include "pipeline/runtime/descriptor.h"

namespace freshet::kafka {

struct Survey {
  std::string cluster_id;
  Offsets ends;  // Of every partition.
};

class Watcher {
 public:
  // It rings the doorbell when it has news. `client` must have given each of the topics before.
  Watcher(const Cluster& cluster, Client& client, std::vector<std::string> topics,
          std::string group, const Doorbell& doorbell);

  // The latest that has not been taken. A failure is final.
  absl::StatusOr<std::optional<Survey>> Take();
  bool is_connected() const { return is_connected_; }

  // Asks each leader for its ends now. This also wakes librdkafka's fetchers, which otherwise sleep
  // for up to a second once they have found their queue full.
  void Nudge();
  // For the group, if it has one: the next offset to read.
  void Report(const PartitionId& partition, int64_t offset);

 private:
  void Watch(const std::stop_token& stop);
  absl::Status FindPartitions();
  void Publish(const absl::Status& outcome);
  void CommitReported();
  absl::Status Commit(const Offsets& offsets);

  const Cluster& cluster_;
  Client& client_;
  const std::vector<std::string> topics_;
  const std::string group_;
  const Doorbell& doorbell_;
  std::atomic<bool> is_connected_ = false;

  // The thread's own.
  Survey survey_;
  Outage outage_{cluster_};
  int times_missing_ = 0;
  std::unique_ptr<Client> group_client_;
  bool has_warned_of_group_ = false;

  std::mutex mutex_;
  std::condition_variable_any nudged_;
  bool is_nudged_ = false;
  absl::StatusOr<std::optional<Survey>> news_ = std::nullopt;
  Offsets reported_;

  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace freshet::kafka
