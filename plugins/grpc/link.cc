#include "plugins/grpc/link.h"

#include "expr/json/reader.h"

namespace freshet {

absl::Status Link::Health() const {
  grpc::ClientContext context;
  SetDeadline(context);
  wire::HealthResponse health;
  const grpc::Status status = stub->Health(&context, {}, &health);
  if (health.ok() || status.error_code() == grpc::UNIMPLEMENTED) return absl::OkStatus();
  if (!status.ok()) return absl::UnavailableError(AnswerOf(status).problem);
  return absl::UnavailableError(health.details().empty() ? "it gives no reason" : health.details());
}

void Link::Fill(wire::TransformRequest& message, std::string_view caller,
                const Request& request) const {
  message.set_pipeline_id(std::string(caller));
  message.set_plugin_id(plugin);
  message.set_payload(request.payload.Bytes());
  wire::EventMetadata& metadata = *message.mutable_metadata();
  metadata.set_timestamp_ms(std::chrono::system_clock::now().time_since_epoch() /
                            std::chrono::milliseconds(1));
  if (IsUtf8(request.file)) metadata.set_source_partition(std::string(request.file));
  if (request.line != 0) metadata.set_source_offset(Cat(request.line));
}

Answer Link::AnswerOf(const grpc::Status& failure) const {
  const std::string cause = failure.error_message();
  switch (failure.error_code()) {
    case grpc::DEADLINE_EXCEEDED:
      return Answer::Not(Answer::kFailed,
                         Cat("no answer came within ", timeout.count(), " ms (timeout_ms)"));
    case grpc::UNAVAILABLE:
      return Answer::Not(Answer::kOutage, Cat("it cannot be reached: ", cause));
    case grpc::RESOURCE_EXHAUSTED:
      return Answer::Not(Answer::kFailed,
                         Cat(cause, "; max_response_size raises the engine's limit"));
    default:
      return Answer::Not(Answer::kFailed, Cat("the call failed with gRPC status ",
                                              static_cast<int>(failure.error_code()), ": ", cause));
  }
}

Answer Link::AnswerOf(const wire::TransformResponse& response) {
  Answer answer{.problem = response.error_message()};
  if (response.status() != wire::OK && response.status() != wire::DROP) {
    answer.verdict = Answer::kFailed;
    answer.retry_after = std::chrono::milliseconds(response.retry_after_ms());
    if (answer.problem.empty())
      answer.problem = Cat("it answered ", response.status() == wire::RETRY ? "RETRY" : "ERROR");
    return answer;
  }
  for (const wire::Event& event : response.error_events())
    answer.rejects.push_back(Payload::OfBytes(event.value()));
  if (response.status() == wire::DROP) return answer;
  for (const wire::Event& event : response.events())
    answer.outputs.push_back(Payload::OfBytes(event.value()));
  return answer;
}

}  // namespace freshet
