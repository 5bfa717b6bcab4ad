// The command line's grammar.

#include <absl/strings/str_join.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <iostream>

#include "cli/commands.h"
#include "cli/console.h"
#include "expr/located.h"

namespace freshet::cli {
namespace {

CLI::App& AddCommand(CLI::App& app, const std::string& name, const std::string& summary,
                     Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(name, summary);
  command.add_option("SPEC", arguments.spec, "The tables and views, in YAML, JSON or SQL")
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

template <class Number>
CLI::Option* AddNumberOption(CLI::App& command, const std::string& name, Number& number,
                             int64_t most, const std::string& meaning) {
  return command.add_option(name, number, meaning)->check(WholeNumberUpTo(most))->type_name("N");
}

CLI::Option* AddOutputOption(CLI::App& command, std::string& output,
                             const std::vector<std::string>& choices, const std::string& meaning) {
  return command.add_option("--output", output, meaning)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name(absl::StrJoin(choices, "|"));
}

CLI::Option* InBytes(CLI::Option* option, int64_t most) {
  return option->transform(CLI::AsSizeValue(false).description(""))
      ->check(WholeNumberUpTo(most))
      ->type_name("BYTES");
}

// Each has the name that the setting has in a stage's config.
void AddFormatOptions(CLI::App& command, Arguments& arguments) {
  const auto add = [&](const std::string& name, const std::string& type,
                       const std::string& meaning) {
    return command.add_option("--" + name, arguments.settings[name], meaning)
        ->allow_extra_args(false)
        ->type_name(type)
        ->group("Formats");
  };
  command
      .add_option("--format", arguments.format,
                  "Of every input: changes, json, csv, debezium, maxwell, canal, wal2json or k8s")
      ->type_name("NAME")
      ->group("Formats");
  add("encoding", "NAME", "The character set, if it is not UTF-8");
  add("delimiter", "CHAR", "CSV: what parts the cells, or the word tab");
  add("decimal-mark", ".|,", "CSV: what stands before a fraction");
  add("date-format", "PATTERN", "CSV: how dates are written, as in %d/%m/%Y");
  add("null-text", "TEXT", "CSV: a cell that means null, such as NA; repeatable");
  add("header-line", "N", "CSV: the line that names the columns");
  command
      .add_flag_callback(
          "--all-text", [&] { arguments.settings["all-text"] = {"true"}; }, "CSV: infer no types")
      ->group("Formats");
  add("decimals", "base64|text", "Debezium with no schema: how decimals are written");
  add("time-unit", "ms|us|ns", "Debezium with no schema: what timestamps count");
}

CLI::Option* AddInputs(CLI::App& command, Arguments& arguments) {
  constexpr int64_t kDeepest = 4096;  // Values are walked by recursion.
  AddFormatOptions(command, arguments);
  InBytes(command.add_option("--max-record-size", arguments.max_record_size,
                             "The longest record (default 64MiB)"),
          INT32_MAX);
  AddNumberOption(command, "--max-depth", arguments.max_depth, kDeepest,
                  "The deepest nesting (default 512)");
  return command
      .add_option("INPUT", arguments.inputs,
                  "FILE of changes, TABLE=FILE of documents, or - for stdin (the default)")
      ->type_name("");
}

void AddDescribeOptions(CLI::App& command, Arguments& arguments) {
  AddInputs(command, arguments)
      ->required()
      ->description("FILE, TABLE=FILE, - for stdin, or PLUGIN:PATH of a data source");
  command.add_option("--spec", arguments.spec, "The spec that declares the data source")
      ->type_name("SPEC");
  AddNumberOption(command, "--rows", arguments.sample_rows, INT32_MAX,
                  "Records to read of each input (default 10000)");
  AddNumberOption(command, "--seconds", arguments.sample_seconds, INT32_MAX,
                  "Time to give each input (default 5)");
  AddOutputOption(command, arguments.output, {"table", "json", "spec"},
                  "What to print (default table); spec is one to start from");
}

void AddEngineOptions(CLI::App& command, Arguments& arguments) {
  AddNumberOption(command, "--batch", arguments.batch, INT64_MAX,
                  "End a step at this many changes (default 10000)");
  AddNumberOption(command, "--workers", arguments.workers, 1024,
                  "Threads (default: one for each core)");
  command
      .add_option("--clock", arguments.clock,
                  "What moves now(): the time of day (default), clock lines, or a field's times")
      ->type_name("wall|input|TABLE=FIELD");
  command.add_option("--seed", arguments.seed, "Makes @rnd repeatable")->type_name("N");
  AddNumberOption(command, "--max-expansion", arguments.max_expansion, INT32_MAX,
                  "Rows or items from one document (default 10000000)");
  AddNumberOption(command, "--max-rounds", arguments.max_rounds, 1'000'000'000,
                  "Rounds of one recursion (default 10000)");
  AddNumberOption(command, "--max-recursive-rows", arguments.max_recursive_rows, 1'000'000'000,
                  "Rows of one recursion (default 10000000)");
}

void AddInputOptions(CLI::App& command, Arguments& arguments) {
  AddInputs(command, arguments);
  AddEngineOptions(command, arguments);
  command.add_flag("--strict", arguments.strict, "Stop at the first bad input or failing document");
}

void AddViewOptions(CLI::App& command, Arguments& arguments) {
  AddInputOptions(command, arguments);
  command.add_option("--view", arguments.views, "Only this view and what it needs; repeatable")
      ->allow_extra_args(false)
      ->type_name("NAME");
  command.add_flag("--no-fuse", arguments.no_fuse, "Give each transform a queue of its own");
}

void AddExplainOptions(CLI::App& command, Arguments& arguments) {
  AddViewOptions(command, arguments);
  AddOutputOption(command, arguments.output, {"text", "dot", "json"},
                  "How to print it (default text)");
  command.add_flag("--analyze", arguments.analyze, "Run the inputs, and add rows, time and memory");
  command.add_flag("--distributed", arguments.distributed, "Add its cut into fragments for Flink")
      ->excludes("--output", "--analyze");
}

void AddRawCsvFlag(CLI::App& command, Arguments& arguments) {
  command.add_flag("--raw-csv", arguments.raw_csv,
                   "Put no ' before text that a spreadsheet would run as a formula");
}

void AddQueryOptions(CLI::App& command, const std::string& default_output, Arguments& arguments) {
  AddInputOptions(command, arguments);
  command
      .add_option("--key", arguments.keys, "The key of a table that no spec declares; repeatable")
      ->allow_extra_args(false)
      ->type_name("TABLE=FIELD,...");
  AddOutputOption(command, arguments.output, {"table", "csv", "jsonl"},
                  "How to print answers (default " + default_output + ")");
  AddRawCsvFlag(command, arguments);
  CLI::Option* server =
      command
          .add_option("--server", arguments.server, "Ask this freshet serve, with FRESHET_TOKEN")
          ->type_name("URL");
  command.add_option("--ca-file", arguments.ca_file, "The certificates to trust for it")
      ->needs(server)
      ->type_name("FILE");
}

CLI::Validator NotEmpty() {
  return {[](const std::string& text) { return text.empty() ? "the name is empty" : ""; }, ""};
}

CLI::Option* AddStateOption(CLI::App& command, const std::string& meaning, Arguments& arguments) {
  return command.add_option("--state", arguments.state, meaning)
      ->check(NotEmpty())
      ->type_name("DIR");
}

void AddServeOptions(CLI::App& command, ServeArguments& serving) {
  constexpr int64_t kTebibyte = int64_t{1} << 40;
  const auto add = [&](const std::string& name, auto& value, const std::string& type,
                       const std::string& meaning) {
    return command.add_option(name, value, meaning)
        ->allow_extra_args(false)
        ->type_name(type)
        ->group("Server");
  };
  add("--listen", serving.listen, "HOST:PORT",
      "Default 127.0.0.1:7420; beyond loopback, with a token");
  add("--token-file", serving.token_file, "FILE", "Holds the bearer token; or set FRESHET_TOKEN");
  add("--read-token-file", serving.read_token_file, "FILE",
      "One that cannot write; or set FRESHET_READ_TOKEN");
  CLI::Option* cert = add("--tls-cert", serving.tls_cert, "FILE", "Serve HTTPS with this chain");
  cert->needs(add("--tls-key", serving.tls_key, "FILE", "Its private key")->needs(cert));
  add("--allow-host", serving.allowed_hosts, "NAME", "A name that clients use for it; repeatable");
  add("--allow-origin", serving.allowed_origins, "URL",
      "A site whose pages may call it; repeatable");
  InBytes(add("--max-body", serving.max_body, "", "The largest write (default 64MiB)"), kTebibyte);
  add("--max-connections", serving.max_connections, "N", "Default 512")
      ->check(WholeNumberUpTo(100'000));
  InBytes(add("--max-backlog", serving.max_backlog, "",
              "Deltas waiting for a subscriber (default 16MiB)"),
          kTebibyte);
  InBytes(add("--history", serving.history, "", "Deltas kept for resuming (default 64MiB)"),
          kTebibyte);
  add("--query-seconds", serving.query_seconds, "N", "A statement's time (default 10)")
      ->check(WholeNumberUpTo(86'400));
  InBytes(add("--query-memory", serving.query_memory, "", "A statement's memory (default 1GiB)"),
          kTebibyte);
}

void AddStateOptions(CLI::App& command, StateArguments& arguments) {
  command.add_option("DIR", arguments.directory, "As given to run --state")
      ->required()
      ->type_name("");
  command.add_flag("--check", arguments.check, "Verify every file and record");
  CLI::Option* backup =
      command.add_option("--backup", arguments.backup, "Copy its last commit to a new directory")
          ->check(NotEmpty())
          ->type_name("DIR");
  command.add_option("--drop", arguments.drop, "Forget a table's rows and positions; repeatable")
      ->allow_extra_args(false)
      ->excludes(backup)
      ->type_name("TABLE");
  AddOutputOption(command, arguments.output, {"text", "json"},
                  "How to print what it holds (default text)");
}

void AddBenchOptions(CLI::App& command, BenchArguments& arguments) {
  command
      .add_option("SUITE", arguments.suites,
                  "shop, nexmark, tpch, kubernetes, permissions, permissions-leaf, latency or "
                  "scaling (default all)")
      ->type_name("");
  command.add_option("--view", arguments.views, "Only this view; repeatable")
      ->allow_extra_args(false)
      ->type_name("NAME");
  AddNumberOption(command, "--size", arguments.size, 1'000'000'000,
                  "Changes, events, orders, pods or rows to generate, by suite");
  CLI::Option* seed =
      command.add_option("--seed", arguments.seed, "The same seed gives the same data (default 1)")
          ->type_name("N");
  CLI::Option* repeat = AddNumberOption(command, "--repeat", arguments.repeat, 1000,
                                        "Report the medians of this many runs");
  CLI::Option* workers =
      AddNumberOption(command, "--workers", arguments.workers, 1024, "Passed on to run");
  CLI::Option* output = AddOutputOption(command, arguments.output, {"table", "json"},
                                        "How to print figures (default table)");
  CLI::Option* from =
      command.add_option("--from", arguments.from, "Run on the files that --write left here")
          ->excludes(seed)
          ->type_name("DIR");
  command.add_option("--write", arguments.write, "Only write the spec, changes and answers here")
      ->excludes(from, repeat, workers, output)
      ->type_name("DIR");
}

// In the reverse order, which the parser wants.
std::vector<std::string> WordsFor(const CLI::App& app, std::vector<std::string> words) {
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  std::vector<std::string> commands;
  std::ranges::transform(app.get_subcommands({}), std::back_inserter(commands),
                         &CLI::App::get_name);
  if (!words.empty() && !words[0].starts_with('-') && std::ranges::count(commands, words[0]) == 0)
    throw CLI::ValidationError(UnknownName("command", words[0], commands));
  // A query may start as a flag does, with a comment or a list's dash. No flag holds a space.
  for (std::string& word : words) {
    const size_t space = word.find_first_of(" \n");
    if (word.starts_with('-') && space < word.find('=')) word.insert(0, " ");
  }
  std::ranges::reverse(words);
  return words;
}

// The parser's own words for what it did not expect, unless that is a flag.
CLI::ParseError Explained(const CLI::ExtrasError& error, const CLI::App& app) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const CLI::App& command = chosen.empty() ? app : *chosen[0];
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    if (option->nonpositional()) flags.push_back(option->get_name());
  }
  for (const std::string& word : app.remaining(true)) {
    const std::string flag = word.substr(0, word.find('='));
    if (flag.starts_with("--") && flag != "--" && std::ranges::count(flags, flag) == 0)
      return CLI::ValidationError(UnknownName("flag", flag, flags));
  }
  return error;
}

int Main(int argc, char** argv) {
  CLI::App app("Freshet keeps views up to date over a stream of changes.", "freshet");
  app.set_version_flag("--version", "freshet " FRESHET_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;

  CLI::App& run = AddCommand(app, "run", "Maintain the views and print their deltas", arguments);
  AddViewOptions(run, arguments);
  AddOutputOption(run, arguments.output, {"deltas", "snapshot", "zset", "debezium", "csv"},
                  "What to print (default deltas)");
  AddRawCsvFlag(run, arguments);
  run.add_flag("--marks", arguments.marks, "Wrap each step in begin and commit lines");
  run.add_flag("--follow", arguments.follow, "Keep reading files as they grow");
  CLI::Option* dry_run =
      run.add_flag("--dry-run", arguments.dry_run, "Print the writes to Kubernetes, and make none");
  AddStateOption(run, "Keep state in this directory, and resume from it", arguments)
      ->excludes(dry_run);

  CLI::App& query = *app.add_subcommand("query", "Answer one query over files");
  query.add_option("QUERY", arguments.query, "A SELECT, or a YAML list of ops")
      ->required()
      ->type_name("");
  AddQueryOptions(query, "a table on a terminal, else jsonl", arguments);
  query.add_option("--spec", arguments.spec, "Tables and views that the query may read")
      ->type_name("SPEC");
  CLI::Option* watch = query.add_flag("--watch", arguments.watch,
                                      "Keep reading, and redraw the answer as it changes");
  AddStateOption(query, "Read the tables and views that are stored here", arguments)
      ->excludes(watch);

  CLI::App& shell = *app.add_subcommand("shell", "An interactive SQL prompt");
  AddQueryOptions(shell, "table", arguments);
  shell.get_option("INPUT")->description(
      "A SPEC first, if any; then each FILE of changes or TABLE=FILE of documents");

  CLI::App& check = AddCommand(app, "check", "Validate a spec", arguments);
  check.add_flag("--expand", arguments.expand, "Print its stages, with templates expanded");

  CLI::App& explain = AddCommand(app, "explain", "Print the plan", arguments);
  AddExplainOptions(explain, arguments);

  CLI::App& verify =
      AddCommand(app, "verify", "Compare every step with a from-scratch evaluation", arguments);
  AddViewOptions(verify, arguments);

  CLI::App& describe =
      *app.add_subcommand("describe", "Sample inputs for their tables, fields and likely keys");
  AddDescribeOptions(describe, arguments);

  ServeArguments serving;
  CLI::App& serve =
      AddCommand(app, "serve", "Serve live views over HTTP, with a console", arguments);
  serve.get_option("SPEC")->required(false);
  AddInputs(serve, arguments)->description("FILE of changes, or TABLE=FILE of documents");
  AddEngineOptions(serve, arguments);
  serve.add_flag("--follow", arguments.follow, "Keep reading files as they grow");
  AddStateOption(serve, "Keep state in this directory, and resume from it", arguments);
  AddServeOptions(serve, serving);

  CLI::App& plugins = AddCommand(app, "plugins", "List the plugins, with their health", arguments);
  plugins.get_option("SPEC")->required(false)->description("A spec, for its plugins too");
  AddOutputOption(plugins, arguments.output, {"table", "json"},
                  "How to print them (default table)");

  for (CLI::App* command : app.get_subcommands([](CLI::App* /*any*/) { return true; })) {
    command->add_option("--plugin-dir", arguments.plugin_dir, "A folder of *.plugin manifests")
        ->envname("FRESHET_PLUGIN_DIR")
        ->type_name("DIR");
  }

  StateArguments state_arguments;
  CLI::App& state = *app.add_subcommand("state", "Show, check or back up a state directory");
  AddStateOptions(state, state_arguments);

  BenchArguments bench_arguments;
  CLI::App& bench =
      *app.add_subcommand("bench", "Time the benchmark suites, and check their results");
  AddBenchOptions(bench, bench_arguments);

  try {
    app.parse(WordsFor(app, {argv + 1, argv + argc}));
  } catch (const CLI::ExtrasError& error) {
    app.exit(Explained(error, app));
    return kWrongUsage;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kWrongUsage;
  }
  std::signal(SIGPIPE, SIG_IGN);
  arguments.stays_live = run.parsed() || serve.parsed() || arguments.watch;
  Console console;
  const auto end = [&](const auto& outcome) { return ExitStatusOf(outcome, console); };
  if (run.parsed()) return end(RunCommand(arguments, console));
  if (query.parsed()) return end(QueryCommand(arguments, console));
  if (shell.parsed()) return end(ShellCommand(arguments, console));
  if (check.parsed()) return end(CheckCommand(arguments, console));
  if (explain.parsed()) return end(ExplainCommand(arguments, console));
  if (verify.parsed()) return end(VerifyCommand(arguments, console));
  if (describe.parsed()) return end(DescribeCommand(arguments, console));
  if (serve.parsed()) return end(ServeCommand(arguments, serving, console));
  if (plugins.parsed()) return end(PluginsCommand(arguments));
  if (state.parsed()) return end(StateCommand(state_arguments, console));
  if (bench.parsed()) return end(BenchCommand(bench_arguments, console));
  std::cerr << app.help();
  return kWrongUsage;
}

}  // namespace
}  // namespace freshet::cli

int main(int argc, char** argv) {
  try {
    return freshet::cli::Main(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "freshet: out of memory; all tables, indexes and views must fit in it\n";
    return freshet::cli::kFailed;
  } catch (const std::exception& error) {
    std::cerr << "freshet: " << error.what() << '\n';
    return freshet::cli::kFailed;
  }
}
