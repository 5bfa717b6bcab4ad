// What a module tells the stage graph of one stage. Making it opens nothing.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/plan/offer.h"
#include "pipeline/runtime/sink.h"
#include "pipeline/runtime/source.h"
#include "pipeline/spec/spec.h"

namespace freshet {

namespace dbsp {
class Workers;
}  // namespace dbsp

// A table that a stage feeds.
struct Target {
  std::string name;  // In the stream, or kEveryTable.
  uint32_t table = 0;
  const TableSpec* spec = nullptr;
  plan::Offer offer;  // For a source that nothing else reads, and that is the table's only input.
};
// A decoder gets tables of which at most one takes any change. With none, it decodes for a sink.
using Targets = std::vector<Target>;

// What a sink's inputs give it.
struct SinkInputs {
  std::vector<Carries> carries;      // By input.
  std::vector<std::string> columns;  // Of its only input, if the spec fixes them.
  std::vector<expr::Path> key;       // Of its only input. Known only once it is opened.
  bool resumes = false;              // Sink::Resume() will follow, so nothing may be emptied yet.
};

// A source has `source`, and a transform `transform`. A source that decodes has both.
struct Module {
  Carries takes = Carries::kNothing;  // Of a transform.
  Carries gives = Carries::kNothing;
  // A transform that needs no timer and no notice of shutdown, so it can share another's queue.
  bool fusible = false;
  bool keeps_state = false;  // One Transform must see all of a source's batches, in order.

  // Of changes.
  bool has_unchanged = false;
  bool has_partial_deletes = false;  // Which a table with no key cannot match.
  std::vector<expr::Path> key;       // For a table that declares none.
  // Two names can stand for one table only if this gives the same for both.
  std::function<std::string(const std::string& name)> stem;

  // Of a source that reads just what its tables name, and so can feed nothing else. It asks its
  // server about them, and gives them their keys.
  std::function<absl::Status(std::span<TableSpec* const> tables)> describe;

  std::function<absl::StatusOr<std::unique_ptr<Source>>(const Targets& all)> source;
  std::function<std::unique_ptr<Transform>(const Targets& targets)> transform;  // On any thread.
  std::function<absl::StatusOr<std::unique_ptr<Sink>>(const SinkInputs&, dbsp::Workers&)> sink;
  // Of a transform that must see each record once, however many read it. It comes before
  // `transform`.
  std::function<std::unique_ptr<Transform>()> prepare;
  // If set, this stands for the module that it makes, for the module of the stage's first input.
  std::function<absl::StatusOr<Module>(const Module& input, Carries wanted)> for_input;
  bool needs_no_reader = false;
  std::function<absl::Status(const SinkInputs&)> check_inputs;  // Of a sink, if it is choosy.
  std::string database_file;  // Of a sink that writes one. Only its like may use that file too.
};

// `wanted` is what a source's readers would have of it: bytes, changes, or nothing in particular.
using ModuleMaker = std::function<absl::StatusOr<Module>(const StageSpec& stage, Carries wanted)>;

}  // namespace freshet
