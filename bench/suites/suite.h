// A suite is a spec (NAME.yaml, also for NAME-VARIANT), a seeded generator of changes, and an
// answer for each view. Answers are plain loops over what the generator holds at its end, and use
// none of the engine.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/suites/files.h"
#include "bench/suites/random.h"

namespace freshet::suites {

// One stream of changes, and the views to run on it.
struct Workload {
  int64_t size;
  uint64_t seed;
  std::vector<std::string> views;
  Folder folder;
};

// Where a generator sends its changes.
class Stream {
 public:
  explicit Stream(const Folder& folder) : folder_(folder), changes_(folder.changes()) {}

  void Upsert(std::string_view table, const Json& doc) { Add("upsert", table, doc); }
  void Insert(std::string_view table, const Json& doc) { Add("insert", table, doc); }
  void Delete(std::string_view table, const Json& key) { Add("delete", table, key); }
  // Ends the load. Each later change is timed as a step of its own, and must change the view.
  void BeginSteps() { steps_.emplace(folder_.steps()); }

  absl::Status Finish();

 private:
  void Add(std::string_view op, std::string_view table, const Json& doc);

  Folder folder_;
  Output changes_;
  std::optional<Output> steps_;
};

// How many steps to time after a load of this size.
inline int64_t TimedSteps(int64_t size) { return std::min<int64_t>(20'000, 2 * size); }

// A view's final documents, with their fields in the view's order.
template <class Tables>
struct Answer {
  std::string view;
  void (*write)(const Tables& tables, Output& out);
};

struct Suite {
  enum Kind : uint8_t {
    kThroughput,   // Bytes in to bytes out, through `freshet run`.
    kLatency,      // One change a step, through the library.
    kScaling,      // The same, with a stream for each view at each of three sizes.
    kAgainstLoad,  // As kLatency, and compared with the load, which is the view from scratch.
  };

  template <class Tables>
  Suite(std::string name, Kind kind, int64_t default_size,
        Tables (*generate)(const Workload&, Stream&), const std::vector<Answer<Tables>>& answers)
      : name(std::move(name)), kind(kind), default_size(default_size) {
    for (const Answer<Tables>& answer : answers) views.push_back(answer.view);
    write_data = [=](const Workload& workload) {
      Stream stream(workload.folder);
      const Tables tables = generate(workload, stream);
      absl::Status status = stream.Finish();
      for (const auto& [view, write] : answers) {
        if (!status.ok() || std::ranges::count(workload.views, view) == 0) continue;
        Output out(workload.folder.expected(view));
        write(tables, out);
        status = out.Finish();
      }
      return status;
    };
  }

  // The workloads that make up a whole one. Their folders are its own, or lie within that.
  std::vector<Workload> Split(const Workload& whole) const;
  // The spec, the changes and the answers.
  absl::Status Write(const Workload& workload) const;

  std::string name;
  Kind kind;
  int64_t default_size;
  std::vector<std::string> views;
  std::function<absl::Status(const Workload&)> write_data;
};

std::string_view SpecOf(std::string_view suite);

Suite ShopSuite();
Suite NexmarkSuite();
Suite TpchSuite();
Suite KubernetesSuite();
Suite PermissionsSuite();
Suite PermissionsLeafSuite();
Suite LatencySuite();
Suite ScalingSuite();

std::vector<Suite> AllSuites();

}  // namespace freshet::suites
