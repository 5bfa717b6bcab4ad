// Keeps a table equal to a view, with one transaction a step.
//
// That transaction also records the step, in `_freshet_steps`. So the table is always the view as
// of the recorded step, and a step that comes again after a crash can be skipped.
#pragma once

#include "connectors/sqlite/table.h"

namespace freshet::sqlite {

struct TableOptions {
  std::string path;
  std::string table;
  bool digests_key = false;
};

absl::StatusOr<std::unique_ptr<Sink>> OpenTableSink(const TableOptions& options,
                                                    const SinkInputs& inputs, Patience patience);

}  // namespace freshet::sqlite
