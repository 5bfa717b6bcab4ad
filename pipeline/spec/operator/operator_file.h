// A Δ-controller Operator file as a spec.
//
//   a source in the cluster   a table, which the one `kubernetes` source feeds
//   a controller              a view
//   a view                    the union of its Updaters, left-joined with each Patcher in turn;
//                             with no Updater, a table in place of that union
//   a target in the cluster   a `kubernetes` sink
#pragma once

#include "pipeline/spec/spec.h"

namespace freshet::kubernetes {

bool IsOperatorFile(const Located& root);
absl::StatusOr<Spec> LowerOperator(const Located& root, const expr::FunctionTable& functions);

// Whether LowerOperator() made it, and it still reads the cluster.
bool IsLiveOperator(const Spec& spec);

// For a run on files. Takes the cluster out of an Operator's spec, and gives the `resources` that
// it would have watched. Any other spec is left as it is.
std::optional<Located> TakeOffline(Spec& spec, bool keeps_sinks);

}  // namespace freshet::kubernetes
