#include "pipeline/runtime/runner.h"

#include <algorithm>

#include "pipeline/runtime/desk.h"
#include "pipeline/runtime/read_ahead.h"
#include "pipeline/runtime/reception.h"

namespace freshet {
namespace {

// A route that is being run.
struct Feed {
  const Route* route = nullptr;
  std::vector<Transactions> transactions;  // By exit.
  std::unique_ptr<ReadAhead> ahead;        // While it is being read.
  Source::State state = Source::State::kFlowing;

  bool ended() const { return state == Source::State::kEnded; }

  void TakeAdvances(std::vector<Advance>& advances) {
    const size_t first = advances.size();
    for (size_t exit = 0; exit < transactions.size(); ++exit) {
      Cursor& cursor = transactions[exit].cursor();
      if (!transactions[exit].is_open()) cursor.Settle();
      for (auto& [origin, bookmark] : cursor.TakeSettled())
        advances.push_back(
            {route->source.get(), &route->exits[exit], origin, bookmark, UINT64_MAX});
    }
    for (Advance& advance : std::span(advances).subspan(first)) {
      for (Transactions& each : transactions)
        advance.by_all = std::min(advance.by_all, each.cursor().TakenTo(advance.origin));
    }
  }
};

class Runner {
 public:
  Runner(Engine& engine, Network& network, Monitor& monitor, const RunOptions& options)
      : engine_(engine),
        network_(network),
        options_(options),
        sinks_(network, engine),
        direct_(sinks_),
        courier_(options.courier == nullptr ? direct_ : *options.courier),
        stepper_(engine, courier_, monitor, options, [this] { return TakeAdvances(); }),
        reception_(engine, network, stepper_, courier_, monitor, options),
        floor_(engine, network, stepper_) {}

  absl::StatusOr<RunSummary> Run() {
    OpenFeeds();
    const absl::Status outcome = ReadAll();
    // Whatever ended the input, what was accepted before it is delivered.
    if (outcome.ok()) stepper_.OweStepIfFirst();
    absl::Status delivered = stepper_.has_failed() ? absl::OkStatus() : stepper_.Seal();
    delivered.Update(courier_.Flush());
    if (delivered.ok()) delivered = courier_.Finish();
    if (!delivered.ok()) return stepper_.has_failed() && !outcome.ok() ? outcome : delivered;
    const absl::Status reported = sinks_.WriteStats(stepper_.summary().steps, true);
    RETURN_IF_ERROR(outcome);
    RETURN_IF_ERROR(reported);
    reception_.WarnOfUnseenColumns();
    return stepper_.summary();
  }

 private:
  bool Stopping() const { return options_.stop != nullptr && options_.stop->load(); }

  bool HasGivenEnough(const Source& source) const {
    return options_.ends_with_snapshots && source.starts_with_snapshot() &&
           !stepper_.Awaits(source);
  }
  bool WillResume(const Feed& feed) const {
    return courier_.is_durable() && feed.route->source->can_read_again();
  }

  // A server's snapshot is joined with what the files have, so those are awaited with it.
  void OpenFeeds() {
    const bool has_snapshot = std::ranges::any_of(
        network_.routes, [](const Route& route) { return route.source->starts_with_snapshot(); });
    for (const Route& route : network_.routes) {
      Feed& feed = feeds_.emplace_back(Feed{&route});
      for (const Route::Exit& exit : route.exits) feed.transactions.emplace_back(exit, reception_);
      if (route.source->starts_with_snapshot() || (has_snapshot && !route.source->takes_turns()))
        stepper_.Await(*route.source);
    }
  }

  absl::Status ReadAll() {
    for (bool last = false; !last;) {
      last = Stopping();
      ASSIGN_OR_RETURN(const Source::State state, DrainEach());
      if (state == Source::State::kEnded && options_.desk == nullptr) break;
      if (!Stopping()) RETURN_IF_ERROR(Attend());
      if (state != Source::State::kFlowing && !last) RETURN_IF_ERROR(Pause());
    }
    for (Feed& feed : feeds_) {
      for (Transactions& each : feed.transactions) RETURN_IF_ERROR(each.Stop(WillResume(feed)));
    }
    return absl::OkStatus();
  }

