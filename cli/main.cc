// The command line's grammar.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "cli/commands.h"

namespace freshet::cli {
namespace {

CLI::App& AddCommand(CLI::App& app, const std::string& name, const std::string& summary,
                     Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, summary);
  command.add_option("SPEC", arguments.spec, "The tables and views, in YAML or JSON")
      ->required()
      ->type_name("");
  return command;
}

CLI::Validator WholeNumberUpTo(int64_t most) {
  const auto check = [most](const std::string& text) {
    int64_t number = 0;
    const bool fits = CLI::detail::lexical_cast(text, number) && number >= 1 && number <= most;
    return fits ? "" : text + " is not a whole number from 1 to " + std::to_string(most);
  };
  return {check, ""};
}

void AddInputOptions(CLI::App& command, Arguments& arguments) {
  constexpr int64_t kDeepest = 4096;  // Values are walked by recursion.
  command
      .add_option("INPUT", arguments.inputs,
                  "FILE of changes, TABLE=FILE of documents, or - for stdin (the default)")
      ->type_name("");
  command.add_option("--view", arguments.views, "Only this view and what it needs; repeatable")
      ->allow_extra_args(false)
      ->type_name("NAME");
  command.add_option("--format", arguments.format, "The format of every input")
      ->type_name("changes|json");
  command.add_option("--batch", arguments.batch, "End a step at this many changes (default 10000)")
      ->check(WholeNumberUpTo(INT64_MAX))
      ->type_name("N");
  command.add_flag("--strict", arguments.strict, "Stop at the first bad input or failing document");
  command.add_option("--seed", arguments.seed, "Makes @rnd repeatable")->type_name("N");
  command
      .add_option("--max-record-size", arguments.max_record_size,
                  "The longest record (default 64MiB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(WholeNumberUpTo(INT32_MAX))
      ->type_name("BYTES");
  command.add_option("--max-depth", arguments.max_depth, "The deepest nesting (default 512)")
      ->check(WholeNumberUpTo(kDeepest))
      ->type_name("N");
  command
      .add_option("--max-expansion", arguments.max_expansion,
                  "Rows or items from one document (default 10000000)")
      ->check(WholeNumberUpTo(INT32_MAX))
      ->type_name("N");
}

int Main(int argc, char** argv) {
  CLI::App app("Freshet keeps views up to date over a stream of changes.", "freshet");
  app.set_version_flag("--version", "freshet " FRESHET_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;

  CLI::App& run = AddCommand(app, "run", "Maintain the views and print their deltas", arguments);
  AddInputOptions(run, arguments);
  run.add_option("--output", arguments.output, "What to print (default deltas)")
      ->check(CLI::IsMember({"deltas", "snapshot", "zset"}).description(""))
      ->type_name("deltas|snapshot|zset");
  run.add_flag("--marks", arguments.marks, "Wrap each step in begin and commit lines");
  run.add_flag("--follow", arguments.follow, "Keep reading files as they grow");

  const CLI::App& check = AddCommand(app, "check", "Validate a spec", arguments);

  CLI::App& explain = AddCommand(app, "explain", "Print the plan", arguments);
  AddInputOptions(explain, arguments);
  explain.add_option("--output", arguments.output, "How to print it (default text)")
      ->check(CLI::IsMember({"text", "dot", "json"}).description(""))
      ->type_name("text|dot|json");
  explain.add_flag("--analyze", arguments.analyze, "Run the inputs, and add rows, time and memory");

  CLI::App& verify =
      AddCommand(app, "verify", "Compare every step with a from-scratch evaluation", arguments);
  AddInputOptions(verify, arguments);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kWrongUsage;
  }
  if (run.parsed()) return RunCommand(arguments);
  if (check.parsed()) return CheckCommand(arguments);
  if (explain.parsed()) return ExplainCommand(arguments);
  if (verify.parsed()) return VerifyCommand(arguments);
  std::cerr << app.help();
  return kWrongUsage;
}

}  // namespace
}  // namespace freshet::cli

int main(int argc, char** argv) {
  try {
    return freshet::cli::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "freshet: " << error.what() << '\n';
    return freshet::cli::kFailed;
  }
}
