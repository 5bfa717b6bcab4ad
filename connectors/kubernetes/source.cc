#include "connectors/kubernetes/source.h"

#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include <list>
#include <set>
#include <thread>

#include "connectors/formats/cdc/decoders.h"
#include "connectors/kubernetes/watcher.h"
#include "connectors/mailbox.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/text_list.h"

namespace freshet::kubernetes {
namespace {

struct Message {
  Record::Kind kind = Record::kRaw;
  std::string line;
};

Message ChangeLine(std::string_view op, const std::string& table, const Value& doc) {
  return {.line = ToJson(
              MakeObject({{"op", Value::Text(op)}, {"table", Value::Text(table)}, {"doc", doc}}))};
}

// What the streams of one source have in common.
struct Shared {
  SourceOptions options;
  std::shared_ptr<Login> login;
  Mailbox<std::vector<Message>> inbox;
  std::atomic<size_t> unlisted = 0;
  std::atomic<int64_t> relists = 0;

  // They stay in one batch.
  void Post(std::vector<Message> messages) {
    size_t bytes = 0;
    for (const Message& message : messages) bytes += message.line.size();
    inbox.Put(std::move(messages), bytes);
  }

  // All that had come when it was called, so that the timers cannot outrun the reads.
  absl::StatusOr<std::vector<Message>> Collect() {
    const Clock::time_point now = Clock::now();
    std::vector<Message> all;
    do {
      std::vector<Message> messages;
      RETURN_IF_ERROR(inbox.Take(messages).status());
      std::ranges::move(messages, std::back_inserter(all));
    } while (inbox.since() <= now);
    return all;
  }
};

// One selection, with the names that its changes go out under.
class Stream final : public Watcher::Listener {
 public:
  Stream(Shared& shared, const Selection& selection, std::set<std::string> names)
      : shared_(shared), selection_(selection), names_(std::move(names)) {}

  void Start() {
    thread_ = std::jthread([this](const std::stop_token& stop) {
      stop_ = stop;
      Client client(
          shared_.login, [&] { return stop.stop_requested(); },
          [this](const std::string& warning) { OnWarning(warning); });
      const absl::Status outcome =
          Watcher(selection_, shared_.options.page_size, client, *this).Run(stop);
      if (!outcome.ok()) shared_.inbox.Close(absl::FailedPreconditionError(Of(MessageOf(outcome))));
    });
  }
  void Stop() { thread_.request_stop(); }

  const std::set<std::string>& names() const { return names_; }
  Clock::time_point lost_since() const { return lost_since_; }  // The end of time if it watches.

 private:
  std::string Of(const std::string& news) const {
    return Cat("stage ", Quote(shared_.options.stage), ", watching ",
               selection_.resource.ToString(), ": ", news);
  }

  std::vector<Message> LinesOf(std::span<const Change> changes) const {
    std::vector<Message> lines;
    for (const Change& change : changes) {
      for (const std::string& name : names_)
        lines.push_back(
            ChangeLine(change.op == Change::kDelete ? "delete" : "upsert", name, change.doc));
    }
    return lines;
  }

  void PostWhenThereIsRoom(std::vector<Message> messages) {
    if (messages.empty()) return;
    while (!shared_.inbox.WaitForRoom(std::chrono::milliseconds(50))) {
      if (stop_.stop_requested()) break;
    }
    shared_.Post(std::move(messages));
  }

  void OnChanges(std::span<const Change> changes) override {
    PostWhenThereIsRoom(LinesOf(changes));
  }

  void OnFirstListEnd() override {
    if (--shared_.unlisted == 0) shared_.Post({{Record::kSnapshotEnd}});
  }

  // Unlike a transaction, a snapshot is not rejected whole for one object that a table refuses.
  void OnLaterList(std::span<const Change> difference) override {
    ++shared_.relists;
    std::vector<Message> lines = LinesOf(difference);
    if (!lines.empty() && shared_.unlisted == 0) {
      lines.insert(lines.begin(), {Record::kSnapshotBegin});
      lines.push_back({Record::kSnapshotEnd});
    }
    PostWhenThereIsRoom(std::move(lines));
  }

  void OnWatching() override {
    lost_since_ = Clock::time_point::max();
    if (!std::exchange(trouble_, "").empty()) shared_.options.defaults.notify(Of("connected"));
  }

  void OnTrouble(const std::string& cause) override {
    lost_since_ = std::min(lost_since(), Clock::now());
    if (std::exchange(trouble_, cause) != cause)
      shared_.options.defaults.notify(Of(cause + "; trying again"));
  }

  void OnWarning(const std::string& warning) override {
    shared_.options.defaults.notify(Of(warning));
  }

  Shared& shared_;
  const Selection& selection_;
  const std::set<std::string> names_;
  std::string trouble_;
  std::atomic<Clock::time_point> lost_since_ = Clock::now();
  std::stop_token stop_;
  std::jthread thread_;  // Last, so that it ends first.
};

class ClusterSource final : public Source {
 public:
  explicit ClusterSource(SourceOptions options)
      : shared_{std::move(options)}, ticks_due_(shared_.options.timers.size()) {}
  ~ClusterSource() override { std::ranges::for_each(streams_, &Stream::Stop); }

