// One TransformStream, from its START until it stops or breaks. It answers the plugin's control
// messages at any time, on gRPC's threads.
//
// Responses have no id, so only the PONG after a FLUSH proves that they line up with the requests.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "plugins/grpc/link.h"

namespace freshet {

class PluginStream final
    : grpc::ClientBidiReactor<wire::TransformStreamMessage, wire::TransformStreamMessage> {
 public:
  struct Outcome {
    enum Kind : uint8_t { kComplete, kTimedOut, kBroken, kSurplus };

    Kind kind = kComplete;
    size_t sent = 0;
    size_t answered = 0;  // The first so many.
    grpc::Status status;  // Of a broken one.
  };

  explicit PluginStream(const Link& link);
  ~PluginStream() override;

  bool is_open();
  // Sends the requests as credits allow, and then FLUSH. Unless it is complete, the stream is of no
  // more use.
  Outcome Exchange(const Attempt& attempt);

 private:
  using Lock = std::unique_lock<std::mutex>;

  void OnReadDone(bool ok) override;
  void OnWriteDone(bool ok) override;
  void OnDone(const grpc::Status& status) override;

  // With the lock held.
  void TakeControl(const wire::ControlMessage& control);
  void QueueFlush();
  void WriteNext();
  bool MaySendRequest() const;
  bool IsSettled() const;

  const Link& link_;
  grpc::ClientContext context_;
  wire::TransformStreamMessage incoming_;
  wire::TransformStreamMessage outgoing_;

  std::mutex mutex_;  // For all below.
  std::condition_variable changed_;
  std::deque<wire::ControlMessage::Type> controls_ = {wire::ControlMessage::START};  // To be sent.
  int64_t credits_ = 0;
  bool is_paused_ = false;
  bool is_writing_ = false;
  bool may_write_ = true;
  bool has_surplus_ = false;
  std::optional<grpc::Status> end_;

  const Attempt* attempt_ = nullptr;  // During an exchange.
  size_t sent_ = 0;
  size_t answered_ = 0;
  size_t flushed_ = 0;  // Requests before the last FLUSH.
  size_t pongs_owed_ = 0;
  std::chrono::steady_clock::time_point progressed_;
};

}  // namespace freshet
