// Gives the records that a transform stage has made to their tables.
//
// Deletes pass such a stage as they are, so each row of a keyed table keeps the key of its input.
#pragma once

#include "pipeline/runtime/module.h"

namespace freshet {

class TableFinder final : public Transform {
 public:
  // `input` is the module that the stage reads.
  TableFinder(Targets targets, const Module& input)
      : targets_(std::move(targets)), of_changes_(NamesTables(input.gives)), stem_(input.stem) {}

  void Apply(Batch& batch) override;

 private:
  const Target* TargetOf(const Record& record) const;

  Targets targets_;
  bool of_changes_;
  decltype(Module::stem) stem_;
};

}  // namespace freshet