  absl::Status Open(const Targets& targets) {
    const std::vector<Selection>& selections = *shared_.options.selections;
    std::vector<std::set<std::string>> names(selections.size());
    for (const Target& target : targets) {
      if (target.spec->inputs.size() > 1) shared_table_ = target.spec->name;
      RETURN_IF_ERROR(Assign(target.name, names));
    }
    for (size_t i = 0; i < selections.size(); ++i) {
      if (names[i].empty()) names[i].insert(selections[i].name);
      streams_.emplace_back(shared_, selections[i], std::move(names[i]));
    }
    shared_.unlisted = streams_.size();
    if (streams_.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(Access access, FindAccess(shared_.options.access));
    shared_.login = std::make_shared<Login>(std::move(access));
    return absl::OkStatus();
  }

  absl::Status Resume(SourceHistory& history) override {
    history.refills = true;
    if (!shared_table_.empty()) {
      return Invalid("stage ", Quote(shared_.options.stage), " refills table ",
                     Quote(shared_table_),
                     " at each start, so with --state it must be its only input; give each input a "
                     "table, and join them with @union");
    }
    for (const Stream& stream : streams_) {
      for (const std::string& name : stream.names())
        shared_.Post({ChangeLine("truncate", name, kNull)});
    }
    return absl::OkStatus();
  }

  bool starts_with_snapshot() const override { return true; }
  int descriptor() const override { return shared_.inbox.descriptor(); }

  absl::StatusOr<State> Read(Batch& batch) override {
    Tick();
    if (!std::exchange(has_started_, true)) {
      std::ranges::for_each(streams_, &Stream::Start);
      if (streams_.empty()) shared_.Post({{Record::kSnapshotEnd}});
    }
    ASSIGN_OR_RETURN(std::vector<Message> messages, shared_.Collect());
    batch.file = shared_.options.stage;
    for (auto& [kind, line] : messages) {
      const size_t size = line.size();
      const std::string& text =
          batch.texts.emplace_back(std::move(line.append(JsonReader::kPadding, ' ')));
      batch.records.push_back({.kind = kind, .raw = {text.data(), size}});
    }
    if (streams_.empty() && ticks_due_.empty()) return State::kEnded;
    return batch.records.empty() ? State::kIdle : State::kFlowing;
  }

  Value Figures() const override {
    Clock::time_point lost_since = Clock::time_point::max();
    for (const Stream& stream : streams_) lost_since = std::min(lost_since, stream.lost_since());
    return MakeObject({{"connected", Value::Bool(lost_since == Clock::time_point::max())},
                       {"lag_seconds", SecondsSince(std::min(lost_since, shared_.inbox.since()))},
                       {"relists", Value::Int(shared_.relists)}});
  }

 private:
  // A table takes the selections of its very name, or else those of the same stem.
  absl::Status Assign(const std::string& table, std::vector<std::set<std::string>>& names) const {
    const SourceOptions& options = shared_.options;
    if (table == kEveryTable || std::ranges::count(options.timers, table, &Timer::name) != 0)
      return absl::OkStatus();
    std::vector<std::string> known;
    std::ranges::transform(*options.selections, std::back_inserter(known), &Selection::name);
    const bool is_exact = std::ranges::count(known, table) != 0;
    bool is_fed = false;
    for (size_t i = 0; i < known.size(); ++i) {
      const bool is_alike = KubernetesStem(known[i]) == KubernetesStem(table) ||
                            (*options.selections)[i].resource.ToString() == table;
      if (is_exact ? known[i] != table : !is_alike) continue;
      names[i].insert(table);
      is_fed = true;
    }
    if (is_fed) return absl::OkStatus();
    const std::string listed = absl::StrJoin(TextsOf(known, Quote), ", ");
    return Invalid("a table reads ", Quote(table), ", but `resources` has ",
                   known.empty() ? "nothing" : "only " + listed,
                   "; correct whichever is wrong, or name a resource for the table, as in "
                   "`{kind: KIND, as: ",
                   table, "}`");
  }

  void Tick() {
    for (size_t i = 0; i < ticks_due_.size(); ++i) {
      if (Clock::now() < ticks_due_[i]) continue;
      const Timer& timer = shared_.options.timers[i];
      ticks_due_[i] = Clock::now() + timer.period;
      const Value doc = MakeObject({{"metadata", MakeObject({{"name", Value::Text(timer.name)}})},
                                    {"at", Value::Of(Timestamp{absl::ToUnixMicros(absl::Now())})}});
      shared_.Post({ChangeLine("upsert", timer.name, doc)});
    }
  }

  Shared shared_;
  std::vector<Clock::time_point> ticks_due_;  // By timer.
  std::string shared_table_;                  // One that has other inputs too.
  bool has_started_ = false;
  std::list<Stream> streams_;
};

std::vector<Selection> SelectionsFor(const Targets& targets, const std::vector<Timer>& timers) {
  std::set<std::string> names;
  for (const Target& target : targets) names.insert(target.name);
  names.erase(kEveryTable);
  for (const Timer& timer : timers) names.erase(timer.name);
  std::vector<Selection> selections;
  for (const std::string& name : names) selections.emplace_back(Selection::Named(name)).name = name;
  return selections;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Source>> OpenSource(SourceOptions options, const Targets& targets) {
  const std::string prefix = Cat("stage ", Quote(options.stage), ": ");
  if (!options.selections) {
    options.selections = SelectionsFor(targets, options.timers);
    if (options.selections->empty() && options.timers.empty())
      return Invalid(prefix, "no table says what to watch; list the resources in its config");
  }
  for (Selection& selection : *options.selections) {
    if (selection.name_space.empty()) selection.name_space = options.name_space;
  }
  auto source = std::make_unique<ClusterSource>(std::move(options));
  if (const absl::Status opened = source->Open(targets); !opened.ok())
    return Invalid(prefix, MessageOf(opened));
  return source;
}

}  // namespace freshet::kubernetes
