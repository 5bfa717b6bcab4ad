#include "connectors/kafka/publisher.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <thread>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"

namespace freshet::kafka {
namespace {

constexpr int kSliceMs = 100;                      // Between looks for a signal.
constexpr int kCommitMs = 3 * Client::kTimeoutMs;  // For calls that take several requests.

std::string RandomId() {
  std::random_device random;
  return absl::StrFormat("%08x%08x", random(), random());
}

// Whether the broker would refuse the same message again.
bool IsOfMessage(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
         code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
         code == RD_KAFKA_RESP_ERR_INVALID_RECORD;
}

absl::Status RefusalOfMessage(const std::string& topic, rd_kafka_resp_err_t code) {
  return absl::OutOfRangeError(
      Cat("topic ", Quote(topic), " does not take a message: ", rd_kafka_err2str(code), "; ",
          code == RD_KAFKA_RESP_ERR_INVALID_RECORD
              ? "a compacted topic needs a view with a key, and no marks"
              : "raise message.max.bytes under client, and max.message.bytes of the topic"));
}

}  // namespace

void Outbox::Add(std::string_view key, std::string_view value) {
  bytes_.append(key).append(value);
  sizes_.emplace_back(key.size(), value.size());
}

absl::Status Outbox::ForEach(
    const std::function<absl::Status(std::string_view key, std::string_view value)>& take) const {
  std::string_view rest = bytes_;
  for (const auto& [key, value] : sizes_) {
    RETURN_IF_ERROR(take(rest.substr(0, key), rest.substr(key, value)));
    rest.remove_prefix(key + value);
  }
  return absl::OkStatus();
}

Publisher::Publisher(const Cluster& cluster, Options options)
    : cluster_(cluster), options_(std::move(options)), run_id_(RandomId()) {
  const auto chosen = cluster.properties.find("transactional.id");
  transactional_id_ = chosen != cluster.properties.end()
                          ? chosen->second
                          : Cat("freshet-", options_.state_id.empty() ? run_id_ : options_.state_id,
                                "-", cluster.stage);
}

absl::StatusOr<Publisher::Past> Publisher::Start() {
  Offsets ends;
  RETURN_IF_ERROR(Persist([&]() -> absl::Status {
    ASSIGN_OR_RETURN(last_, Connect());
    for (int32_t number = 0; number < partitions_; ++number) ends[{options_.topic, number}] = 0;
    return producer_->FindEnds(ends);
  }));
  has_started_ = true;
  Past past{.cluster_id = producer_->ClusterId(),
            .is_blank = std::ranges::all_of(ends, [](const auto& end) { return end.second == 0; })};
  const Value details = ParseJson(last_.details).value_or(kNull);
  if (const Value& records = FieldOf(details, "records");
      records.is_int() && Equal(FieldOf(details, "state"), Value::Text(options_.state_id)))
    past.progress = {last_.step, records.as_int()};
  return past;
}

absl::Status Publisher::Commit(const Outbox& outbox, const Progress& progress) {
  const Receipt receipt{progress.step,
                        ToJson(MakeObject({{"records", Value::Int(progress.records)},
                                           {"state", Value::Text(options_.state_id)},
                                           {"run", Value::Text(run_id_)},
                                           {"transaction", Value::Int(transactions_ + 1)}}))};
  RETURN_IF_ERROR(Persist([&]() -> absl::Status {
    if (producer_ != nullptr) return Transact(outbox, receipt);
    ASSIGN_OR_RETURN(const Receipt found, Connect());
    if (found == receipt) return absl::OkStatus();  // Only the answer was lost.
    if (found == last_ || found.step < 0) return Transact(outbox, receipt);
    return absl::AlreadyExistsError(
        Cat("another run has taken over the transactional id ", Quote(transactional_id_),
            "; each needs a state, and a transactional.id, of its own"));
  }));
  last_ = receipt;
  ++transactions_;
  return absl::OkStatus();
}

// A failure of no known kind gets a few tries, since the brokers have many ways to say that a
// transaction timed out, or that they have forgotten a producer.
absl::Status Publisher::Persist(const std::function<absl::Status()>& attempt) {
  constexpr int kTries = 4;
  for (int failures = 0;;) {
    absl::Status outcome = attempt();
    if (outcome.ok()) break;
    // Readers wait for an open transaction, so it should not be left to time out.
    if (producer_ != nullptr && !absl::IsUnavailable(outcome))
      producer_->Check(rd_kafka_abort_transaction(producer_->get(), kCommitMs)).IgnoreError();
    producer_.reset();
    if (absl::IsUnavailable(outcome)) {
      outage_.Begin(outcome);
    } else if (!absl::IsFailedPrecondition(outcome) || ++failures == kTries) {
      return outcome;
    }
    if (grace_.IsOver())
      return absl::UnavailableError(
          Cat("stopped before Kafka had taken everything: ", MessageOf(outcome)));
    std::this_thread::sleep_for(std::chrono::milliseconds(kSliceMs));
  }
  grace_.Renew();
  outage_.End();
  return absl::OkStatus();
}

absl::StatusOr<Publisher::Receipt> Publisher::Connect() {
  // With this partitioner, a key goes where Java's client would send it.
  ASSIGN_OR_RETURN(producer_, Client::Open(RD_KAFKA_PRODUCER, cluster_,
                                           {{"transactional.id", transactional_id_},
                                            {"partitioner", "murmur2_random"},
                                            {"retry.backoff.ms", "20"}}));
  RETURN_IF_ERROR(FindOrCreateTopic());
  topic_ = producer_->Topic(options_.topic);
  RETURN_IF_ERROR(producer_->Check(rd_kafka_init_transactions(producer_->get(), kCommitMs)));
  return ReadReceipt();
}

// One that goes while the run lasts is not created again, since it would lack the earlier steps.
absl::Status Publisher::FindOrCreateTopic() {
  constexpr int kLooks = 20;  // A broker learns of a new topic a little late.
  absl::StatusOr<int32_t> count = producer_->CountPartitions(options_.topic);
  if (absl::IsNotFound(count.status()) && !has_started_) RETURN_IF_ERROR(CreateTopic());
  for (int look = 0; look < kLooks && absl::IsNotFound(count.status()); ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds(kSliceMs));
    count = producer_->CountPartitions(options_.topic);
  }
  if (absl::IsNotFound(count.status())) {
    if (!has_started_) return absl::UnavailableError(count.status().message());
    return absl::NotFoundError(Cat("topic ", Quote(options_.topic),
                                   " was deleted; the next run creates it and fills it anew"));
  }
  ASSIGN_OR_RETURN(partitions_, count);
  return absl::OkStatus();
}

