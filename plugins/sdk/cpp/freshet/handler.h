// A transformer as its author writes it: one function, for a gRPC server or a library alike.
#pragma once

#include <functional>
#include <stdexcept>
#include <string_view>

namespace freshet::sdk {

// Valid until the handler returns.
struct Message {
  std::string_view id;
  std::string_view origin;  // The view or the stage that sends it.
  std::string_view payload;
};

using Next = std::function<void(std::string_view output)>;

// Calls `next` once for each output, or never to drop the message. It throws to fail.
using Handler = std::function<void(const Message& message, const Next& next)>;

// A failure that another attempt may not meet.
struct Retry : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace freshet::sdk
