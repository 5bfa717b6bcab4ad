#include <freshet/serve.h>
#include <grpcpp/grpcpp.h>
#include <quanta/v1/transform.grpc.pb.h>

#include <chrono>
#include <csignal>
#include <iostream>
#include <utility>

namespace freshet::sdk {
namespace {

namespace wire = quanta::v1;

class Service final : public wire::TransformService::Service {
 public:
  Service(const ServeOptions& options, const Handler& handler)
      : options_(options), handler_(handler) {}

  grpc::Status Transform(grpc::ServerContext* /*context*/, const wire::TransformRequest* request,
                         wire::TransformResponse* response) override {
    Answer(*request, *response);
    return grpc::Status::OK;
  }

  grpc::Status TransformStream(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<wire::TransformStreamMessage, wire::TransformStreamMessage>* stream)
      override {
    using Control = wire::ControlMessage;
    using Clock = std::chrono::steady_clock;
    constexpr int kCredits = 512;
    constexpr std::chrono::milliseconds kLongestHold{1};
    wire::TransformStreamMessage in;
    wire::TransformStreamMessage out;
    const auto send = [&](Control::Type type, int credits) {
      out.mutable_control()->set_type(type);
      out.mutable_control()->set_credits(credits);
      stream->Write(out);
    };
    int used = 0;
    for (Clock::time_point written; stream->Read(&in) && in.control().type() != Control::STOP;) {
      if (in.has_request()) {
        out.mutable_response()->Clear();
        Answer(in.request(), *out.mutable_response());
        // Quick responses share a packet. A GRANT or a PONG sends all that is held.
        const bool is_held = Clock::now() - written < kLongestHold;
        if (!is_held) written = Clock::now();
        stream->Write(out, is_held ? grpc::WriteOptions().set_buffer_hint() : grpc::WriteOptions());
        if (++used == kCredits / 2) send(Control::GRANT, std::exchange(used, 0));
      } else if (in.control().type() == Control::START) {
        send(Control::GRANT, kCredits);
      } else if (in.control().type() == Control::PING || in.control().type() == Control::FLUSH) {
        send(Control::PONG, 0);
      }
    }
    return grpc::Status::OK;
  }

  grpc::Status Health(grpc::ServerContext* /*context*/, const wire::HealthRequest* /*request*/,
                      wire::HealthResponse* response) override {
    response->set_ok(true);
    return grpc::Status::OK;
  }

  grpc::Status Metadata(grpc::ServerContext* /*context*/, const wire::MetadataRequest* /*request*/,
                        wire::MetadataResponse* response) override {
    response->set_name(options_.name);
    response->set_version(options_.version);
    response->mutable_protocol_version()->set_major(1);
    (*response->mutable_capabilities())["streaming"] = "true";
    return grpc::Status::OK;
  }

 private:
  void Answer(const wire::TransformRequest& request, wire::TransformResponse& response) const {
    const wire::EventMetadata& from = request.metadata();
    const std::string id =
        from.source_offset().empty() ? "" : from.source_partition() + ":" + from.source_offset();
    try {
      handler_({id, request.pipeline_id(), request.payload()}, [&](std::string_view output) {
        response.add_events()->set_value(output.data(), output.size());
      });
      response.set_status(response.events().empty() ? wire::DROP : wire::OK);
    } catch (const std::exception& error) {
      response.clear_events();
      response.set_status(dynamic_cast<const Retry*>(&error) == nullptr ? wire::ERROR
                                                                        : wire::RETRY);
      response.set_error_message(error.what());
    }
  }

  const ServeOptions& options_;
  const Handler& handler_;
};

}  // namespace

int Serve(const ServeOptions& options, const Handler& handler) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  Service service(options, handler);
  int port = 0;
  const std::unique_ptr<grpc::Server> server =
      grpc::ServerBuilder()
          .AddListeningPort(options.address, grpc::InsecureServerCredentials(), &port)
          .AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0)
          .SetMaxReceiveMessageSize(INT32_MAX)
          .RegisterService(&service)
          .BuildAndStart();
  if (server == nullptr) {
    std::cerr << options.name << ": cannot listen on " << options.address << '\n';
    return 1;
  }
  std::cout << options.address.substr(0, options.address.rfind(':') + 1) << port << std::endl;
  int signal = 0;
  sigwait(&signals, &signal);
  server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
  return 0;
}

}  // namespace freshet::sdk