absl::Status Publisher::CreateTopic() {
  constexpr int kAsBrokersSay = -1;
  std::array<char, 256> why{};
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic(rd_kafka_NewTopic_new(
      options_.topic.c_str(), kAsBrokersSay, kAsBrokersSay, why.data(), why.size()));
  if (topic == nullptr) return absl::InternalError(why.data());
  if (options_.compacted) rd_kafka_NewTopic_set_config(topic.get(), "cleanup.policy", "compact");
  const Queue replies(rd_kafka_queue_new(producer_->get()));
  std::array topics = {topic.get()};
  rd_kafka_CreateTopics(producer_->get(), topics.data(), 1, nullptr, replies.get());
  const Event reply(rd_kafka_queue_poll(replies.get(), kCommitMs));
  RETURN_IF_ERROR(
      producer_->Check(reply ? rd_kafka_event_error(reply.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT));
  size_t count = 0;
  const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(*rd_kafka_CreateTopics_result_topics(
      rd_kafka_event_CreateTopics_result(reply.get()), &count));
  if (code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) return absl::OkStatus();
  return producer_->Check(code, Cat("there is no topic ", Quote(options_.topic),
                                    ", and it cannot be created: ", rd_kafka_err2str(code)));
}

// A consumer of committed messages waits for offsets that a transaction has yet to settle.
absl::StatusOr<Publisher::Receipt> Publisher::ReadReceipt() {
  ASSIGN_OR_RETURN(const std::unique_ptr<Client> reader,
                   Client::Open(RD_KAFKA_CONSUMER, cluster_, {{"group.id", transactional_id_}}));
  PartitionList list;
  const rd_kafka_topic_partition_t& found = list.Add(options_.topic, 0, RD_KAFKA_OFFSET_INVALID);
  rd_kafka_resp_err_t code = rd_kafka_committed(reader->get(), list.get(), kCommitMs);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = found.err;
  RETURN_IF_ERROR(
      reader->Check(code, Cat("group ", Quote(transactional_id_), ": ", rd_kafka_err2str(code))));
  if (found.offset < 0) return Receipt();
  return Receipt{found.offset, std::string(std::string_view(
                                   static_cast<const char*>(found.metadata), found.metadata_size))};
}

absl::Status Publisher::Transact(const Outbox& outbox, const Receipt& receipt) {
  rd_kafka_t* handle = producer_->get();
  RETURN_IF_ERROR(producer_->Check(rd_kafka_begin_transaction(handle)));
  RETURN_IF_ERROR(outbox.ForEach(std::bind_front(&Publisher::Produce, this)));
  RETURN_IF_ERROR(AwaitDelivery());

  PartitionList list;
  rd_kafka_topic_partition_t& entry = list.Add(options_.topic, 0, receipt.step);
  entry.metadata = strdup(receipt.details.c_str());  // The list frees it.
  entry.metadata_size = receipt.details.size();
  const Owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy> group(
      rd_kafka_consumer_group_metadata_new(transactional_id_.c_str()));
  RETURN_IF_ERROR(producer_->Check(
      rd_kafka_send_offsets_to_transaction(handle, list.get(), group.get(), kCommitMs)));
  return producer_->Check(rd_kafka_commit_transaction(handle, kCommitMs));
}

// Messages with no key go to one partition, so that a delete cannot overtake its insert. The value
// is not copied: the outbox outlives a producer that has not delivered it.
absl::Status Publisher::Produce(std::string_view key, std::string_view value) {
  const bool has_key = !key.empty();
  char* payload = has_key && value.empty() ? nullptr : const_cast<char*>(value.data());
  while (rd_kafka_produce(topic_, has_key ? RD_KAFKA_PARTITION_UA : 0, 0, payload, value.size(),
                          has_key ? key.data() : nullptr, key.size(), nullptr) != 0) {
    const rd_kafka_resp_err_t code = rd_kafka_last_error();
    if (IsOfMessage(code)) return RefusalOfMessage(options_.topic, code);
    RETURN_IF_ERROR(AwaitDelivery());
    if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL) return producer_->Check(code);
  }
  return absl::OkStatus();
}

absl::Status Publisher::AwaitDelivery() {
  rd_kafka_t* handle = producer_->get();
  for (int waiting = INT32_MAX, stalled_ms = 0;
       rd_kafka_flush(handle, kSliceMs) != RD_KAFKA_RESP_ERR_NO_ERROR;) {
    const int before = std::exchange(waiting, rd_kafka_outq_len(handle));
    stalled_ms = waiting < before ? 0 : stalled_ms + kSliceMs;
    if (stalled_ms < Client::kTimeoutMs) continue;
    absl::Status cause = producer_->Check(RD_KAFKA_RESP_ERR__TIMED_OUT);
    outage_.Begin(cause);
    if (grace_.IsOver()) return cause;
  }
  const rd_kafka_resp_err_t code = producer_->delivery_error();
  if (IsOfMessage(code)) return RefusalOfMessage(options_.topic, code);
  return code == RD_KAFKA_RESP_ERR_NO_ERROR
             ? absl::OkStatus()
             : producer_->Check(code,
                                Cat("topic ", Quote(options_.topic), ": ", rd_kafka_err2str(code)));
}

}  // namespace freshet::kafka
