// Reads a route some way ahead, so that workers run its stages on later batches while the caller
// uses the first. Reads come out in the source's order.
//
// A read waits in one queue after another. As it joins one, that queue's hops run on it: those that
// keep state at once, on the caller's thread, and the rest as one task.
//
// State: in each queue, a few reads for each worker. While the caller does not ask, none is added.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "dbsp/workers.h"
#include "pipeline/runtime/network.h"

namespace freshet {

class ReadAhead {
 public:
  ReadAhead(const Route& route, std::map<std::string, Tally>& tallies, dbsp::Workers& workers);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

  // Moves reads on while there is room. Unless `needed` is null, makes more while the source flows.
  void Fill(const std::vector<const Projection*>* needed) { Fill(queues_.size() - 1, needed); }

  bool empty() const { return queues_.back().reads.empty(); }
  // The batches of the oldest read, which has passed every hop. They last until Pop().
  std::span<Batch> Front();
  // Gives the state in which that read left the source.
  absl::StatusOr<Source::State> Pop();

 private:
  struct Read {
    std::vector<Batch> batches;
    std::vector<Tally> tallies;  // By hop.
    size_t bytes = 0;
    absl::StatusOr<Source::State> state;
    dbsp::Workers::Task task;
    bool started = false;
  };

  struct Queue {
    std::vector<size_t> ordered_hops;
    std::vector<size_t> parallel_hops;
    std::deque<std::unique_ptr<Read>> reads;
    size_t bytes = 0;
  };

  bool HasRoom(const Queue& queue) const;
  void Fill(size_t index, const std::vector<const Projection*>* needed);
  std::unique_ptr<Read> ReadSource(const std::vector<const Projection*>& needed);
  void Join(Queue& queue, std::unique_ptr<Read> joining);
  void Finish(Queue& queue);
  static std::unique_ptr<Read> Leave(Queue& queue);
  void RunHops(std::span<const size_t> hops, Read& read, size_t worker);

  const Route& route_;
  dbsp::Workers& workers_;
  std::vector<Tally*> tallies_;                                      // By hop; null for none.
  std::vector<std::vector<std::unique_ptr<Transform>>> transforms_;  // By worker and hop.
  std::deque<Queue> queues_;
  std::vector<std::unique_ptr<Read>> spare_;
  size_t batches_ = 1;   // In each read.
  bool flowing_ = true;  // No read that is in a queue left the source idle or ended.
};

}  // namespace freshet
