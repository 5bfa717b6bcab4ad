// Accepts HTTP connections, and gives each a thread, since a subscription keeps one for good.
#pragma once

#include <memory>

#include "cli/commands.h"
#include "cli/server/address.h"
#include "cli/server/http.h"

namespace freshet::cli::server {

class Listener {
 public:
  using Handler = std::function<Reply(Request&)>;

  // The handler is called on many threads at once.
  static absl::StatusOr<std::unique_ptr<Listener>> Open(const Address& address,
                                                        const ServeArguments& settings,
                                                        Handler handler);
  ~Listener();

  const std::string& url() const;
  // Gives the connections a moment to end. If some have not, it must never be destroyed.
  [[nodiscard]] bool Stop();

 private:
  class Impl;
  explicit Listener(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace freshet::cli::server
