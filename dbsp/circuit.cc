#include "dbsp/circuit.h"

#include <algorithm>

namespace freshet::dbsp {

void Circuit::Enrol(const std::shared_ptr<Operator>& op) {
  op->order_ = next_order_++;
  fresh_.push_back(op);
}

void Circuit::Wake(Operator& op, size_t shard) {
  if (std::exchange(op.shards_[shard].awake, true)) return;
  if (op.awake_shards_.empty()) {
    awake_.push_back(&op);
    std::ranges::push_heap(awake_, RunsLater);
  }
  op.awake_shards_.push_back(shard);
}

void Circuit::Run(Operator& op, Context& context) {
  for (const size_t shard : op.awake_shards_) {
    const bool waited = op.shards_[shard].waits;
    Time(op, [&] { op.Step(shard, context); });
    if (op.shards_[shard].waits && !waited) waiting_.emplace_back(&op, shard);
    ++op.figures_.runs;
    op.shards_[shard].awake = false;
    for (Row& fault : op.faults(shard)) {
      op.held_faults_.Add(fault.doc, fault.weight);
      faults_.push_back(std::move(fault));
    }
    op.faults(shard).clear();
  }
  op.awake_shards_.clear();
  op.fresh_ = false;

  for (const size_t shard : op.written_shards_) {
    const size_t rows = op.OutputSize(shard);
    if (rows == 0) continue;
    op.figures_.rows_out += static_cast<int64_t>(rows);
    for (Operator* reader : op.readers_) Wake(*reader, shard);
  }
  unsettled_.push_back(&op);
}

void Circuit::RunAwake(Context& context) {
  for (const std::weak_ptr<Operator>& fresh : std::exchange(fresh_, {})) {
    const std::shared_ptr<Operator> op = fresh.lock();
    for (size_t shard = 0; op != nullptr && shard < shards_; ++shard) Wake(*op, shard);
  }
  while (!awake_.empty()) {
    std::ranges::pop_heap(awake_, RunsLater);
    Operator& op = *awake_.back();
    awake_.pop_back();
    Run(op, context);
  }
  for (Operator* op : unsettled_) {
    for (const size_t shard : op->written_shards_) {
      Time(*op, [&] { op->Settle(shard); });
      op->shards_[shard].written = false;
    }
    op->written_shards_.clear();
  }
  unsettled_.clear();
}

void Circuit::Pass(Context& context) {
  context.last_pass = false;
  RunAwake(context);
}

ZSet Circuit::Step(Context& context) {
  for (const auto& [op, shard] : waiting_) Wake(*op, shard);
  waiting_.clear();
  context.last_pass = true;
  RunAwake(context);
  Consolidate(faults_);
  return std::exchange(faults_, {});
}

ZSet Circuit::Fill(Context& context) {
  for (const std::weak_ptr<Operator>& fresh : fresh_) {
    const std::shared_ptr<Operator> op = fresh.lock();
    if (op == nullptr) continue;
    for (const std::shared_ptr<Operator>& input : op->inputs_) {
      if (input->fresh_ || std::ranges::count(unsettled_, input.get()) != 0) continue;
      // The input is not run, so its older readers are not woken.
      for (size_t shard = 0; shard < shards_; ++shard) input->Replay(shard);
      unsettled_.push_back(input.get());
    }
  }
  return Step(context);
}

}  // namespace freshet::dbsp
