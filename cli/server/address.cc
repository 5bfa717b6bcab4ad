#include "cli/server/address.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <arpa/inet.h>

namespace freshet::cli::server {

std::optional<Address> Address::Parse(const std::string& text) {
  constexpr int kLastPort = 65'535;
  Address address{absl::AsciiStrToLower(text)};
  if (const size_t colon = text.rfind(':'); colon != text.npos && !text.ends_with(']')) {
    if (!absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 ||
        address.port > kLastPort)
      return std::nullopt;
    address.host.resize(colon);
  }
  if (address.host.starts_with('[') && address.host.ends_with(']'))
    address.host = address.host.substr(1, address.host.size() - 2);
  return address.host.empty() ? std::nullopt : std::optional(address);
}

bool Address::is_numeric() const {
  in6_addr unused{};
  return inet_pton(AF_INET, host.c_str(), &unused) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &unused) == 1;
}

bool Address::is_loopback() const {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_numeric());
}

}  // namespace freshet::cli::server
