#include "connectors/kubernetes/sink.h"

#include <map>
#include <thread>

#include "connectors/formats/lenient.h"
#include "connectors/grace.h"
#include "connectors/kubernetes/writer.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/spec/operator/objects.h"

namespace freshet::kubernetes {
namespace {

// The view's key, whichever order its spec gives the two.
Value KeyOf(const Value& doc) {
  return Value::List({MetadataOf(doc, "namespace"), MetadataOf(doc, "name")});
}

// Something that is tried until it works.
struct Attempts {
  Clock::time_point due;
  Backoff backoff = NewBackoff();
  absl::Status trouble;

  // Whether the cause is news.
  bool NoteFailure(const absl::Status& cause) {
    due = Clock::now() + backoff.After();
    return std::exchange(trouble, cause) != cause;
  }
};

class ClusterSink final : public Sink {
 public:
  ClusterSink(SinkOptions options, Access access)
      : options_(std::move(options)),
        address_(access.server),
        client_(
            std::make_shared<Login>(std::move(access)), [this] { return grace_.IsOver(); },
            [this](const std::string& warning) { Tell(warning); }) {}

  absl::StatusOr<bool> Resume(const SinkHistory& history) override {
    is_durable_ = is_replaying_ = true;
    if (!Equal(FieldOf(history.note, "target"), Target())) return false;
    ASSIGN_OR_RETURN(const std::vector<Delta> shown, history.shown(options_.view));
    for (const Delta& delta : shown) shown_[KeyOf(delta.doc)] = delta.doc;
    for (const Value& each : ItemsOf(FieldOf(history.note, "pending"))) {
      const Value key = KeyOf(FieldOf(each, "doc"));
      Duty& duty = (pending_[key] = {.duty = {FieldOf(each, "doc"), !shown_.contains(key)}}).duty;
      std::ranges::copy(ItemsOf(FieldOf(each, "earlier")), std::back_inserter(duty.earlier));
      if (!duty.is_deleted) duty.earlier.push_back(duty.doc);  // It may have been written since.
    }
    return true;
  }

  absl::StatusOr<Value> Confirm() override {
    is_replaying_ = false;
    std::vector<Value> pending;
    pending.reserve(pending_.size());
    for (const auto& [key, each] : pending_) {
      pending.push_back(
          MakeObject({{"doc", each.duty.doc}, {"earlier", Value::List(each.duty.earlier)}}));
    }
    return MakeObject({{"target", Target()}, {"pending", Value::List(pending)}});
  }

  absl::Status Write(const StepResult& result) override {
    step_ = result.step;
    for (const ViewChange& change : result.views) {
      for (const Delta& delta : change.deltas.deletes) Queue(delta.doc, true);
      for (const Delta& delta : change.deltas.upserts) Queue(delta.doc, false);
    }
    return Flush();
  }

  absl::Status Flush() override {
    if (is_replaying_) return absl::OkStatus();  // Or old versions would come and go again.
    ResyncIfDue();
    if (Clock::now() < std::max(server_.due, first_due_) || grace_.IsOver())
      return absl::OkStatus();
    const absl::Status outcome = WriteWhatIsDue();
    if (outcome.ok() || absl::IsCancelled(outcome)) return absl::OkStatus();
    if (!writer_ && !MayPass(outcome)) return absl::FailedPreconditionError(Of(MessageOf(outcome)));
    if (server_.NoteFailure(outcome)) Tell(MessageOf(outcome) + "; trying again");
    return absl::OkStatus();
  }

  // It waits for a server that is away or busy, but not for one that refuses.
  absl::Status Finish() override {
    for (auto& each : pending_) each.second.attempts.due = {};
    first_due_ = server_.due = {};
    RETURN_IF_ERROR(Flush());
    while (IsWorthWaiting() && !options_.defaults.is_stopping()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      RETURN_IF_ERROR(Flush());
    }
    if (pending_.empty()) return absl::OkStatus();
    const std::string left = Cat("writes that are still pending: ", pending_.size());
    if (!options_.defaults.is_stopping()) return absl::FailedPreconditionError(Of(left));
    Tell(left + (is_durable_ ? "; the next run makes them" : ""));
    return absl::OkStatus();
  }

  int64_t acknowledged_step() const override {
    int64_t step = step_;
    for (const auto& each : pending_) step = std::min(step, each.second.step - 1);
    return step;
  }

  Value Figures() const override {
    Clock::time_point since = Clock::time_point::max();
    for (const auto& each : pending_) since = std::min(since, each.second.since);
    return MakeObject({{"connected", Value::Bool(writer_ && server_.trouble.ok())},
                       {"lag_seconds", SecondsSince(since)},
                       {"pending", Value::Int(std::ssize(pending_))},
                       {"writes", Value::Int(writer_ ? writer_->writes() : 0)}});
  }

