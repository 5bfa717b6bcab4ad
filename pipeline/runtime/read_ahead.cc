#include "pipeline/runtime/read_ahead.h"

#include <algorithm>

namespace freshet {
namespace {

// Enough to keep a worker busy while the caller ends a step.
constexpr size_t kReadsPerWorker = 16;
constexpr size_t kMostBytes = size_t{32} << 20;

// Counts what a hop gave, and signs what it has to report.
int64_t CountGiven(Batch& batch, size_t hop) {
  int64_t given = 0;
  for (Record& record : batch.records) {
    given += record.is_data() ? 1 : 0;
    if (record.kind >= Record::kUnreadable && record.hop == UINT16_MAX)
      record.hop = static_cast<uint16_t>(hop);
  }
  return given;
}

// The records' text stays where it is.
void Fork(const Batch& from, Batch& to) {
  to.needed = from.needed;
  to.records = from.records;
  to.file = from.file;
  to.stream = from.stream;
  to.ends_stream = from.ends_stream;
  to.layout = from.layout;
  to.origin = from.origin;
  to.note = from.note;
  to.used = from.used;
}

bool FlowsOn(const absl::StatusOr<Source::State>& state) {
  return state.ok() && *state == Source::State::kFlowing;
}

}  // namespace

ReadAhead::ReadAhead(const Route& route, std::map<std::string, Tally>& tallies,
                     dbsp::Workers& workers)
    : route_(route), workers_(workers), transforms_(workers.count()) {
  for (auto& own : transforms_) own.resize(route.hops.size());
  for (const Route::Hop& hop : route.hops) {
    batches_ = std::max(batches_, hop.batch + 1);
    queues_.resize(std::max(queues_.size(), hop.queue + 1));
    Queue& queue = queues_[hop.queue];
    if (hop.make)
      (hop.keeps_state ? queue.ordered_hops : queue.parallel_hops).push_back(tallies_.size());
    tallies_.push_back(hop.counts ? &tallies[hop.stage] : nullptr);
  }
}

ReadAhead::~ReadAhead() {
  for (const Queue& queue : queues_) {
    for (const std::unique_ptr<Read>& read : queue.reads) workers_.Cancel(read->task);
  }
}

bool ReadAhead::HasRoom(const Queue& queue) const {
  if (queue.reads.empty()) return true;
  // What a pipe has given must be used before a run can stop.
  const size_t helpers =
      std::min(workers_.count() - 1, route_.source->can_read_again() ? SIZE_MAX : 1);
  return queue.bytes < kMostBytes && queue.reads.size() < kReadsPerWorker * helpers;
}

void ReadAhead::Fill(size_t index, const std::vector<const Projection*>* needed) {
  Queue& queue = queues_[index];
  while (HasRoom(queue)) {
    if (index == 0) {
      if (needed == nullptr || !flowing_) return;
      Join(queue, ReadSource(*needed));
      continue;
    }
    Fill(index - 1, needed);
    Queue& before = queues_[index - 1];
    if (before.reads.empty()) return;
    Finish(before);
    Join(queue, Leave(before));
  }
}

std::unique_ptr<ReadAhead::Read> ReadAhead::ReadSource(
    const std::vector<const Projection*>& needed) {
  if (spare_.empty()) spare_.push_back(std::make_unique<Read>());
  std::unique_ptr<Read> read = std::move(spare_.back());
  spare_.pop_back();
  read->batches.resize(batches_);
  read->tallies.assign(route_.hops.size(), {});
  Batch& batch = read->batches[0];
  batch.needed = needed;
  batch.ends_stream = false;
  batch.origin.clear();
  batch.used = 0;
  const Stopwatch watch(read->tallies[0]);
  read->state = route_.source->Read(batch);
  flowing_ = FlowsOn(read->state);
  read->bytes = batch.bytes.size();
  read->tallies[0].out = CountGiven(batch, 0);
  return read;
}

void ReadAhead::Join(Queue& queue, std::unique_ptr<Read> joining) {
  Read& read = *queue.reads.emplace_back(std::move(joining));
  RunHops(queue.ordered_hops, read, 0);
  for (const Batch& batch : read.batches) read.bytes = std::max(read.bytes, batch.bytes.size());
  queue.bytes += read.bytes;
  // The caller is about to wait for the first, so it does that one itself.
  read.started = queue.reads.size() > 1 && !queue.parallel_hops.empty() && FlowsOn(read.state);
  if (!read.started) return;
  read.task.work = [this, &queue, &read](size_t worker) {
    RunHops(queue.parallel_hops, read, worker);
  };
  workers_.Start(read.task);
}

void ReadAhead::Finish(Queue& queue) {
  Read& read = *queue.reads.front();
  read.started ? workers_.Finish(read.task) : RunHops(queue.parallel_hops, read, 0);
}

std::unique_ptr<ReadAhead::Read> ReadAhead::Leave(Queue& queue) {
  std::unique_ptr<Read> read = std::move(queue.reads.front());
  queue.reads.pop_front();
  queue.bytes -= read->bytes;
  return read;
}

void ReadAhead::RunHops(std::span<const size_t> hops, Read& read, size_t worker) {
  for (const size_t index : hops) {
    const Route::Hop& hop = route_.hops[index];
    Batch& batch = read.batches[hop.batch];
    if (hop.batch != hop.from) Fork(read.batches[hop.from], batch);
    if (batch.records.empty() && !(hop.keeps_state && batch.ends_stream)) continue;
    Tally& tally = read.tallies[index];
    const Stopwatch watch(tally);
    tally.in = std::ranges::count_if(batch.records, &Record::is_data);
    std::unique_ptr<Transform>& transform = transforms_[worker][index];
    if (transform == nullptr) transform = hop.make();
    transform->Apply(batch);
    tally.out = CountGiven(batch, index);
  }
}

std::span<Batch> ReadAhead::Front() {
  Finish(queues_.back());
  return queues_.back().reads.front()->batches;
}

absl::StatusOr<Source::State> ReadAhead::Pop() {
  Read& read = *spare_.emplace_back(Leave(queues_.back()));
  // A source that decodes gives what its decoder does.
  if (route_.hops.size() > 1 && route_.hops[1].stage == route_.hops[0].stage)
    read.tallies[0].out = 0;
  for (size_t hop = 0; hop < tallies_.size(); ++hop) {
    if (tallies_[hop] != nullptr) *tallies_[hop] += read.tallies[hop];
  }
  for (Batch& batch : read.batches) {
    batch.records.clear();
    batch.texts.clear();
  }
  if (read.bytes > kMostBytes / kReadsPerWorker) read.batches.clear();
  if (!FlowsOn(read.state)) flowing_ = true;
  return read.state;
}

}  // namespace freshet
