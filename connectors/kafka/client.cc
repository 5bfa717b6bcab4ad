#include "connectors/kafka/client.h"

#include <array>
#include <span>

#include "expr/json/writer.h"

namespace freshet::kafka {
namespace {

using Conf = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using ErrorText = std::array<char, 512>;

absl::Status SetProperty(const Conf& conf, const std::string& name, const std::string& value) {
  ErrorText why{};
  if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), why.data(), why.size()) ==
      RD_KAFKA_CONF_OK)
    return absl::OkStatus();
  return Invalid("client: ", why.data());
}

int NumberIn(const Conf& conf, const char* name) {
  std::array<char, 32> digits{};
  size_t size = digits.size();
  rd_kafka_conf_get(conf.get(), name, digits.data(), &size);
  return std::stoi(digits.data());
}

}  // namespace

bool MayPass(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__RESOLVE:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT:
    case RD_KAFKA_RESP_ERR__WAIT_COORD:
    case RD_KAFKA_RESP_ERR__WAIT_CACHE:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR__SSL:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
    case RD_KAFKA_RESP_ERR_NOT_CONTROLLER:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_CONCURRENT_TRANSACTIONS:
    case RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT:
      return true;
    default:
      return false;
  }
}

rd_kafka_topic_partition_t& PartitionList::Add(const std::string& topic, int32_t partition,
                                               int64_t offset) {
  rd_kafka_topic_partition_t& added =
      *rd_kafka_topic_partition_list_add(list_.get(), topic.c_str(), partition);
  added.offset = offset;
  return added;
}

absl::Status Client::CheckProperty(const std::string& name, const std::string& value) {
  return SetProperty(Conf(rd_kafka_conf_new()), name, value);
}

Properties Client::FixedProperties(rd_kafka_type_t type) {
  if (type == RD_KAFKA_PRODUCER) {
    return {{"allow.auto.create.topics", "false"},
            {"enable.idempotence", "true"},
            {"delivery.report.only.error", "true"}};
  }
  return {{"allow.auto.create.topics", "false"}, {"isolation.level", "read_committed"},
          {"auto.offset.reset", "error"},        {"enable.auto.commit", "false"},
          {"enable.auto.offset.store", "false"}, {"enable.partition.eof", "true"}};
}

absl::StatusOr<std::unique_ptr<Client>> Client::Open(rd_kafka_type_t type, const Cluster& cluster,
                                                     Properties suggested) {
  suggested.insert({{"client.id", "freshet"},
                    {"bootstrap.servers", cluster.brokers},
                    {"reconnect.backoff.max.ms", "1000"}});
  Conf conf(rd_kafka_conf_new());
  for (const Properties& layer : {suggested, cluster.properties, FixedProperties(type)}) {
    for (const auto& [name, value] : layer) RETURN_IF_ERROR(SetProperty(conf, name, value));
  }
  std::unique_ptr<Client> client(new Client(cluster));
  client->Listen(conf.get());
  // A broker answers in order, so a request may stand behind a fetch that waits for messages.
  if (type == RD_KAFKA_CONSUMER) client->timeout_ms_ += NumberIn(conf, "fetch.wait.max.ms");
  ErrorText why{};
  client->handle_ = rd_kafka_new(type, conf.get(), why.data(), why.size());
  if (client->handle_ == nullptr) return Invalid("client: ", why.data());
  std::ignore = conf.release();  // The handle has taken it.
  return client;
}

