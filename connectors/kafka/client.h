// One handle of librdkafka, and the questions that sources and sinks both put to the brokers.
//
// A failure that is absl::UnavailableError may pass, so its call should be made again.
#pragma once

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <memory>
#include <vector>

#include "connectors/kafka/cluster.h"
#include "connectors/owned.h"

namespace freshet::kafka {

using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;

// Whether all that it says is that some broker is away, or not ready.
bool MayPass(rd_kafka_resp_err_t code);

class PartitionList {
 public:
  rd_kafka_topic_partition_t& Add(const std::string& topic, int32_t partition, int64_t offset);
  rd_kafka_topic_partition_list_t* get() const { return list_.get(); }

 private:
  Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list_{
      rd_kafka_topic_partition_list_new(1)};
};

using PartitionId = std::pair<std::string, int32_t>;  // A topic, and a number.
using Offsets = std::map<PartitionId, int64_t>;

// One thread at a time, but for get() and for Topic() of a topic that it has given before.
class Client {
 public:
  // How long one request may take. It bounds how long a signal waits.
  static constexpr int kTimeoutMs = 2000;

  static absl::Status CheckProperty(const std::string& name, const std::string& value);
  static Properties FixedProperties(rd_kafka_type_t type);
  // It connects in the background. The user's properties override those that are `suggested`.
  static absl::StatusOr<std::unique_ptr<Client>> Open(rd_kafka_type_t type, const Cluster& cluster,
                                                      Properties suggested);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  rd_kafka_t* get() const { return handle_; }
  rd_kafka_topic_t* Topic(const std::string& name);

  // absl::NotFoundError if there is no such topic.
  absl::StatusOr<int32_t> CountPartitions(const std::string& topic);
  // Sets each to the offset that a reader of committed messages can come to.
  absl::Status FindEnds(Offsets& ends);
  std::string ClusterId() const;  // Once a call has succeeded.

  // Tells what may pass from what will not, and adds what is known of the connection.
  absl::Status Check(rd_kafka_resp_err_t code, std::string text = "");
  absl::Status Check(rd_kafka_error_t* error);  // Frees it.
  // Of a producer: why the first message that was not delivered was not.
  rd_kafka_resp_err_t delivery_error() const { return delivery_error_; }

 private:
  explicit Client(const Cluster& cluster) : cluster_(cluster) {}
  void Listen(rd_kafka_conf_t* conf);

  const Cluster& cluster_;
  rd_kafka_t* handle_ = nullptr;
  std::map<std::string, Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics_;
  int timeout_ms_ = kTimeoutMs;
  bool was_admitted_ = false;
  std::string connection_error_;  // Since the last answer.
  bool is_refused_ = false;       // That error is about credentials or certificates.
  rd_kafka_resp_err_t delivery_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;
};

}  // namespace freshet::kafka
