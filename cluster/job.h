// A spec made ready for a cluster: its sources and sinks, its operators, and their cut.
//
// One process makes it from a request, and describes it. Every part of the job then makes its own
// from that description, and runs only its share of the operators.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cluster/cut.h"
#include "cluster/endpoint.h"
#include "cluster/wire.h"
#include "pipeline/assembly.h"

namespace freshet::cluster {

// All but `out` mean what they do to `freshet run`.
struct Request {
  std::string spec;
  std::vector<std::string> inputs;
  std::vector<std::string> views;
  std::string format;
  std::string out;  // A folder for the deltas that would be printed.

  static Request From(const Value& json);  // An object with those fields.
};

// How much a fragment gathers within a step. No result depends on it.
struct Pace {
  size_t pass_rows = 512;           // Before it runs its operators.
  size_t send_bytes = kFullParcel;  // Before it sends what they gave.
};

class Job {
 public:
  static absl::StatusOr<std::unique_ptr<Job>> Plan(const Request& request);
  static absl::StatusOr<std::unique_ptr<Job>> FromDescription(const Value& description);

  Value Describe() const;
  std::string Explain() const;

  Assembly& assembly() { return assembly_; }
  const Pace& pace() const { return pace_; }
  const Cut& cut() const { return cut_; }
  const std::vector<Endpoint>& sources() const { return stages_.sources; }
  const std::vector<Endpoint>& sinks() const { return stages_.sinks; }
  const std::vector<std::string>& warnings() const { return assembly_.warnings; }

  Targets TargetsOf(const Endpoint& source) const;
  // The engine's name for what a sink lists among its inputs.
  std::string ViewFor(const std::string& input) const;
  size_t FragmentOf(const std::string& input) const;

 private:
  struct Stages {
    std::vector<Endpoint> sources;
    std::vector<Endpoint> sinks;
  };

  static absl::StatusOr<std::unique_ptr<Job>> Build(std::string file, std::string text, Spec spec);
  Job(std::string file, std::string text, Spec spec, EngineOptions options, Stages stages);

  std::set<std::string> RecalledViews() const;
  std::string Digest() const;  // Of all that gives the parcels their meaning.

  std::string file_;
  std::string text_;
  Stages stages_;
  Assembly assembly_;
  Cut cut_;
  Pace pace_;
};

}  // namespace freshet::cluster
