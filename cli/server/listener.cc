#include "cli/server/listener.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <httplib.h>

#include "cli/server/quota.h"
#include "pipeline/runtime/descriptor.h"

namespace freshet::cli::server {
namespace {

using namespace std::chrono_literals;

constexpr size_t kConnectionsToRefuse = 64;  // At once. Further ones wait to be accepted.
thread_local bool is_surplus_connection = false;

class ThreadForEach final : public httplib::TaskQueue {
 public:
  ThreadForEach(Quota& threads, Quota& served) : threads_(threads), served_(served) {}

  void enqueue(std::function<void()> connection) override {
    std::thread([connection = std::move(connection), thread = threads_.Take(1, 24h),
                 seat = served_.Take(1, 0s)] {
      is_surplus_connection = seat == nullptr;
      connection();
    }).detach();
  }
  void shutdown() override {}

 private:
  Quota& threads_;
  Quota& served_;
};

// A body that is left unread would be taken for the next request, so the connection must then end.
// The library ends one only when a provider fails.
void Send(Reply reply, bool is_last, httplib::Response& response) {
  response.status = reply.status;
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  if (is_last) response.set_header("Connection", "close");
  if (reply.stream) {
    response.set_chunked_content_provider(
        reply.content_type,
        [stream = std::move(reply.stream), is_last](size_t /*offset*/, httplib::DataSink& sink) {
          const auto write = [&](std::string_view bytes) {
            return bytes.empty() || sink.write(bytes.data(), bytes.size());
          };
          if (!stream({write, sink.is_writable})) return false;
          sink.done();
          return !is_last;
        });
  } else if (is_last) {
    if (reply.body.empty()) reply.body = "\n";
    const size_t size = reply.body.size();
    response.set_content_provider(size, reply.content_type,
                                  [body = std::move(reply.body)](size_t /*offset*/, size_t /*size*/,
                                                                 httplib::DataSink& sink) {
                                    sink.write(body.data(), body.size());
                                    return false;
                                  });
  } else if (reply.status != 204) {
    response.set_header("Content-Type", reply.content_type);
    response.body = std::move(reply.body);
  }
}

// Ranges make no sense here, and the library's Brotli is too slow for what is asked for often.
void AskForPlainReply(const httplib::Request& request) {
  auto& own = const_cast<httplib::Request&>(request);
  own.ranges.clear();
  own.headers.erase("Accept-Encoding");
}

bool HasBody(const httplib::Request& request) {
  return request.has_header("Transfer-Encoding") ||
         (request.has_header("Content-Length") &&
          request.get_header_value("Content-Length") != "0");
}

class Body {
 public:
  Body(const httplib::Request& request, const httplib::ContentReader* reader)
      : reader_(reader), is_pending_(HasBody(request)) {
    if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding")) return;
    size_t size = 0;
    if (!is_pending_ || absl::SimpleAtoi(request.get_header_value("Content-Length"), &size))
      size_ = size;
  }

  std::optional<size_t> size() const { return size_; }

  absl::StatusOr<std::string> Read(size_t most_bytes, std::string_view limit) {
    std::string bytes;
    if (!is_pending_) return bytes;
    if (reader_ == nullptr)
      return Refusal(415, "send the content as the body itself, not in a form");
    const auto too_large = [&] {
      return Refusal(413, Cat("the body is over ", most_bytes, " bytes; ", limit));
    };
    if (size_ > most_bytes) return too_large();
    bytes.reserve(size_.value_or(0));
    const size_t count = Take(most_bytes, &bytes);
    if (count > most_bytes) return too_large();
    if (is_pending_)
      return Invalid("the body broke off, paused for too long, or is wrongly encoded");
    return bytes;
  }

  // A client may look for the reply only once it has sent all. False if some is still unread.
  bool Finish(size_t most_bytes) {
    if (is_pending_ && reader_ != nullptr && size_ <= most_bytes) Take(most_bytes, nullptr);
    return !is_pending_;
  }

 private:
  size_t Take(size_t most_bytes, std::string* bytes) {
    size_t count = 0;
    is_pending_ = !(*std::exchange(reader_, nullptr))([&](const char* data, size_t size) {
      count += size;
      if (bytes != nullptr && count <= most_bytes) bytes->append(data, size);
      return count <= most_bytes || (bytes != nullptr && count <= 2 * most_bytes);
    });
    return count;
  }

  const httplib::ContentReader* reader_;
  bool is_pending_;
  std::optional<size_t> size_;
};

}  // namespace

std::string PercentEncoded(const std::string& text) {
  return httplib::detail::encode_query_param(text);
}

class Listener::Impl {
 public:
  Impl(const ServeArguments& settings, Handler handler)
      : settings_(settings),
        handler_(std::move(handler)),
        threads_(settings.max_connections + kConnectionsToRefuse),
        served_(settings.max_connections) {}

