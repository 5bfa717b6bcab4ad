// The commands, and all that the command line can tell them.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace freshet::cli {

class Console;

enum ExitStatus : uint8_t { kDone = 0, kFailed = 1, kWrongUsage = 2, kDoneWithErrors = 3 };

// What is unset has the library's default.
struct Arguments {
  std::string spec;
  std::vector<std::string> inputs;
  std::string query;
  std::string plugin_dir;
  std::string state;
  std::string clock;
  std::string server;
  std::string ca_file;
  std::vector<std::string> keys;
  std::vector<std::string> views;
  std::string format;
  // For the inputs, as in a stage's config.
  std::map<std::string, std::vector<std::string>> settings;
  std::string output;
  std::optional<int64_t> batch;
  std::optional<size_t> workers;
  std::optional<uint64_t> seed;
  std::optional<size_t> max_record_size;
  std::optional<size_t> max_depth;
  std::optional<int64_t> max_expansion;
  std::optional<int64_t> max_rounds;
  std::optional<int64_t> max_recursive_rows;
  int64_t sample_rows = 10'000;
  int64_t sample_seconds = 5;
  bool marks = false;
  bool dry_run = false;
  bool no_fuse = false;
  bool expand = false;
  bool strict = false;
  bool follow = false;
  bool analyze = false;
  bool distributed = false;
  bool watch = false;
  bool raw_csv = false;
  bool stays_live = false;  // Servers are followed, and not only read as they are now.
  bool is_offline = false;  // No source will be read, so none is asked about its tables.
};

struct ServeArguments {
  std::string listen = "127.0.0.1:7420";
  std::string token_file;
  std::string read_token_file;
  std::string tls_cert;
  std::string tls_key;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> allowed_origins;
  size_t max_body = size_t{64} << 20;
  size_t max_connections = 512;
  size_t max_backlog = size_t{16} << 20;
  size_t history = size_t{64} << 20;
  size_t query_memory = size_t{1} << 30;
  int64_t query_seconds = 10;
};

struct StateArguments {
  std::string directory;
  std::string output;
  std::optional<std::string> backup;
  std::vector<std::string> drop;
  bool check = false;
};

struct BenchArguments {
  std::vector<std::string> suites;
  std::vector<std::string> views;
  std::optional<int64_t> size;
  std::optional<int64_t> workers;
  uint64_t seed = 1;
  int64_t repeat = 1;
  std::string output;
  std::optional<std::string> write;
  std::optional<std::string> from;
};

// A failure is for the caller to print, with ExitStatusOf().
absl::StatusOr<ExitStatus> RunCommand(const Arguments& arguments, Console& console);
absl::StatusOr<ExitStatus> QueryCommand(Arguments arguments, Console& console);
absl::StatusOr<ExitStatus> ShellCommand(const Arguments& arguments, Console& console);
absl::StatusOr<ExitStatus> CheckCommand(Arguments arguments, Console& console);
absl::StatusOr<ExitStatus> ExplainCommand(const Arguments& arguments, Console& console);
absl::StatusOr<ExitStatus> VerifyCommand(const Arguments& arguments, Console& console);
absl::StatusOr<ExitStatus> DescribeCommand(const Arguments& arguments, Console& console);
absl::StatusOr<ExitStatus> PluginsCommand(const Arguments& arguments);
absl::StatusOr<ExitStatus> ServeCommand(const Arguments& arguments, const ServeArguments& serving,
                                        Console& console);
absl::StatusOr<ExitStatus> StateCommand(const StateArguments& arguments, Console& console);
absl::StatusOr<ExitStatus> BenchCommand(const BenchArguments& arguments, Console& console);

}  // namespace freshet::cli
