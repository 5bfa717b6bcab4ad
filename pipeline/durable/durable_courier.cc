#include "pipeline/durable/durable_courier.h"

#include "pipeline/durable/bookmarks.h"
#include "pipeline/durable/revised.h"

namespace freshet::durable {
namespace {

// How far the engine may run ahead of the disk.
constexpr size_t kMostSealedRows = 200'000;
constexpr size_t kMostSealedParcels = 1024;
constexpr size_t kFullParcelBytes = size_t{8} << 20;
constexpr size_t kBytesLikeARow = 128;

// What a crash makes the sinks do again.
constexpr std::chrono::milliseconds kConfirmationInFlow{1000};
constexpr std::chrono::milliseconds kConfirmationInPause{200};
constexpr size_t kMostUnconfirmedRows = 1'000'000;

}  // namespace

DurableCourier::DurableCourier(Archive& archive, Engine& engine, Network& network,
                               std::set<std::string> resting)
    : archive_(archive),
      engine_(engine),
      network_(network),
      sinks_(network, engine),
      resting_(std::move(resting)),
      shown_(archive),
      committer_(archive) {}

absl::Status DurableCourier::Reject(int64_t step, const Error& error) {
  open_.AddRejection(step, error);
  open_bytes_ += open_.before_step.back().BoxedBytes();
  return absl::OkStatus();
}

absl::Status DurableCourier::PassOn(size_t outlet, std::span<const Record> records,
                                    Carries carries) {
  if (records.empty()) return absl::OkStatus();
  open_.AddRecords(network_.outlets[outlet].stage, records, carries);
  for (const Record& record : records) open_bytes_ += kBytesLikeARow + record.raw.size();
  return absl::OkStatus();
}

void DurableCourier::Substitute(const std::string& stage, StepResult step) {
  open_.in_place_of_step[stage] = std::move(step);
}

bool DurableCourier::is_full() const { return open_bytes_ >= kFullParcelBytes; }

absl::Status DurableCourier::Seal(std::optional<StepResult> step, std::vector<Advance> advances) {
  if (has_failed_ || (!step && advances.empty() && open_.before_step.empty()))
    return absl::OkStatus();
  size_t rows = std::exchange(open_bytes_, 0) / kBytesLikeARow;
  std::map<Collection, dbsp::Postings> postings;
  postings[{Collection::kBookmarks}] = PostingsOf(advances);
  std::optional<Revised> revised;
  if (step) {
    if (auto retired = engine_.ledgers().TakeRevision())
      revised.emplace(engine_, *std::move(retired));
    std::erase_if(step->views,
                  [&](const ViewChange& each) { return resting_.contains(each.view); });
    postings[{Collection::kRun}] = {{Value::Text(kStepKey), Value::Int(step->step)},
                                    {Value::Text(kClockKey), Value::Of(step->clock)}};
    for (auto& [name, ledger] : engine_.ledgers().all()) postings[name] = ledger.Take();
    for (const ViewChange& change : step->views)
      rows += change.deltas.deletes.size() + change.deltas.upserts.size();
  }
  std::erase_if(postings, [](const auto& each) { return each.second.empty(); });
  for (const auto& [collection, each] : postings) {
    rows += each.size();
    if (collection.is_of_table()) table_changes_ += each.size();
  }
  open_.number = ++parcels_;
  open_.step = std::move(step);
  const auto parcel = std::make_shared<Parcel>(std::exchange(open_, {}));
  last_job_ = committer_.Submit(
      [this, parcel, revised = std::move(revised), postings = std::move(postings)] {
        if (revised) RETURN_IF_ERROR(revised->PostTo(archive_));
        for (const auto& [collection, each] : postings) archive_.Post(collection, each);
        parcel->AddToLog(archive_);
        return absl::OkStatus();
      });
  sealed_.push_back({last_job_, parcel, std::move(advances), rows});
  sealed_rows_ += rows;
  // The newest is never waited for, so even the largest step overlaps the next.
  while (sealed_.size() > kMostSealedParcels ||
         (sealed_.size() > 1 && sealed_rows_ > kMostSealedRows))
    RETURN_IF_ERROR(DeliverUpTo(sealed_.front().job));
  return Poll();
}

absl::Status DurableCourier::StopIfFailed(absl::Status outcome) {
  if (!outcome.ok()) has_failed_ = true;
  return outcome;
}

absl::Status DurableCourier::DeliverUpTo(int64_t job) {
  if (has_failed_) return absl::OkStatus();
  const absl::StatusOr<int64_t> committed = committer_.WaitFor(job);
  RETURN_IF_ERROR(StopIfFailed(committed.status()));
  for (; !sealed_.empty() && sealed_.front().job <= *committed; sealed_.pop_front()) {
    Sealed& next = sealed_.front();
    std::ranges::for_each(next.advances, &Advance::Acknowledge);
    RETURN_IF_ERROR(StopIfFailed(next.parcel->Deliver(network_.outlets, sinks_)));
    delivered_.push_back(std::move(next.parcel));
    sealed_rows_ -= next.rows;
    delivered_rows_ += next.rows;
  }
  return ConfirmAfter(delivered_rows_ > kMostUnconfirmedRows ? Clock::duration()
                                                             : kConfirmationInFlow);
}

absl::Status DurableCourier::ConfirmAfter(Clock::duration period) {
  if (has_failed_ || delivered_.empty() || Clock::now() - confirmed_ < period)
    return absl::OkStatus();
  dbsp::Postings notes;
  for (const Outlet& outlet : network_.outlets) {
    if (outlet.is_transient) continue;
    // A sync that has failed may succeed the next time, with its data gone.
    absl::StatusOr<Value> note = outlet.sink->Confirm();
    RETURN_IF_ERROR(StopIfFailed(note.status()));
    notes.push_back({Value::Text(outlet.stage), *std::move(note)});
  }
  last_job_ =
      committer_.Submit([this, notes = std::move(notes), parcels = std::exchange(delivered_, {})] {
        archive_.Post({Collection::kNotes}, notes);
        return shown_.Confirm(parcels);
      });
  delivered_rows_ = 0;
  confirmed_ = Clock::now();
  return absl::OkStatus();
}

absl::Status DurableCourier::Flush() {
  RETURN_IF_ERROR(DeliverUpTo(sealed_.empty() ? 0 : sealed_.back().job));
  if (has_failed_) return absl::OkStatus();
  RETURN_IF_ERROR(StopIfFailed(sinks_.Flush()));
  return ConfirmAfter(kConfirmationInPause);
}

absl::Status DurableCourier::Finish() {
  if (has_failed_) return absl::OkStatus();
  absl::Status finished = sinks_.Finish();
  RETURN_IF_ERROR(ConfirmAfter({}));
  RETURN_IF_ERROR(committer_.WaitFor(last_job_).status());
  RETURN_IF_ERROR(archive_.Settle());
  const bool mostly_added = engine_.table_rows() >= first_table_rows_ + table_changes_ / 2;
  RETURN_IF_ERROR(archive_.ShedDeadRows(mostly_added));
  return finished;
}

}  // namespace freshet::durable
