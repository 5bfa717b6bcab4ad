#include "connectors/kafka/source.h"

#include <algorithm>
#include <deque>
#include <set>

#include "connectors/kafka/watcher.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/text_list.h"

namespace freshet::kafka {
namespace {

using Message = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;

std::string_view KeyOf(const rd_kafka_message_t& message) {
  return {static_cast<const char*>(message.key), message.key_len};
}

// Its value, or the key of a tombstone.
std::string_view TextOf(const rd_kafka_message_t& message) {
  if (message.payload == nullptr) return KeyOf(message);
  return {static_cast<const char*>(message.payload), message.len};
}

struct Partition {
  PartitionId id;
  std::string name;  // For messages.
  std::string origin;
  uint64_t stream = 0;
  int64_t next = RD_KAFKA_OFFSET_BEGINNING;  // Or an offset, once none may be left out.
  int64_t end = 0;                           // As last seen.
  int64_t first_end = 0;                     // As seen at the start.
  int64_t owed_from = 0;  // Before its first message, a gap up to here is no loss.
  bool is_in_snapshot = false;
  std::string last_key;

  Position MoveTo(int64_t offset) {
    next = offset;
    owed_from = 0;
    return {.offset = static_cast<uint64_t>(offset) + 1};
  }
};

class KafkaSource final : public Source {
 public:
  explicit KafkaSource(SourceOptions options) : options_(std::move(options)) {}
  KafkaSource(const KafkaSource&) = delete;
  KafkaSource& operator=(const KafkaSource&) = delete;

  ~KafkaSource() override {
    watcher_.reset();
    fetched_.clear();
    for (const auto& [place, partition] : partitions_)
      rd_kafka_consume_stop(place.first, place.second);
  }

  absl::Status Open() {
    ASSIGN_OR_RETURN(client_, Client::Open(RD_KAFKA_CONSUMER, options_.cluster,
                                           {{"fetch.wait.max.ms", "100"},
                                            {"queued.max.messages.kbytes", "32768"}}));
    queue_.reset(rd_kafka_queue_new(client_->get()));
    constexpr uint64_t kOneRing = 1;
    rd_kafka_queue_io_event_enable(queue_.get(), descriptor(), &kOneRing, sizeof(kOneRing));
    for (const std::string& topic : options_.topics) client_->Topic(topic);
    watcher_.emplace(options_.cluster, *client_, options_.topics, options_.group, doorbell_);
    return absl::OkStatus();
  }

  absl::Status Resume(SourceHistory& history) override {
    bookmarks_ = history.bookmarks;
    for (const std::string& origin : KeysOf(bookmarks_)) {
      const auto is_its_topic = [&](const std::string& topic) {
        return origin.starts_with("kafka:") && origin.find(Cat("/", topic, "/")) != origin.npos;
      };
      if (std::ranges::any_of(options_.topics, is_its_topic)) history.shared.push_back(origin);
    }
    return absl::OkStatus();
  }
  bool starts_with_snapshot() const override { return true; }
  bool can_read_again() const override { return true; }
  bool takes_turns() const override { return true; }
  int descriptor() const override { return doorbell_.descriptor(); }

  absl::StatusOr<State> Read(Batch& batch) override {
    absl::StatusOr<State> state = ReadUnsigned(batch);
    return state.ok() ? state : options_.cluster.Signed(state.status());
  }

  void Acknowledge(const std::string& origin, uint64_t offset) override {
    if (options_.group.empty() || !by_origin_.contains(origin)) return;
    watcher_->Report(by_origin_.at(origin), static_cast<int64_t>(offset - 1));
  }

  Value NoteFor(const Bookmark& bookmark) const override {
    return Value::Int(static_cast<int64_t>(bookmark.offset) - 1);
  }

