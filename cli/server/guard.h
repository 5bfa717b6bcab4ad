// Who may call the server: tokens, and the checks that keep other sites' pages out.
#pragma once

#include <set>

#include "cli/commands.h"
#include "cli/server/address.h"
#include "cli/server/http.h"

namespace freshet::cli::server {

enum class Right : uint8_t { kNone, kRead, kWrite };

class Guard {
 public:
  // Refuses an address beyond loopback if there is no token.
  static absl::StatusOr<Guard> For(const Address& address, const ServeArguments& settings);

  // The request must name this server, or a name that points here may be another site's.
  absl::Status CheckHost(const Request& request) const;
  absl::Status CheckOrigin(const Request& request) const;
  // What lets the pages of an allowed origin see the reply.
  Headers SharingFor(const Request& request) const;
  // Notes in the request whether it may write.
  absl::Status CheckRight(Request& request, Right needed) const;

 private:
  std::string write_token_;
  std::string read_token_;
  std::set<std::string> hosts_;
  std::set<std::string> origins_;
};

absl::Status CheckMayWrite(const Request& request);

}  // namespace freshet::cli::server
