// A spec's stages, checked against their modules and against each other.
#pragma once

#include <string>
#include <vector>

#include "pipeline/engine.h"
#include "pipeline/runtime/module.h"
#include "pipeline/runtime/network.h"

namespace freshet {

class StageGraph {
 public:
  struct Options {
    bool fuse = true;
    bool with_spec_sinks = true;  // Off, they are checked but do not run.
  };

  struct Node {
    StageSpec spec;
    Module module;
    SinkInputs sink_inputs;
    std::vector<size_t> readers;  // Stages that run.
    std::vector<uint32_t> tables;
    bool is_fused = false;  // With its input.
  };

  // Opens nothing. Fails with a SpecError, unless the fault lies in an argument's stage.
  static absl::StatusOr<StageGraph> Check(const Spec& spec, const ModuleMaker& make,
                                          Options options);

  const std::vector<std::string>& warnings() const { return warnings_; }
  // For `explain`: those of the spec.
  std::vector<StageNote> Notes(const Spec& spec) const;

  // Connects to the sources that can tell their tables' keys. For a run, before Prepare().
  absl::Status AskSources(Spec& spec) const;
  // Gives keyless tables the keys that their sources know, and asks the engine for what the stages
  // need. If `options` names no views, it gets those that the sinks read.
  absl::Status Prepare(Spec& spec, EngineOptions& options) const;
  // Opens every source, and only then the sinks. The graph and the engine must outlive the result.
  absl::StatusOr<Network> Open(Engine& engine) const;

 private:
  class Checker;
  class Router;

  bool Runs(const Node& node) const {
    return !node.module.sink || node.spec.is_argument || options_.with_spec_sinks;
  }
  static Outlet OutletOf(const Node& sink, const Spec& spec);

  Options options_;
  std::vector<Node> nodes_;
  std::vector<std::string> warnings_;
};

}  // namespace freshet