  Value Figures() const override {
    int64_t lag = 0;
    for (const auto& [place, each] : partitions_)
      lag += std::max<int64_t>(0, each.end - std::max<int64_t>(0, each.next));
    return MakeObject({{"connected", Value::Bool(watcher_->is_connected())},
                       {"lag", partitions_.empty() ? kNull : Value::Int(lag)},
                       {"partitions", Value::Int(std::ssize(partitions_))}});
  }

 private:
  using Place = std::pair<rd_kafka_topic_t*, int32_t>;
  static Place PlaceOf(const Message& message) { return {message->rkt, message->partition}; }

  absl::StatusOr<State> ReadUnsigned(Batch& batch) {
    if (fetched_.empty()) {
      doorbell_.Answer();
      ASSIGN_OR_RETURN(const std::optional<Survey> survey, watcher_->Take());
      if (survey) RETURN_IF_ERROR(Follow(*survey));
      Fetch();
    }
    if (partitions_.empty()) return State::kIdle;
    if (!has_ended_snapshot_ && std::ranges::none_of(behind_, &Partition::is_in_snapshot)) {
      has_ended_snapshot_ = true;
      batch.file = Cat("stage ", Quote(options_.cluster.stage));
      batch.records.push_back({.kind = Record::kSnapshotEnd});
      return State::kFlowing;
    }
    if (!options_.follow && behind_.empty()) return State::kEnded;
    if (fetched_.empty()) return State::kIdle;
    RETURN_IF_ERROR(TakeFetched(batch));
    return State::kFlowing;
  }

  // Starts to read the partitions that are new.
  absl::Status Follow(const Survey& survey) {
    const bool is_first = partitions_.empty();
    for (const auto& [id, end] : survey.ends) {
      const Place place(client_->Topic(id.first), id.second);
      if (!partitions_.contains(place)) {
        if (!is_first && !options_.follow) continue;
        if (is_first) RETURN_IF_ERROR(CheckCluster(survey.cluster_id, id));
        Partition partition = NewPartition(survey.cluster_id, id, is_first);
        partition.first_end = end;
        RETURN_IF_ERROR(StartFetching(place, partition.next));
        by_origin_[partition.origin] = id;
        Partition& added = partitions_[place] = std::move(partition);
        if (is_first) behind_.insert(&added);
      }
      partitions_[place].end = end;
    }
    return absl::OkStatus();
  }

  // Offsets mean nothing in another cluster, and its messages would be added to the old ones.
  absl::Status CheckCluster(const std::string& cluster_id, const PartitionId& id) const {
    const std::string partition = Cat("/", id.first, "/", id.second);
    const auto is_of_partition = [&](const auto& each) { return each.first.ends_with(partition); };
    if (options_.accepts_loss || bookmarks_.contains(Cat("kafka:", cluster_id, partition)) ||
        std::ranges::none_of(bookmarks_, is_of_partition))
      return absl::OkStatus();
    return absl::FailedPreconditionError(
        Cat("topic ", Quote(id.first),
            " was read from another cluster; start again with a new "
            "state, or add this one's messages to its rows: accept-loss: true"));
  }

  Partition NewPartition(const std::string& cluster_id, const PartitionId& id,
                         bool at_start) const {
    const std::string of_topic = Cat("kafka:", cluster_id, "/", id.first, "/");
    Partition partition{.id = id,
                        .name = Cat(id.first, "/", id.second),
                        .origin = Cat(of_topic, id.second),
                        .stream = partitions_.size()};
    const auto bookmark = bookmarks_.find(partition.origin);
    if (bookmark != bookmarks_.end() && bookmark->second.offset > 0) {
      partition.next = static_cast<int64_t>(bookmark->second.offset) - 1;
    } else if (bookmark != bookmarks_.end()) {
      // A new reader takes whatever is left, but the others are owed all that they have not had.
      partition.next = 0;
      partition.owed_from = bookmark->second.note.as_int();
      partition.is_in_snapshot = options_.has_snapshot;
    } else if (!at_start || bookmarks_.contains(of_topic + "0")) {
      partition.next = 0;  // It was added to a topic that is being read, so all of it is owed.
    } else {
      partition.is_in_snapshot = options_.has_snapshot;
    }
    return partition;
  }

