// The engine's side of one call into a library.
#pragma once

#include <freshet/plugin.h>

#include <functional>
#include <mutex>
#include <stop_token>
#include <string>

#include "pipeline/plugins/plugin.h"

namespace freshet {

// The string outlives it, and so gives the NUL that the ABI promises.
inline freshet_bytes BytesOf(const std::string& text) { return {text.c_str(), text.size()}; }

class LibraryCall : public freshet_call {
 public:
  using Take = std::function<bool(std::string_view result)>;  // False to have the plugin stop.

  explicit LibraryCall(Take take = nullptr, std::stop_token stop = {})
      : freshet_call{Emit, Explain, Wait}, take_(std::move(take)), stop_(std::move(stop)) {}

  // Of what the function gave. FRESHET_END is no failure.
  absl::Status Outcome(freshet_status status) {
    if (status == FRESHET_OK || status == FRESHET_END) return absl::OkStatus();
    const std::lock_guard lock(mutex_);
    return {status == FRESHET_RETRY ? absl::StatusCode::kUnavailable : absl::StatusCode::kUnknown,
            explanation_.empty() ? "it failed, and gave no reason" : explanation_};
  }

 private:
  static LibraryCall& Of(freshet_call* call) { return *static_cast<LibraryCall*>(call); }

  static freshet_status Emit(freshet_call* call, freshet_bytes bytes) {
    return !Of(call).take_ || Of(call).take_({bytes.data, bytes.size}) ? FRESHET_OK : FRESHET_END;
  }
  static void Explain(freshet_call* call, freshet_bytes message) {
    const std::lock_guard lock(Of(call).mutex_);
    Of(call).explanation_ = std::string_view(message.data, message.size);
  }
  static freshet_status Wait(freshet_call* call, int32_t milliseconds) {
    return SleepUnlessStopped(Of(call).stop_, std::chrono::milliseconds(milliseconds))
               ? FRESHET_OK
               : FRESHET_END;
  }

  Take take_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::string explanation_;
};

}  // namespace freshet
