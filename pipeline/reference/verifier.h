// Holds an engine to its promise: after each step, every reported view equals the reference's,
// both as the engine keeps it and as a reader of its deltas would have it.
#pragma once

#include <map>
#include <set>
#include <string>

#include "pipeline/engine.h"
#include "pipeline/reference/reference.h"

namespace freshet {

class Verifier {
 public:
  // The engine must outlive the verifier. Unless it is readable, only its deltas are checked.
  explicit Verifier(const Engine& engine)
      : engine_(engine),
        reference_(
            {
                .seed = engine.options().seed,
                .max_expansion = engine.options().max_expansion,
                .recursion = engine.options().recursion,
            },
            engine.options().journal.get()) {}

  // For each change that the engine stages: admitted, and whole.
  void Observe(const Change& change) { reference_.Apply(change); }
  // Before the step that rebuilds a view. Its readers keep the spellings that they have.
  void NoteRebuilt(const std::string& view);
  // After each step. Names the first difference.
  absl::Status Check(const StepResult& result);

 private:
  // What a reader of the deltas has, by key; in a bag, by document.
  using Replica = std::map<Value, Delta, ValueLess>;

  absl::Status Fold(const ViewChange& change, Replica& replica) const;
  absl::Status CheckView(const std::string& view, const Reference::Documents& expected);

  const Engine& engine_;
  Reference reference_;
  std::map<std::string, Replica> replicas_;
  std::set<std::string> rebuilt_;
};

}  // namespace freshet
