// Reads every partition of some topics. It joins no consumer group: its place is in the state.
//
// Each partition is a stream. A record's offset is one more than the Kafka offset to go on from, so
// that even a partition that has never had a message has a bookmark. The snapshot is all that was
// committed at the start, in the topics that no earlier run has read.
#pragma once

#include "connectors/formats/csv/layout.h"
#include "connectors/kafka/client.h"
#include "pipeline/runtime/source.h"

namespace freshet::kafka {

enum class Tombstones : uint8_t {
  kGive,
  kGiveIfAlone,  // Not if the message just before has its key, and so says it all.
  kSkip,
};

struct SourceOptions {
  Cluster cluster;
  std::vector<std::string> topics;
  std::string group;  // That is told the offsets, if any is.
  bool follow = true;
  bool has_snapshot = true;  // Otherwise it ends before the first message.
  bool accepts_loss = false;
  bool gives_keys = false;
  Tombstones tombstones = Tombstones::kGive;
  SizeLimit max_size;
  std::shared_ptr<const CsvLayout> layout;
};

// Its records are raw, and as keys.h describes them.
absl::StatusOr<std::unique_ptr<Source>> OpenSource(const SourceOptions& options);

}  // namespace freshet::kafka
