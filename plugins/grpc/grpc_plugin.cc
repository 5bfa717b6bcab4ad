#include "plugins/grpc/grpc_plugin.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <filesystem>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/runtime/descriptor.h"
#include "plugins/grpc/calls.h"
#include "plugins/grpc/streaming.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;

struct GrpcOptions {
  Link link;  // With no stub yet.
  std::string address;
  std::string mode;  // Empty to follow the plugin's capabilities.
  std::string version;
  std::chrono::milliseconds ready_timeout = 10s;
  std::optional<grpc::SslCredentialsOptions> tls;
  std::string server_name;
};

class GrpcTransformer final : public Transformer {
 public:
  GrpcTransformer(GrpcOptions options, Notify notify)
      : options_(std::move(options)), notify_(std::move(notify)) {}

  absl::Status Open() {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(static_cast<int>(link_.max_response_size));
    // A plugin is near, so one that comes back is to be found soon, and with no proxy.
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 200);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    if (!options_.server_name.empty()) arguments.SetSslTargetNameOverride(options_.server_name);
    link_.stub = wire::TransformService::NewStub(grpc::CreateCustomChannel(
        options_.address,
        options_.tls ? grpc::SslCredentials(*options_.tls) : grpc::InsecureChannelCredentials(),
        arguments));
    RETURN_IF_ERROR(AwaitReadiness());
    return CheckMetadata();
  }

  PluginMetadata metadata() const override { return metadata_; }
  absl::Status Health() override { return link_.Health(); }

  void Transform(const Attempt& attempt) override {
    const std::lock_guard turn(mutex_);
    if (options_.mode == "stream" && streaming_.Run(attempt)) return;
    if (options_.mode == "stream") {
      options_.mode = Has("batch") ? "batch" : "unary";
      notify_(Cat("it does not implement the stream, so it gets ", options_.mode, " calls"));
      std::ranges::fill(attempt.answers, Answer());
    }
    CallEach(link_, attempt, options_.mode == "batch");
  }

 private:
  bool Has(const std::string& capability) const {
    return std::ranges::count(metadata_.capabilities, capability) != 0;
  }

  absl::Status AwaitReadiness() const {
    const auto deadline = std::chrono::steady_clock::now() + options_.ready_timeout;
    Link probe = link_;
    probe.timeout = std::min(link_.timeout, options_.ready_timeout);
    auto time_to_tell = std::chrono::steady_clock::now() + 1s;
    for (absl::Status health = probe.Health(); !health.ok(); health = probe.Health()) {
      if (std::chrono::steady_clock::now() >= time_to_tell) {
        time_to_tell = std::chrono::steady_clock::time_point::max();
        notify_(Cat("waiting for ", options_.address, " to be ready"));
      }
      if (std::chrono::steady_clock::now() >= deadline) {
        return absl::UnavailableError(Cat(options_.address, " was not ready within ",
                                          options_.ready_timeout.count(),
                                          " ms (ready_timeout_ms): ", MessageOf(health)));
      }
      std::this_thread::sleep_for(20ms);
    }
    return absl::OkStatus();
  }

  absl::Status CheckMetadata() {
    grpc::ClientContext context;
    link_.SetDeadline(context);
    wire::MetadataResponse given;
    if (const grpc::Status status = link_.stub->Metadata(&context, {}, &given); !status.ok())
      return absl::UnavailableError(
          Cat(options_.address, " gives no metadata: ", link_.AnswerOf(status).problem));
    if (const int major = given.protocol_version().major(); major > 1)
      return absl::FailedPreconditionError(
          Cat("it speaks version ", major, " of the protocol, and Freshet version 1"));
    if (!options_.version.empty() && options_.version != given.version())
      return absl::FailedPreconditionError(Cat("it has the version ", Quote(given.version()),
                                               ", and the spec asks for ",
                                               Quote(options_.version)));
    metadata_ = {PluginKind::kTransformer, given.name(), given.version(), {"unary"}};
    for (const auto& [capability, value] : std::map<std::string, std::string>(
             given.capabilities().begin(), given.capabilities().end())) {
      if (value == "true" && !Has(capability)) metadata_.capabilities.push_back(capability);
    }
    if (options_.mode == "batch" && !Has("batch"))
      return absl::FailedPreconditionError("its mode is batch, but it does not report batch=true");
    if (options_.mode.empty() && Has("streaming")) options_.mode = "stream";
    if (options_.mode.empty() && Has("batch")) options_.mode = "batch";
    return absl::OkStatus();
  }

  GrpcOptions options_;
  Link& link_ = options_.link;
  Notify notify_;
  PluginMetadata metadata_;
  std::mutex mutex_;  // Shards take turns, so that the limits in flight hold for all together.
  Streaming streaming_{link_};
};

