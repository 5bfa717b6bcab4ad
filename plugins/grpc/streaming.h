// Puts requests through one stream after another, so that a record which breaks a stream costs only
// its own attempt.
#pragma once

#include "plugins/grpc/stream.h"

namespace freshet {

class Streaming {
 public:
  explicit Streaming(const Link& link) : link_(link) {}

  // False if the plugin has no stream.
  bool Run(const Attempt& attempt);

 private:
  using Outcome = PluginStream::Outcome;

  // How many more of `rest` have failed, after those that were answered.
  size_t Blame(const Outcome& outcome, std::span<Answer> rest) const;

  const Link& link_;
  std::unique_ptr<PluginStream> stream_;
};

}  // namespace freshet