  absl::Status StartFetching(const Place& place, int64_t offset) {
    if (rd_kafka_consume_start_queue(place.first, place.second, offset, queue_.get()) == 0)
      return absl::OkStatus();
    return absl::InternalError(rd_kafka_err2str(rd_kafka_last_error()));
  }

  void Fetch() {
    constexpr size_t kMessagesForNudge = 20'000;
    constexpr size_t kBytesForNudge = size_t{8} << 20;
    std::array<rd_kafka_message_t*, 512> messages{};
    const ssize_t count =
        rd_kafka_consume_batch_queue(queue_.get(), 0, messages.data(), messages.size());
    for (rd_kafka_message_t* message : std::span(messages).first(std::max<ssize_t>(count, 0))) {
      fetched_.emplace_back(message);
      ++messages_since_nudge_;
      bytes_since_nudge_ += message->len;
    }
    if (messages_since_nudge_ < kMessagesForNudge && bytes_since_nudge_ < kBytesForNudge) return;
    messages_since_nudge_ = bytes_since_nudge_ = 0;
    watcher_->Nudge();
  }

  // Takes a notice, or a run of one partition's messages.
  absl::Status TakeFetched(Batch& batch) {
    const auto found = partitions_.find(PlaceOf(fetched_.front()));
    if (found == partitions_.end()) return CheckFetch("a fetch", *Pop());
    Partition& partition = found->second;
    batch.file = partition.name;
    batch.origin = partition.origin;
    batch.stream = partition.stream;
    batch.layout = options_.layout;
    if (!options_.follow && !behind_.contains(&partition)) {
      Pop();
    } else if (fetched_.front()->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      return TakeNotice(*Pop(), partition, batch);
    } else if (IsPastEnd(*fetched_.front(), partition)) {
      ReachEnd(partition.first_end, partition, batch);
    } else {
      TakeRun(partition, batch);
    }
    return absl::OkStatus();
  }

  bool IsPastEnd(const rd_kafka_message_t& message, const Partition& partition) const {
    return !options_.follow && message.offset >= partition.first_end;
  }

  Message Pop() {
    Message message = std::move(fetched_.front());
    fetched_.pop_front();
    return message;
  }

  void TakeRun(Partition& partition, Batch& batch) {
    constexpr size_t kBatchBytes = size_t{64} << 10;  // With its documents, it stays in the cache.
    const Place place = PlaceOf(fetched_.front());
    const size_t room = std::max(kBatchBytes, TextOf(*fetched_.front()).size() + 1);
    batch.bytes.resize(std::max(batch.bytes.size(), room + JsonReader::kPadding));
    for (size_t size = 0; !fetched_.empty(); fetched_.pop_front()) {
      const rd_kafka_message_t& message = *fetched_.front();
      const std::string_view text = TextOf(message);
      if (PlaceOf(fetched_.front()) != place || message.err != RD_KAFKA_RESP_ERR_NO_ERROR) break;
      if (IsPastEnd(message, partition) || size + text.size() >= room) break;
      char* start = batch.bytes.data() + size;
      *std::ranges::copy(text, start).out = '\n';
      size += text.size() + 1;
      Describe(message, partition, {start, text.size()}, batch.records.emplace_back());
    }
    if (partition.next >= partition.first_end) behind_.erase(&partition);
  }

