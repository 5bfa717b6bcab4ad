#include "plugins/grpc/stream.h"

namespace freshet {

using Control = wire::ControlMessage;

PluginStream::PluginStream(const Link& link) : link_(link) {
  const Lock lock(mutex_);
  link.stub->async()->TransformStream(&context_, this);
  AddHold();  // Until the reads end, as writes also start on the engine's thread.
  StartRead(&incoming_);
  WriteNext();
  StartCall();
}

PluginStream::~PluginStream() {
  constexpr std::chrono::milliseconds kTimeToStop{500};
  Lock lock(mutex_);
  controls_.push_back(Control::STOP);
  const bool will_hear = may_write_;
  WriteNext();
  if (will_hear) changed_.wait_for(lock, kTimeToStop, [&] { return end_.has_value(); });
  lock.unlock();
  context_.TryCancel();
  lock.lock();
  changed_.wait(lock, [&] { return end_.has_value(); });
}

bool PluginStream::is_open() {
  const Lock lock(mutex_);
  return may_write_ && !has_surplus_;
}

bool PluginStream::MaySendRequest() const {
  return attempt_ != nullptr && sent_ < attempt_->requests.size() && credits_ > 0 && !is_paused_;
}

bool PluginStream::IsSettled() const {
  const bool is_complete = attempt_ != nullptr && answered_ == attempt_->requests.size() &&
                           flushed_ == answered_ && pongs_owed_ == 0;
  return is_complete || has_surplus_ || end_;
}

void PluginStream::QueueFlush() {
  controls_.push_back(Control::FLUSH);
  flushed_ = sent_;
  ++pongs_owed_;
}

void PluginStream::WriteNext() {
  if (is_writing_ || !may_write_) return;
  grpc::WriteOptions options;
  if (!controls_.empty()) {
    outgoing_.mutable_control()->set_type(controls_.front());
    may_write_ = controls_.front() != Control::STOP;
    if (!may_write_) options.set_last_message();
    controls_.pop_front();
  } else if (MaySendRequest()) {
    outgoing_.mutable_request()->Clear();
    link_.Fill(*outgoing_.mutable_request(), attempt_->caller, attempt_->requests[sent_++]);
    --credits_;
    if (sent_ == attempt_->requests.size()) QueueFlush();
    if (MaySendRequest() || !controls_.empty()) options.set_buffer_hint();
  } else {
    return;
  }
  is_writing_ = true;
  StartWrite(&outgoing_, options);
}

void PluginStream::OnWriteDone(bool ok) {
  const Lock lock(mutex_);
  is_writing_ = false;
  may_write_ &= ok;
  WriteNext();
}

void PluginStream::TakeControl(const Control& control) {
  const bool could_send = credits_ > 0 && !is_paused_;
  if (control.type() == Control::GRANT) credits_ += std::max(control.credits(), 0);
  if (control.type() == Control::PAUSE || control.type() == Control::RESUME)
    is_paused_ = control.type() == Control::PAUSE;
  if (control.type() == Control::PING) controls_.push_back(Control::PONG);
  if (control.type() == Control::STOP) controls_.push_back(Control::STOP);
  if (control.type() == Control::PONG && pongs_owed_ > 0) --pongs_owed_;
  if (!could_send && MaySendRequest()) progressed_ = std::chrono::steady_clock::now();
}

void PluginStream::OnReadDone(bool ok) {
  Lock lock(mutex_);
  if (!ok) {
    may_write_ = false;
    lock.unlock();
    return RemoveHold();
  }
  if (incoming_.has_control()) {
    TakeControl(incoming_.control());
  } else if (attempt_ == nullptr || answered_ == sent_ || !incoming_.has_response()) {
    has_surplus_ = true;
  } else {
    attempt_->answers[answered_++] = Link::AnswerOf(incoming_.response());
    progressed_ = std::chrono::steady_clock::now();
  }
  WriteNext();
  if (IsSettled()) changed_.notify_all();
  StartRead(&incoming_);
}

void PluginStream::OnDone(const grpc::Status& status) {
  const Lock lock(mutex_);
  end_ = status;
  changed_.notify_all();
}

PluginStream::Outcome PluginStream::Exchange(const Attempt& attempt) {
  constexpr std::chrono::milliseconds kStall{20};
  Lock lock(mutex_);
  attempt_ = &attempt;
  sent_ = answered_ = flushed_ = 0;
  progressed_ = std::chrono::steady_clock::now();
  WriteNext();
  while (!changed_.wait_for(lock, kStall, [&] { return IsSettled(); })) {
    const auto silence = std::chrono::steady_clock::now() - progressed_;
    if (silence >= link_.timeout) break;
    // A plugin may hold its responses, and so its credits, until it is asked for them.
    if (silence < kStall || MaySendRequest() || std::max(flushed_, answered_) == sent_) continue;
    QueueFlush();
    WriteNext();
  }
  Outcome outcome{IsSettled() ? Outcome::kComplete : Outcome::kTimedOut, sent_, answered_,
                  end_.value_or(grpc::Status())};
  if (end_ && answered_ < attempt.requests.size()) outcome.kind = Outcome::kBroken;
  if (has_surplus_) outcome.kind = Outcome::kSurplus;
  may_write_ &= outcome.kind == Outcome::kComplete;
  attempt_ = nullptr;
  return outcome;
}

}  // namespace freshet