  // Gives the state of the liveliest.
  absl::StatusOr<Source::State> DrainEach() {
    Source::State state = Source::State::kEnded;
    for (Feed& feed : feeds_) {
      RETURN_IF_ERROR(Drain(feed));
      if (feed.ended()) continue;
      if (state != Source::State::kFlowing) state = feed.state;
      if (feed.route->holds_up_others) break;
    }
    return state;
  }

  absl::Status Pause() {
    if (engine_.HasRetries()) stepper_.OweStep();
    RETURN_IF_ERROR(stepper_.Settle());
    reception_.WarnOfUnseenColumns();
    std::vector<int> live;
    if (options_.desk != nullptr && !stepper_.awaits_any())
      live.push_back(options_.desk->descriptor());
    for (const Feed& feed : feeds_) {
      if (feed.ended()) continue;
      live.push_back(feed.route->source->descriptor());
      if (feed.route->holds_up_others) break;
    }
    if (!Stopping()) WaitForAny(live);
    return absl::OkStatus();
  }

  absl::Status Attend() {
    if (options_.desk == nullptr || stepper_.awaits_any()) return absl::OkStatus();
    if (std::ranges::all_of(feeds_, &Feed::ended)) {
      if (options_.between_reads) options_.between_reads();
      RETURN_IF_ERROR(sinks_.WriteStats(stepper_.summary().steps, false));
    }
    stepper_.OweStepIfFirst();
    return options_.desk->Attend(floor_);
  }

  void Begin(Feed& feed) {
    feed.route->source->NoteHeldKeys([&](uint32_t table) { return engine_.Keys(table); });
    feed.ahead = std::make_unique<ReadAhead>(*feed.route, network_.tallies, engine_.workers());
  }

  // Takes all that the source has for now; but a pipe may never run dry, so it gets only a turn. A
  // run that is stopping still takes what it has read, if that would otherwise be lost.
  absl::Status Drain(Feed& feed) {
    constexpr int kReadsInTurn = 256;
    const bool is_lasting = feed.route->source->can_read_again();
    const bool takes_turns = feed.route->source->takes_turns();
    for (int reads = 0; !feed.ended() && (!takes_turns || reads < kReadsInTurn || Stopping());
         ++reads) {
      if (feed.ahead == nullptr) Begin(feed);
      if (Stopping() && is_lasting) break;
      if (options_.between_reads) options_.between_reads();
      const bool hands_over = Stopping() && feed.route->source->HandsOver();
      feed.ahead->Fill(Stopping() && !hands_over ? nullptr : &reception_.Needed());
      if (feed.ahead->empty()) break;
      RETURN_IF_ERROR(TakeRead(feed));
      if (feed.state == Source::State::kIdle && !hands_over) break;
    }
    if (!feed.ended()) return absl::OkStatus();
    feed.ahead.reset();
    stepper_.NoteCaughtUp(*feed.route->source);
    for (Transactions& each : feed.transactions) RETURN_IF_ERROR(each.End(WillResume(feed)));
    return absl::OkStatus();
  }

  absl::Status TakeRead(Feed& feed) {
    RETURN_IF_ERROR(reception_.Take(*feed.route, feed.transactions, feed.ahead->Front()));
    ASSIGN_OR_RETURN(feed.state, feed.ahead->Pop());
    if (HasGivenEnough(*feed.route->source)) feed.state = Source::State::kEnded;
    RETURN_IF_ERROR(courier_.is_full() ? stepper_.Seal() : courier_.Poll());
    RETURN_IF_ERROR(sinks_.WriteStats(stepper_.summary().steps, false));
    return options_.desk != nullptr && options_.desk->is_open() ? Attend() : absl::OkStatus();
  }

  std::vector<Advance> TakeAdvances() {
    std::vector<Advance> advances;
    for (Feed& feed : feeds_) feed.TakeAdvances(advances);
    return advances;
  }

  Engine& engine_;
  Network& network_;
  const RunOptions& options_;
  Dispatcher sinks_;
  DirectCourier direct_;
  Courier& courier_;
  Stepper stepper_;
  Reception reception_;
  Floor floor_;
  std::vector<Feed> feeds_;  // Last, since their workers use the reception's projections.
};

}  // namespace

absl::StatusOr<RunSummary> Run(Engine& engine, Network& network, Monitor& monitor,
                               const RunOptions& options) {
  return Runner(engine, network, monitor, options).Run();
}

}  // namespace freshet
