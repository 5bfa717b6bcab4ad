// Keeps a table equal to a view.
#pragma once

#include "connectors/postgres/server.h"

namespace freshet::postgres {

struct SinkOptions {
  Server server;
  std::string input;
  std::string schema;  // Empty for the search path.
  std::string table;
  bool digests_key = false;
};

absl::StatusOr<std::unique_ptr<Sink>> OpenSink(const SinkOptions& options,
                                               const SinkInputs& inputs);

}  // namespace freshet::postgres
