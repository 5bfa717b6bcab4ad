// Writes to a topic in transactions, each exactly once.
//
// A transaction carries a receipt: an offset and its metadata, for a consumer group that is named
// like the transactional id. A new producer of that id ends whatever an older one left open, and
// the group's offset then says which transaction was the last to commit. So every failure has one
// cure, within a run or after a crash: connect anew, read the receipt, and send what it lacks.
#pragma once

#include <compare>
#include <optional>

#include "connectors/grace.h"
#include "connectors/kafka/client.h"

namespace freshet::kafka {

// How far a sink's output goes.
struct Progress {
  int64_t step = 0;
  int64_t records = 0;  // Messages since then, that belong to no step.

  auto operator<=>(const Progress&) const = default;
};

class Outbox {
 public:
  // An empty key is none. With a key, an empty value is a tombstone.
  void Add(std::string_view key, std::string_view value);
  absl::Status ForEach(
      const std::function<absl::Status(std::string_view key, std::string_view value)>& take) const;
  void Clear() { *this = {}; }

  bool empty() const { return sizes_.empty(); }
  size_t messages() const { return sizes_.size(); }
  size_t bytes() const { return bytes_.size(); }

 private:
  std::string bytes_;
  std::vector<std::pair<size_t, size_t>> sizes_;  // Of each key and value.
};

// Its calls wait for the brokers for as long as it takes, unless the run is stopping.
class Publisher {
 public:
  struct Options {
    std::string topic;
    bool compacted = false;  // If it has to create the topic.
    std::string state_id;    // Empty if there is no state.
  };

  // What it finds of earlier runs.
  struct Past {
    std::string cluster_id;
    std::optional<Progress> progress;  // By this state's receipt.
    bool is_blank = false;             // Nothing was ever written to the topic.
  };

  Publisher(const Cluster& cluster, Options options);

  absl::StatusOr<Past> Start();
  absl::Status Commit(const Outbox& outbox, const Progress& progress);

  bool is_connected() const { return producer_ != nullptr; }
  int64_t transactions() const { return transactions_; }

 private:
  struct Receipt {
    int64_t step = -1;  // Negative if there is none.
    std::string details;

    bool operator==(const Receipt&) const = default;
  };

  absl::Status Persist(const std::function<absl::Status()>& attempt);
  absl::StatusOr<Receipt> Connect();
  absl::Status FindOrCreateTopic();
  absl::Status CreateTopic();
  absl::StatusOr<Receipt> ReadReceipt();
  absl::Status Transact(const Outbox& outbox, const Receipt& receipt);
  absl::Status Produce(std::string_view key, std::string_view value);
  absl::Status AwaitDelivery();

  const Cluster& cluster_;
  const Options options_;
  const std::string run_id_;
  std::string transactional_id_;

  std::unique_ptr<Client> producer_;
  rd_kafka_topic_t* topic_ = nullptr;  // Its.
  int32_t partitions_ = 0;
  bool has_started_ = false;
  Receipt last_;  // That is known to have been committed.
  int64_t transactions_ = 0;
  Outage outage_{cluster_};
  Grace grace_{cluster_.is_stopping, std::chrono::seconds(3)};
};

}  // namespace freshet::kafka