 private:
  struct Pending {
    Duty duty;
    Attempts attempts;
    int64_t step = 0;  // The first that it stands for.
    Clock::time_point since = Clock::now();
  };

  Value Target() const {
    return Value::Text(Cat(options_.patches ? "Patcher " : "Updater ", options_.resource.ToString(),
                           " at ", address_));
  }
  std::string Of(const std::string& news) const {
    return Cat("stage ", Quote(options_.stage), ", writing ", options_.resource.ToString(), ": ",
               news);
  }
  void Tell(const std::string& news) const { options_.defaults.notify(Of(news)); }

  bool IsWorthWaiting() const {
    return std::ranges::any_of(pending_, [&](const auto& each) {
      const absl::Status& own = each.second.attempts.trouble;
      return !server_.trouble.ok() || absl::IsUnavailable(own) || absl::IsAborted(own);
    });
  }

  void Queue(const Value& doc, bool is_deleted) {
    const Value key = KeyOf(doc);
    const auto [entry, is_new] = pending_.try_emplace(key, Pending{.step = step_});
    Duty& duty = entry->second.duty;
    // What was shown has been written unless it is still pending; but a run that was killed may
    // have written any of the steps that come again.
    const auto before = shown_.find(key);
    if (options_.patches && before != shown_.end() && (is_new || is_replaying_))
      duty.earlier.push_back(before->second);
    duty.doc = doc;
    duty.is_deleted = is_deleted;
    if (is_deleted) {
      shown_.erase(key);
    } else {
      shown_[key] = doc;
    }
    first_due_ = entry->second.attempts.due = {};
  }

  void ResyncIfDue() {
    if (!options_.resync || Clock::now() < last_resync_ + *options_.resync) return;
    last_resync_ = Clock::now();
    for (const auto& [key, doc] : shown_) {
      if (!pending_.contains(key)) Queue(doc, false);
    }
  }

  // Fails if the trouble is with the server, and not with one object.
  absl::Status WriteWhatIsDue() {
    if (!writer_) {
      ASSIGN_OR_RETURN(Resource resource, Discover(client_, options_.resource));
      writer_.emplace(client_, std::move(resource), options_.patches);
    }
    for (const bool deletes : {true, false}) {
      for (auto each = pending_.begin(); each != pending_.end();) {
        const auto entry = each++;
        if (entry->second.duty.is_deleted != deletes) continue;
        ASSIGN_OR_RETURN(const bool is_done, Attempt(entry->second));
        if (is_done) pending_.erase(entry);
      }
    }
    first_due_ = Clock::time_point::max();
    for (const auto& each : pending_) first_due_ = std::min(first_due_, each.second.attempts.due);
    if (!std::exchange(server_, {}).trouble.ok()) Tell("connected");
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Attempt(Pending& pending) {
    if (Clock::now() < pending.attempts.due) return false;
    const absl::Status outcome = writer_->Fulfil(pending.duty);
    if (outcome.ok()) return true;
    if (absl::IsUnauthenticated(outcome) || absl::IsCancelled(outcome)) return outcome;
    // A request can time out for reasons of its own, such as a webhook.
    if (absl::IsUnavailable(outcome)) RETURN_IF_ERROR(client_.Get("/api").status());
    if (pending.attempts.NoteFailure(outcome)) {
      const auto [name_space, name] = NameOf(pending.duty.doc);
      Tell(Cat(Quote(name_space.empty() ? name : Cat(name_space, "/", name)),
               " stays pending: ", MessageOf(outcome)));
    }
    return false;
  }

  const SinkOptions options_;
  const std::string address_;
  Grace grace_{options_.defaults.is_stopping, std::chrono::seconds(3)};
  Client client_;
  std::optional<Writer> writer_;  // Once the server has been found.
  Attempts server_;

  std::map<Value, Value, ValueLess> shown_;  // By KeyOf(), as is the next.
  std::map<Value, Pending, ValueLess> pending_;
  Clock::time_point first_due_;  // No pending write is due before.
  Clock::time_point last_resync_ = Clock::now();
  int64_t step_ = 0;
  bool is_durable_ = false;
  bool is_replaying_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Sink>> OpenSink(SinkOptions options) {
  absl::StatusOr<Access> access = FindAccess(options.access);
  if (!access.ok())
    return Invalid("stage ", Quote(options.stage), ": ", MessageOf(access.status()));
  return std::make_unique<ClusterSink>(std::move(options), *std::move(access));
}

}  // namespace freshet::kubernetes
