// Where a view's changes leave the circuit. Its own output is the change in what the view shows,
// for the views that are built on it.
#pragma once

#include <string>
#include <vector>

#include "dbsp/operators/key_by.h"
#include "pipeline/change.h"
#include "pipeline/state/reconciler.h"

namespace freshet {

class ViewOutput : public dbsp::Stream {
 public:
  struct Settings {
    std::string name;
    bool reported = true;  // Its deltas go into step results.
    bool readable = true;  // A bag keeps its content; a keyed view always does.
    bool with_zset = false;
    // It enters itself here in a step that reaches it, and must then be harvested.
    std::vector<ViewOutput*>* changed = nullptr;
  };

  // Moves what the step did to this view into `result`.
  virtual void Harvest(StepResult& result) = 0;
  // The documents that it shows, in key order, or by value if there is no key.
  virtual dbsp::ZSet Content() const = 0;

 protected:
  ViewOutput(size_t shards, Inputs inputs, Settings settings)
      : Producer(shards, std::move(inputs)), settings_(std::move(settings)) {}

  void NoteChange() {
    if (settings_.changed->empty() || settings_.changed->back() != this)
      settings_.changed->push_back(this);
  }
  void Report(ViewChange change, StepResult& result) const;

  const Settings settings_;
};

class KeyedOutput final : public ViewOutput {
 public:
  KeyedOutput(size_t shards, const dbsp::KeyByPtr& input, Settings settings)
      : ViewOutput(shards, {input}, std::move(settings)),
        input_(*input),
        changes_(shards),
        reconcilers_(shards) {}

  void Harvest(StepResult& result) override;
  dbsp::ZSet Content() const override;
  dbsp::Footprint footprint() const override;

 private:
  void Step(size_t shard, dbsp::Context& context) override;
  void Replay(size_t shard) override;

  const dbsp::KeyBy& input_;
  std::vector<dbsp::KeyedRows> changes_;  // So far in this step.
  std::vector<Reconciler> reconcilers_;
  ViewChange change_;
  std::vector<Value> shared_keys_;
};

class BagOutput final : public ViewOutput {
 public:
  BagOutput(size_t shards, const dbsp::StreamPtr& input, Settings settings)
      : ViewOutput(shards, {input}, std::move(settings)), input_(*input) {}

  void Harvest(StepResult& result) override;
  dbsp::ZSet Content() const override;
  dbsp::Footprint footprint() const override;

 private:
  void Step(size_t shard, dbsp::Context& context) override;
  void Replay(size_t shard) override;

  const dbsp::Stream& input_;
  dbsp::Bag change_;
  dbsp::Bag content_;
};

}  // namespace freshet
