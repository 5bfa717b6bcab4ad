// Reads a source some way ahead, so that workers decode and admit later batches while the caller
// uses the first. Batches come out in the source's order.
//
// State: a few batches for each worker. While the caller does not ask, nothing more is read.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "dbsp/workers.h"
#include "pipeline/runtime/source.h"

namespace freshet {

class ReadAhead {
 public:
  ReadAhead(Source& source, std::span<const Intake> tables, dbsp::Workers& workers);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

  // Reads while there is room, and the source flows.
  void Fill(std::span<const Projection* const> needed);

  bool empty() const { return reads_.empty(); }
  // The oldest read, whose changes are admitted or refused. It lasts until Pop().
  std::span<Record> Front();
  // Gives the state in which that read left the source.
  absl::StatusOr<Source::State> Pop();

 private:
  struct Read {
    Batch batch;
    absl::StatusOr<Source::State> state;
    dbsp::Workers::Task task;
    bool started = false;
  };

  bool HasRoom() const;
  void Prepare(Batch& batch, size_t worker);

  Source& source_;
  std::span<const Intake> tables_;
  dbsp::Workers& workers_;
  std::vector<std::unique_ptr<Decoder>> decoders_;  // By worker.
  std::deque<std::unique_ptr<Read>> reads_;
  std::vector<std::unique_ptr<Read>> spare_;
  size_t bytes_ = 0;
};

}  // namespace freshet
