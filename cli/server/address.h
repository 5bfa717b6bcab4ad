// A host and a port, as in --listen or a Host header.
#pragma once

#include <optional>
#include <string>

namespace freshet::cli::server {

struct Address {
  std::string host;  // With no brackets.
  int port = -1;     // If it has none.

  static std::optional<Address> Parse(const std::string& text);
  bool is_numeric() const;
  bool is_loopback() const;
};

}  // namespace freshet::cli::server
