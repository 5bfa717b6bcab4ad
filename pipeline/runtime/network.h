// A stage graph that is open and ready to run: a route for each source, and the sinks.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/runtime/sink.h"
#include "pipeline/runtime/source.h"

namespace freshet {

struct Tally {
  int64_t in = 0;  // Chunks, lines, changes, rows or deltas.
  int64_t out = 0;
  int64_t errors = 0;
  int64_t late = 0;  // Among the errors.
  std::chrono::nanoseconds time{};

  void operator+=(const Tally& more) {
    in += more.in;
    out += more.out;
    errors += more.errors;
    late += more.late;
    time += more.time;
  }
};

// Adds the time that it lives to a tally.
class Stopwatch {
 public:
  explicit Stopwatch(Tally& tally) : tally_(tally) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { tally_.time += std::chrono::steady_clock::now() - start_; }

 private:
  Tally& tally_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// A source and all that its records pass through, as a tree. A stage with several inputs stands
// once for each way to it, so the bytes of two sources never meet in one line.
struct Route {
  struct Hop {
    std::string stage;
    bool counts = true;  // Not where a stage decodes a second time, for its sinks.
    size_t queue = 0;    // Hops that are fused share one.
    // Each read is a few batches. A hop works on its input's, or where the stream forks on a copy.
    size_t from = 0;
    size_t batch = 0;
    bool keeps_state = false;
    std::function<std::unique_ptr<Transform>()> make;
    std::optional<size_t> reporter;  // The last exit that its records reach.
  };

  // A table or a stage. Each has bookmarks of its own, so a new one reads from the start.
  struct Reader {
    std::string name;
    std::optional<uint32_t> table;
    std::map<std::string, uint64_t> used;  // By origin, in earlier runs.

    // One that several ways lead to has a name for each.
    static std::string NameOf(const std::string& stage, int way) {
      return way == 1 ? stage : Cat(stage, " #", way);
    }
    static bool IsNameOf(const std::string& name, const std::string& stage) {
      return name == stage || name.starts_with(stage + " #");
    }
    uint64_t UsedOf(const std::string& origin) const {
      return used.contains(origin) ? used.at(origin) : 0;
    }
  };

  struct Exit {
    std::string stage;  // That it leaves.
    size_t batch = 0;
    Carries carries = Carries::kNothing;
    bool to_tables = false;
    std::optional<size_t> outlet;
    std::vector<Reader> readers;

    uint64_t UsedByAll(const std::string& origin) const {
      uint64_t least = UINT64_MAX;
      for (const Reader& reader : readers) least = std::min(least, reader.UsedOf(origin));
      return least;
    }
  };

  std::unique_ptr<Source> source;
  bool holds_up_others = false;  // Even while it is idle, those after it are not read.
  std::vector<Hop> hops;         // Each after its input. The first is the source's read.
  std::vector<Exit> exits;
};

struct Outlet {
  std::string stage;
  std::shared_ptr<Sink> sink;
  // By the engine's names for the views that it reads, its own. Unset for all.
  std::optional<std::map<std::string, std::string>> views;
  bool reads_errors = false;
  bool reads_stats = false;
  bool is_transient = false;  // It reads the engine at the start, and so has no stored history.

  bool Reads(const std::string& view) const { return !views || views->contains(view); }

  // For a sink that stays the caller's, and gets all views.
  static Outlet To(Sink& sink) {
    return {.sink = {&sink, [](Sink* /*unowned*/) {}}};
  }
};

struct Network {
  std::vector<Route> routes;  // In the order that they are read.
  std::vector<Outlet> outlets;
  std::vector<std::pair<std::string, std::string>> stages;  // With their modules, for `_stats`.
  std::map<std::string, Tally> tallies;                     // By stage, table or view.
};

}  // namespace freshet
