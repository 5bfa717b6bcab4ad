#include "dbsp/operator.h"

#include <algorithm>

namespace freshet::dbsp {

Operator::Operator(size_t shards, Inputs inputs) : inputs_(std::move(inputs)), shards_(shards) {
  for (const auto& input : inputs_) {
    input->readers_.push_back(this);
    fragment_ = std::max(fragment_, input->fragment_ + (input->IsExchange() ? 1 : 0));
  }
}

Operator::~Operator() {
  for (const auto& input : inputs_) std::erase(input->readers_, this);
}

void Operator::GrowWithInputs() {
  only_grows_ = std::ranges::all_of(inputs_, [](const auto& input) { return input->only_grows_; });
}

Figures Operator::figures() const {
  Figures total;
  for (const Shard& shard : shards_) {
    total.runs += shard.figures.runs;
    total.rows_out += shard.figures.rows_out;
    total.time += shard.figures.time;
  }
  return total;
}

}  // namespace freshet::dbsp