Client::~Client() {
  topics_.clear();
  if (handle_ != nullptr) rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

// The log is written from librdkafka's own threads, and the rest from within rd_kafka_poll().
void Client::Listen(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_opaque(conf, this);
  rd_kafka_conf_set_log_cb(
      conf, [](const rd_kafka_t* handle, int /*level*/, const char* facility, const char* line) {
        const auto* self = static_cast<const Client*>(rd_kafka_opaque(handle));
        if (self->cluster_.properties.contains("debug"))
          self->cluster_.Say(Cat(facility, ": ", line));
      });
  rd_kafka_conf_set_error_cb(conf, [](rd_kafka_t* /*handle*/, int code, const char* reason,
                                      void* opaque) {
    Client& self = *static_cast<Client*>(opaque);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;  // It follows each one's cause.
    self.connection_error_ = reason;
    self.is_refused_ = code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
  });
  rd_kafka_conf_set_dr_msg_cb(
      conf, [](rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* opaque) {
        rd_kafka_resp_err_t& first = static_cast<Client*>(opaque)->delivery_error_;
        // Those that are purged only follow another's failure.
        const bool is_purged =
            first == RD_KAFKA_RESP_ERR__PURGE_QUEUE || first == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
        if (first == RD_KAFKA_RESP_ERR_NO_ERROR || is_purged) first = message->err;
      });
}

rd_kafka_topic_t* Client::Topic(const std::string& name) {
  if (!topics_.contains(name))
    topics_[name].reset(rd_kafka_topic_new(handle_, name.c_str(), nullptr));
  return topics_.at(name).get();
}

absl::StatusOr<int32_t> Client::CountPartitions(const std::string& topic) {
  rd_kafka_topic_t* handle = Topic(topic);
  if (handle == nullptr)
    return Invalid("client: the properties do not fit together: ",
                   rd_kafka_err2str(rd_kafka_last_error()));
  const rd_kafka_metadata_t* answer = nullptr;
  RETURN_IF_ERROR(Check(rd_kafka_metadata(handle_, 0, handle, &answer, timeout_ms_)));
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  if (answer->topic_cnt != 1 || answer->topics->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
    return absl::NotFoundError(Cat("there is no topic ", Quote(topic), " at ", cluster_.brokers));
  const rd_kafka_metadata_topic_t& found = *answer->topics;
  RETURN_IF_ERROR(Check(found.err, Cat("topic ", Quote(topic), ": ", rd_kafka_err2str(found.err))));
  return found.partition_cnt;
}

absl::Status Client::FindEnds(Offsets& ends) {
  PartitionList list;
  for (const auto& [id, end] : ends) list.Add(id.first, id.second, RD_KAFKA_OFFSET_END);
  RETURN_IF_ERROR(Check(rd_kafka_offsets_for_times(handle_, list.get(), timeout_ms_)));
  for (const rd_kafka_topic_partition_t& each : std::span(list.get()->elems, list.get()->cnt)) {
    if (each.err != RD_KAFKA_RESP_ERR_NO_ERROR) return Check(each.err);
    if (each.offset < 0) return Check(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE);
    ends[{each.topic, each.partition}] = each.offset;
  }
  return absl::OkStatus();
}

std::string Client::ClusterId() const {
  char* id = rd_kafka_clusterid(handle_, 0);
  std::string text = id == nullptr ? "" : id;
  rd_kafka_mem_free(handle_, id);
  return text;
}

// Credentials that once worked are tried for as long as it takes, since a broker that is starting
// may refuse them.
absl::Status Client::Check(rd_kafka_resp_err_t code, std::string text) {
  rd_kafka_poll(handle_, 0);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
    was_admitted_ = true;
    connection_error_.clear();
    return absl::OkStatus();
  }
  if (text.empty()) text = rd_kafka_err2str(code);
  if (is_refused_ && !was_admitted_)
    return absl::UnauthenticatedError(
        Cat(connection_error_, "; check the properties under client"));
  if (MayPass(code))
    return absl::UnavailableError(connection_error_.empty() ? text : connection_error_);
  return absl::FailedPreconditionError(text);
}

absl::Status Client::Check(rd_kafka_error_t* error) {
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> owned(error);
  return Check(rd_kafka_error_code(error), rd_kafka_error_string(error));
}

}  // namespace freshet::kafka