  void Describe(const rd_kafka_message_t& message, Partition& partition, std::string_view text,
                Record& record) const {
    record.kind = Record::kRaw;
    record.raw = text;
    bool is_skipped = options_.tombstones == Tombstones::kSkip;
    if (options_.tombstones == Tombstones::kGiveIfAlone) {
      is_skipped = message.offset == partition.next && KeyOf(message) == partition.last_key;
      partition.last_key = KeyOf(message);
    }
    record.position = partition.MoveTo(message.offset + 1);
    record.position.line = message.offset;
    if (text.size() > options_.max_size.bytes) {
      options_.max_size.Refuse(record);
    } else if (message.payload == nullptr) {
      if (is_skipped || text.empty()) record.kind = Record::kNothing;
      record.change = {.op = Change::kDelete, .doc = Value::Text(partition.id.first)};
    } else if (options_.gives_keys && message.key != nullptr) {
      record.change.key = Value::Text(KeyOf(message));
    }
  }

  absl::Status TakeNotice(const rd_kafka_message_t& notice, Partition& partition, Batch& batch) {
    if (notice.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) return MindTheGap(notice, partition);
    if (notice.err != RD_KAFKA_RESP_ERR__PARTITION_EOF) return CheckFetch(partition.name, notice);
    ReachEnd(notice.offset, partition, batch);
    return absl::OkStatus();
  }

  // The bookmark must pass the marks of transactions too, since the broker drops them in time.
  void ReachEnd(int64_t end, Partition& partition, Batch& batch) {
    if (end > partition.next || end == 0)
      batch.records.push_back({.kind = Record::kNothing, .position = partition.MoveTo(end)});
    behind_.erase(&partition);
  }

  // librdkafka goes on past messages that it cannot unpack, so most of its errors must end the run.
  static absl::Status CheckFetch(std::string_view what, const rd_kafka_message_t& notice) {
    if (MayPass(notice.err)) return absl::OkStatus();
    return absl::DataLossError(Cat(what, " cannot be read: ", rd_kafka_message_errstr(&notice)));
  }

  // The broker lacks the offset that was asked for, or could not say which is its first.
  absl::Status MindTheGap(const rd_kafka_message_t& notice, Partition& partition) {
    const auto& [topic, number] = partition.id;
    int64_t first = 0;
    int64_t end = 0;
    if (partition.next >= 0 &&
        rd_kafka_query_watermark_offsets(client_->get(), topic.c_str(), number, &first, &end,
                                         Client::kTimeoutMs) == RD_KAFKA_RESP_ERR_NO_ERROR) {
      if (partition.next > end) {
        return absl::DataLossError(
            Cat(partition.name, " ends at offset ", end, ", but was read up to ", partition.next,
                ", so the topic was made anew or cut short; start again with a new state"));
      }
      if (partition.next < first) RETURN_IF_ERROR(SkipTo(first, partition));
    }
    rd_kafka_consume_stop(notice.rkt, number);
    return StartFetching({notice.rkt, number}, partition.next);
  }

  absl::Status SkipTo(int64_t first, Partition& partition) const {
    const int64_t owed = std::max(std::exchange(partition.next, first), partition.owed_from);
    if (owed >= first) return absl::OkStatus();
    const std::string loss = Cat("the broker has dropped offsets ", owed, " to ", first - 1, " of ",
                                 partition.name, " before they were read");
    if (!options_.accepts_loss) {
      return absl::DataLossError(
          Cat(loss, "; start again with a new state, or go on without them: accept-loss: true"));
    }
    options_.cluster.Say(loss);
    return absl::OkStatus();
  }

  const SourceOptions options_;
  Bookmarks bookmarks_;
  Doorbell doorbell_;
  std::unique_ptr<Client> client_;
  Queue queue_;
  std::optional<Watcher> watcher_;

  std::map<Place, Partition> partitions_;
  std::map<std::string, PartitionId> by_origin_;
  std::set<const Partition*> behind_;  // Those that have not come to their first end.
  bool has_ended_snapshot_ = false;
  std::deque<Message> fetched_;
  size_t messages_since_nudge_ = 0;
  size_t bytes_since_nudge_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Source>> OpenSource(const SourceOptions& options) {
  auto source = std::make_unique<KafkaSource>(options);
  RETURN_IF_ERROR(options.cluster.Signed(source->Open()));
  return source;
}

}  // namespace freshet::kafka
