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

absl::StatusOr<std::unique_ptr<Engine>> StartEngine(Spec spec, const Arguments& arguments,
                                                    EngineOptions options, Console& console);
// Freeing millions of documents one by one takes time, and the process ends with its command.
Engine& KeepUntilExit(std::unique_ptr<Engine> engine);

std::optional<std::string> TableOfInput(const std::string& input);  // Of a TABLE=FILE.
// Adds the tables that the inputs and --key name, unless the spec has them.
absl::Status AddTablesOfInputs(const Arguments& arguments, Spec& spec);

// Runs the inputs through the engine, until they end or SIGINT or SIGTERM arrives.
absl::StatusOr<RunSummary> RunInputs(const Arguments& arguments, Engine& engine, Sink& sink,
                                     Console& console, bool whole_documents = false);
bool WasInterrupted();  // The last run.

// For a run that reached its end. Says what was left out, if anything was.
ExitStatus Conclude(const RunSummary& summary, int64_t failing_documents, Console& console);
// Prints a failure. absl::InvalidArgumentError means wrong usage or a wrong spec.
ExitStatus ExitStatusOf(const absl::StatusOr<ExitStatus>& outcome, Console& console);

}  // namespace freshet::cli
