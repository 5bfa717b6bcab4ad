// Keeps objects of one kind in line with a view, as Δ-controller's Updater or Patcher.
//
// A write that fails stays pending, and holds up no other. A later change of the same object takes
// its place. So there is at most one for each object, and with stored state they are in the note.
#pragma once

#include "connectors/kubernetes/discovery.h"
#include "connectors/modules.h"

namespace freshet::kubernetes {

struct SinkOptions {
  std::string stage;
  std::string view;
  AccessSettings access;
  ResourceName resource;
  bool patches = false;
  std::optional<Clock::duration> resync;  // How often every object is checked.
  ModuleDefaults defaults;
};

absl::StatusOr<std::unique_ptr<Sink>> OpenSink(SinkOptions options);
// Prints what the other would write, and needs no cluster.
std::unique_ptr<Sink> NewDryRunSink(SinkOptions options);

}  // namespace freshet::kubernetes