  absl::Status Listen(const Address& address) {
    const bool has_tls = !settings_.tls_cert.empty();
    server_ = has_tls ? std::make_unique<httplib::SSLServer>(settings_.tls_cert.c_str(),
                                                             settings_.tls_key.c_str())
                      : std::make_unique<httplib::Server>();
    if (!server_->is_valid()) {
      return Invalid("cannot use ", settings_.tls_cert, " and ", settings_.tls_key,
                     ": they must be a PEM certificate and its key, with no passphrase");
    }
    Tune();
    Route();
    errno = EADDRNOTAVAIL;
    const int port = address.port == 0 ? server_->bind_to_any_port(address.host) : address.port;
    if (address.port == 0 ? port < 0 : !server_->bind_to_port(address.host, port))
      return SystemError(Cat("cannot listen at ", settings_.listen));
    listen(socket_, SOMAXCONN);  // The library asks for a queue of 5.
    const bool is_v6 = address.host.find(':') != address.host.npos;
    url = Cat(has_tls ? "https://" : "http://", is_v6 ? "[" : "", address.host, is_v6 ? "]:" : ":",
              port);
    acceptor_ = std::jthread([this] { server_->listen_after_bind(); });
    while (!server_->is_running()) std::this_thread::yield();  // Or stop() would do nothing.
    return absl::OkStatus();
  }

  bool Stop() {
    server_->stop();
    return threads_.Take(settings_.max_connections + kConnectionsToRefuse, 1s) != nullptr;
  }

  std::string url;

 private:
  void Tune() {
    server_->new_task_queue = [this] { return new ThreadForEach(threads_, served_); };
    // The library's own options would let a second server take the same port.
    server_->set_socket_options([this](int socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
      socket_ = socket;
    });
    server_->set_tcp_nodelay(true);
    server_->set_keep_alive_max_count(INT32_MAX);
    server_->set_keep_alive_timeout(10);
    server_->set_read_timeout(10s);
    // A client that reads shows it only once a good part of its buffer, of megabytes, is free.
    server_->set_write_timeout(10min);
  }

  void Route() {
    using Handled = httplib::Server::HandlerResponse;
    server_->set_pre_routing_handler(
        [this](const httplib::Request& request, httplib::Response& response) {
          const bool is_readable = request.method == "POST" || request.method == "PUT";
          if (is_readable && HasBody(request) && !request.is_multipart_form_data())
            return Handled::Unhandled;
          Handle(request, response, nullptr);
          return Handled::Handled;
        });
    const auto with_body = [this](const httplib::Request& request, httplib::Response& response,
                                  const httplib::ContentReader& reader) {
      Handle(request, response, &reader);
    };
    server_->Post("[^]*", with_body);
    server_->Put("[^]*", with_body);
    // For what the library refuses by itself.
    server_->set_error_handler(httplib::Server::HandlerWithResponse(
        [](const httplib::Request& request, httplib::Response& response) {
          if (response.has_header("Content-Type")) return Handled::Unhandled;
          AskForPlainReply(request);
          const char* cause =
              response.status == 414 ? "the URL is over 8192 bytes" : "the request cannot be read";
          Send(Reply::Failure(Refusal(response.status, cause)), true, response);
          return Handled::Handled;
        }));
  }

  void Handle(const httplib::Request& raw, httplib::Response& response,
              const httplib::ContentReader* reader) const {
    AskForPlainReply(raw);
    Body body(raw, reader);
    Request request{.method = raw.method,
                    .parameters = raw.params,
                    .header = [&](const std::string& name) { return raw.get_header_value(name); },
                    .read_body = std::bind_front(&Body::Read, &body),
                    .body_size = body.size()};
    const std::string path = raw.target.substr(0, raw.target.find('?'));
    for (const absl::string_view segment : absl::StrSplit(path, '/', absl::SkipEmpty()))
      request.path.push_back(httplib::detail::decode_url(std::string(segment), false));
    Reply reply = is_surplus_connection
                      ? Reply::Failure(absl::UnavailableError(
                            Cat("the server has ", settings_.max_connections,
                                " connections already; --max-connections raises this limit")))
                      : handler_(request);
    const bool is_read = body.Finish(4 * std::max(settings_.max_body, size_t{1} << 20));
    Send(std::move(reply), !is_read || is_surplus_connection, response);
  }

  const ServeArguments settings_;
  const Handler handler_;
  Quota threads_;
  Quota served_;
  std::unique_ptr<httplib::Server> server_;
  int socket_ = -1;
  std::jthread acceptor_;
};

Listener::Listener(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Listener::~Listener() = default;

absl::StatusOr<std::unique_ptr<Listener>> Listener::Open(const Address& address,
                                                         const ServeArguments& settings,
                                                         Handler handler) {
  auto impl = std::make_unique<Impl>(settings, std::move(handler));
  RETURN_IF_ERROR(impl->Listen(address));
  return std::unique_ptr<Listener>(new Listener(std::move(impl)));
}

const std::string& Listener::url() const { return impl_->url; }
bool Listener::Stop() { return impl_->Stop(); }

}  // namespace freshet::cli::server
