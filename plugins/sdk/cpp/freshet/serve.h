// Runs a handler as a gRPC server, with unary calls and the stream.
#pragma once

#include <freshet/handler.h>

#include <string>

namespace freshet::sdk {

struct ServeOptions {
  std::string name;
  std::string version = "1.0.0";
  std::string address = "127.0.0.1:50052";  // With port 0, any that is free.
};

// Prints the address on stdout, and serves until SIGINT or SIGTERM. Call it before any thread
// starts. The handler runs on several threads at once. Gives the status for main() to return.
int Serve(const ServeOptions& options, const Handler& handler);

}  // namespace freshet::sdk
