// The channel to one plugin, and the messages that every way of calling it shares.
#pragma once

#include <quanta/v1/transform.grpc.pb.h>

#include "pipeline/plugins/transformer.h"

namespace freshet {

namespace wire = quanta::v1;

struct Link {
  std::string plugin;  // Its name in the spec.
  std::chrono::milliseconds timeout{5000};
  size_t max_in_flight = 64;
  size_t batch_size = 100;
  size_t max_response_size = size_t{4} << 20;
  std::shared_ptr<wire::TransformService::Stub> stub;

  void SetDeadline(grpc::ClientContext& context) const {
    context.set_deadline(std::chrono::system_clock::now() + timeout);
  }
  absl::Status Health() const;

  void Fill(wire::TransformRequest& message, std::string_view caller, const Request& request) const;
  Answer AnswerOf(const grpc::Status& failure) const;
  static Answer AnswerOf(const wire::TransformResponse& response);
};

}  // namespace freshet