// `true` for the system's roots, or a map.
absl::Status ReadTls(const Located& written, const std::string& folder, GrpcOptions& options) {
  if (written.scalar.is_bool()) {
    if (written.scalar.as_bool()) options.tls.emplace();
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(written.ExpectSettings("tls", {"ca", "cert", "key", "server_name"}));
  grpc::SslCredentialsOptions& tls = options.tls.emplace();
  for (const auto& [name, pem] :
       {std::pair("ca", &tls.pem_root_certs), std::pair("cert", &tls.pem_cert_chain),
        std::pair("key", &tls.pem_private_key)}) {
    const Located* path = written.Find(name);
    if (path == nullptr) continue;
    if (path->text.find("-----") != std::string::npos)
      return path->Refuse(name, " is the path of a PEM file, not its text");
    ASSIGN_OR_RETURN(*pem, path->Blame(ReadWholeFile(std::filesystem::path(folder) / path->text)));
  }
  if (tls.pem_cert_chain.empty() != tls.pem_private_key.empty())
    return written.Refuse("tls needs both cert and key, or neither");
  return Settings(written).Read("server_name", options.server_name);
}

absl::StatusOr<PluginRecipe> GrpcRecipe(const PluginSpec& entry, const Settings& settings) {
  GrpcOptions options{.link = {entry.name}};
  PluginRecipe recipe{.probe_period = 1s};
  RETURN_IF_ERROR(settings.Read("address", options.address));
  if (options.address.empty())
    return settings.Refuse("plugin ", Quote(entry.name),
                           " needs an address, such as 127.0.0.1:50052");
  RETURN_IF_ERROR(settings.ReadChoice("mode", {"unary", "batch", "stream"}, options.mode));
  RETURN_IF_ERROR(settings.Read("version", options.version));
  RETURN_IF_ERROR(settings.ReadMilliseconds("timeout_ms", 1, options.link.timeout));
  RETURN_IF_ERROR(settings.ReadMilliseconds("ready_timeout_ms", 1, options.ready_timeout));
  RETURN_IF_ERROR(settings.ReadMilliseconds("health_interval_ms", 1, recipe.probe_period));
  RETURN_IF_ERROR(settings.ReadSize("max_in_flight", options.link.max_in_flight));
  RETURN_IF_ERROR(settings.ReadSize("batch_size", options.link.batch_size));
  RETURN_IF_ERROR(settings.ReadSize("max_response_size", options.link.max_response_size));
  if (const Located* tls = settings.Find("tls"))
    RETURN_IF_ERROR(ReadTls(*tls, entry.folder, options));
  recipe.settings = recipe.shown_settings = MakeObject(
      {{"address", Value::Text(options.address)}, {"tls", Value::Bool(options.tls.has_value())}});
  recipe.open = [options](const Notify& notify) -> absl::StatusOr<std::unique_ptr<PluginInstance>> {
    auto transformer = std::make_unique<GrpcTransformer>(options, notify);
    RETURN_IF_ERROR(transformer->Open());
    return transformer;
  };
  return recipe;
}

}  // namespace

PluginType GrpcType() {
  return {{"address", "mode", "timeout_ms", "ready_timeout_ms", "health_interval_ms",
           "max_in_flight", "batch_size", "max_response_size", "tls"},
          GrpcRecipe};
}

}  // namespace freshet
