// The objects of a cluster, as lines of the format `changes`. Each selection has a thread.
//
// It stores no position. With stored state it starts by emptying its tables and listing again, all
// in one step, so the views change only by what happened in between.
#pragma once

#include "connectors/kubernetes/selection.h"
#include "connectors/modules.h"

namespace freshet::kubernetes {

// A table of one document, whose `at` is renewed at this period.
struct Timer {
  std::string name;
  Clock::duration period;
};

struct SourceOptions {
  std::string stage;
  AccessSettings access;
  std::optional<std::vector<Selection>> selections;  // Unset for those that its tables name.
  std::string name_space;                            // For those that have none.
  std::vector<Timer> timers;
  int64_t page_size = 500;
  ModuleDefaults defaults;
};

absl::StatusOr<std::unique_ptr<Source>> OpenSource(SourceOptions options, const Targets& targets);

}  // namespace freshet::kubernetes
