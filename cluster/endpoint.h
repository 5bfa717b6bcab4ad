// A source or a sink. The cluster's own connector moves its bytes, and Freshet reads or writes
// them.
#pragma once

#include <string>
#include <vector>

#include "connectors/formats/format.h"

namespace freshet::cluster {

struct Endpoint {
  // Refuses any module, format or setting that a cluster's connectors cannot stand for.
  static absl::StatusOr<Endpoint> Of(const StageSpec& stage);
  // The stage that a ToValue() stands for. It needs no environment.
  static StageSpec StageFrom(const Value& described);

  bool is_source() const { return stage.inputs.empty(); }
  bool is_kafka() const { return stage.module == "kafka"; }
  Module ToModule() const;  // It opens nothing.
  Value ToValue() const;

  StageSpec stage;  // With the environment's values put in.
  Format format;
  std::vector<std::string> places;  // Paths, or topics.
  // For Kafka.
  std::vector<std::string> brokers;
  std::string group;
  std::string key_field;
  bool follows = true;
  bool skips_tombstones = false;
};

}  // namespace freshet::cluster
