// A worker that publishes the body of each POST to 127.0.0.1. With the setting `token`, a request
// needs that as its bearer token.
#pragma once

#include <freshet/library.h>
#include <httplib.h>

#include <future>

namespace examples {

class HttpInbox {
 public:
  explicit HttpInbox(const freshet::sdk::Settings& settings)
      : port_(std::stoi(settings.Get("port"))), token_(settings.Get("token", "")) {}

  static std::string Redact(std::string_view name, std::string_view value) {
    return std::string(name == "port" ? value : "***");
  }

  void Run(const freshet::sdk::Publisher& publisher) const {
    constexpr size_t kLongestBody = size_t{1} << 20;
    httplib::Server server;
    server.set_payload_max_length(kLongestBody);
    server.set_keep_alive_timeout(1);
    server.set_socket_options([](int socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));  // And not SO_REUSEPORT.
    });
    server.Post("/", [&](const httplib::Request& request, httplib::Response& response) {
      if (!token_.empty() && request.get_header_value("Authorization") != "Bearer " + token_) {
        response.status = 401;
      } else {
        response.status = publisher.Publish(request.body) ? 202 : 503;
      }
    });
    if (!server.bind_to_port("127.0.0.1", port_))
      throw std::runtime_error("cannot listen on port " + std::to_string(port_));

    std::future<bool> listening =
        std::async(std::launch::async, [&] { return server.listen_after_bind(); });
    // A server that has not begun to listen cannot be stopped yet.
    while (listening.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
      if (!publisher.Wait(std::chrono::milliseconds(200))) server.stop();
    }
    if (!listening.get()) throw std::runtime_error("the server has stopped");
  }

 private:
  int port_;
  std::string token_;
};

}  // namespace examples
