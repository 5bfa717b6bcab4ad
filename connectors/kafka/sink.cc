#include "connectors/kafka/sink.h"

#include "connectors/kafka/publisher.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"

namespace freshet::kafka {
namespace {

class KafkaSink final : public Sink {
 public:
  KafkaSink(SinkOptions options, const SinkInputs& inputs)
      : options_(std::move(options)),
        keys_(inputs),
        compacts_(options_.encoding.format == "json" && !inputs.key.empty()),
        encoder_(NewEncoder(options_.encoding, keys_, std::bind_front(&KafkaSink::Take, this))) {}

  absl::StatusOr<bool> Resume(const SinkHistory& history) override {
    absl::StatusOr<bool> goes_on = FindPlace(history);
    if (!goes_on.ok()) return options_.cluster.Signed(goes_on.status());
    return *goes_on ? encoder_->Resume(history) : false;
  }

  absl::StatusOr<Value> Confirm() override {
    RETURN_IF_ERROR(Flush());
    return MakeObject({{"topic", Value::Text(address_)},
                       {"layout", Value::Text(Layout())},
                       {"step", Value::Int(given_.step)},
                       {"records", Value::Int(given_.records)},
                       {"has_receipt", Value::Bool(has_receipt_)}});
  }

  absl::Status Write(const StepResult& result) override {
    given_ = {result.step};
    return Encode(Part::kStep, [&] { return encoder_->Write(result); });
  }
  absl::Status WriteRejected(int64_t step, const Error& error) override {
    return Encode(Part::kRecords, [&] { return encoder_->WriteRejected(step, error); });
  }
  absl::Status WriteRecords(std::span<const Record> records, Carries carries) override {
    return Encode(Part::kRecords, [&] { return encoder_->WriteRecords(records, carries); });
  }
  absl::Status WriteStats(int64_t step, std::span<const Value> stats) override {
    RETURN_IF_ERROR(Encode(Part::kStats, [&] { return encoder_->WriteStats(step, stats); }));
    return Flush();  // None follows the last figures.
  }

  absl::Status Flush() override {
    RETURN_IF_ERROR(failure_);
    if (!outbox_.empty()) {
      committed_ = std::max(committed_, given_);
      RETURN_IF_ERROR(Remembered(publisher_->Commit(outbox_, committed_)));
      has_receipt_ = true;
      outbox_.Clear();
    }
    delivered_step_ = given_.step;
    return absl::OkStatus();
  }

  int64_t acknowledged_step() const override { return delivered_step_; }

  Value Figures() const override {
    return MakeObject({{"connected", Value::Bool(publisher_ && publisher_->is_connected())},
                       {"lag", Value::Int(static_cast<int64_t>(outbox_.messages()))},
                       {"transactions", Value::Int(publisher_ ? publisher_->transactions() : 0)}});
  }

 private:
  enum class Part : uint8_t { kStep, kRecords, kStats };
  using Clock = std::chrono::steady_clock;

  std::string Layout() const {
    return Cat("the format ", options_.encoding.format, " with ",
               options_.encoding.marks ? "marks" : Cat("the keys ", keys_.Pattern()));
  }

  absl::StatusOr<Publisher::Past> Start(const std::string& state_id) {
    publisher_.emplace(options_.cluster, Publisher::Options{options_.topic, compacts_, state_id});
    return publisher_->Start();
  }

  // The note says where the replay starts, and the receipt how much of it the topic has.
  absl::StatusOr<bool> FindPlace(const SinkHistory& history) {
    ASSIGN_OR_RETURN(const Publisher::Past past, Start(history.state_id));
    const std::string topic = Cat("topic ", Quote(options_.topic));
    address_ = Cat(past.cluster_id, "/", options_.topic);
    has_receipt_ = past.progress.has_value();
    committed_ = past.progress.value_or(Progress());
    if (committed_.step > history.last_step) {
      return absl::FailedPreconditionError(
          Cat(topic, " has step ", committed_.step, " of this state, which has only come to step ",
              history.last_step, "; use the newer state, or write to a new topic"));
    }
    const Value& note = history.note;
    const bool lost_receipt =
        !has_receipt_ && Equal(FieldOf(note, "has_receipt"), Value::Bool(true));
    if (!Equal(FieldOf(note, "topic"), Value::Text(address_)) || (lost_receipt && past.is_blank)) {
      if (has_receipt_ && !past.is_blank) {
        return absl::FailedPreconditionError(Cat(topic,
                                                 " has what this stage wrote before, and it cannot "
                                                 "go on from that; write to a new topic"));
      }
      given_ = committed_;
      return false;
    }
    if (const Value& layout = FieldOf(note, "layout"); !Equal(layout, Value::Text(Layout()))) {
      return absl::FailedPreconditionError(Cat(topic, " was written in ", layout.as_text(),
                                               ", and would now get ", Layout(),
                                               "; write to a new topic"));
    }
    given_ = {FieldOf(note, "step").as_int(), FieldOf(note, "records").as_int()};
    if (lost_receipt && given_.step < history.last_step) {
      options_.cluster.Say(Cat("the brokers no longer know which step ", topic,
                               " had last, so those after step ", given_.step, " may be repeated"));
    }
    return true;
  }

  absl::Status Encode(Part part, const std::function<absl::Status()>& write) {
    constexpr std::chrono::milliseconds kLongestWait{100};
    constexpr size_t kMostBytes = size_t{16} << 20;
    RETURN_IF_ERROR(failure_);
    if (!publisher_) RETURN_IF_ERROR(Remembered(Start("").status()));
    if (outbox_.empty()) due_ = Clock::now() + kLongestWait;
    part_ = part;
    RETURN_IF_ERROR(Remembered(write()));
    const bool may_wait = !outbox_.empty() && outbox_.bytes() < kMostBytes && Clock::now() < due_;
    return may_wait ? absl::OkStatus() : Flush();
  }

  // After a failure the outbox may hold a part of a step, so nothing more is sent.
  absl::Status Remembered(const absl::Status& outcome) {
    return failure_ = options_.cluster.Signed(outcome);
  }

  // What an earlier run has committed is still encoded, since the encoder may have to remember it.
  void Take(std::string_view key, std::string_view value) {
    if (part_ == Part::kRecords) ++given_.records;
    if (part_ == Part::kStats || given_ > committed_) outbox_.Add(key, value);
  }

  const SinkOptions options_;
  const KeyWriter keys_;
  const bool compacts_;
  const std::unique_ptr<Sink> encoder_;
  Outbox outbox_;
  std::optional<Publisher> publisher_;

  std::string address_;  // Of the topic, with its cluster.
  bool has_receipt_ = false;
  Part part_ = Part::kStep;  // That is being encoded.
  Progress given_;
  Progress committed_;
  int64_t delivered_step_ = 0;
  Clock::time_point due_;
  absl::Status failure_;
};

}  // namespace

std::unique_ptr<Sink> NewSink(const SinkOptions& options, const SinkInputs& inputs) {
  return std::make_unique<KafkaSink>(options, inputs);
}

}  // namespace freshet::kafka
