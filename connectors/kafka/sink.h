// Writes to a topic exactly once. A transaction holds whole steps: all that have come when the
// input pauses, or a tenth of a second's.
#pragma once

#include "connectors/kafka/cluster.h"
#include "connectors/kafka/encoder.h"

namespace freshet::kafka {

struct SinkOptions {
  Cluster cluster;
  std::string topic;
  Encoding encoding;
};

// It connects when it is first used.
std::unique_ptr<Sink> NewSink(const SinkOptions& options, const SinkInputs& inputs);

}  // namespace freshet::kafka
