// The last hop before tables: decodes for them, and has each admit its changes.
//
// A table takes all the changes that one text has for it, or none.
#pragma once

#include <span>

#include "pipeline/runtime/module.h"
#include "pipeline/state/intake.h"

namespace freshet {

class Admission final : public Transform {
 public:
  // Tables that take the same changes read different fields as different types, so each gets a
  // decoder of its own. The intakes must outlive it.
  Admission(const Module& module, const Targets& targets, std::span<const Intake> intakes);

  void Apply(Batch& batch) override { AdmitByAll(decoders_, batch); }

 private:
  void Admit(Transform* decoder, Batch& batch) const;
  void AdmitByAll(std::span<const std::unique_ptr<Transform>> decoders, Batch& batch) const;

  std::span<const Intake> intakes_;
  std::vector<std::unique_ptr<Transform>> decoders_;  // Null where changes come decoded.
};

}  // namespace freshet
