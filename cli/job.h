// What the commands share: an engine from the spec, a run over the inputs, and the exit status.
#pragma once

#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "pipeline/engine.h"

namespace freshet::cli {

// Loads the spec and prints its warnings. `options` holds what is particular to the command.
absl::StatusOr<std::unique_ptr<Engine>> StartEngine(const Arguments& arguments,
                                                    EngineOptions options, Console& console);

// Runs the inputs through the engine, until they end or SIGINT or SIGTERM arrives.
absl::StatusOr<RunSummary> RunInputs(const Arguments& arguments, Engine& engine, Sink& sink,
                                     Console& console, bool whole_documents = false);

// For a run that reached its end. Says what was left out, if anything was.
ExitStatus Conclude(const RunSummary& summary, const Engine& engine, Console& console);
// Prints a failure. absl::InvalidArgumentError means wrong usage or a wrong spec.
ExitStatus ExitStatusOf(const absl::StatusOr<ExitStatus>& outcome, Console& console);

}  // namespace freshet::cli
