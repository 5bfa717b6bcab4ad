#include "plugins/grpc/streaming.h"

namespace freshet {

bool Streaming::Run(const Attempt& attempt) {
  size_t suspects_end = 0;  // Those before it go singly, to find which gets too many responses.
  for (size_t next = 0; next < attempt.requests.size();) {
    if (stream_ != nullptr && !stream_->is_open()) stream_.reset();
    if (stream_ == nullptr) stream_ = std::make_unique<PluginStream>(link_);
    const size_t count = next < suspects_end ? 1 : attempt.requests.size() - next;
    const Outcome outcome =
        stream_->Exchange({attempt.caller, attempt.is_retry, attempt.requests.subspan(next, count),
                           attempt.answers.subspan(next, count)});
    if (outcome.status.error_code() == grpc::UNIMPLEMENTED) return false;
    if (outcome.kind == Outcome::kSurplus && outcome.sent > 1) {
      suspects_end = next + outcome.sent;
    } else if (outcome.kind == Outcome::kSurplus) {
      attempt.answers[next++] =
          Answer::Not(Answer::kFailed, "it sent more responses than it had requests");
    } else {
      next += outcome.answered;
      if (outcome.answered < count) next += Blame(outcome, attempt.answers.subspan(next));
    }
  }
  return true;
}

size_t Streaming::Blame(const Outcome& outcome, std::span<Answer> rest) const {
  const bool is_owed = outcome.sent > outcome.answered;
  const bool timed_out = outcome.kind == Outcome::kTimedOut;
  if (outcome.answered > 0 && (!is_owed || (!timed_out && outcome.status.ok())))
    return 0;  // It only needs a new stream.
  Answer failure =
      link_.AnswerOf(timed_out ? grpc::Status(grpc::DEADLINE_EXCEEDED, "") : outcome.status);
  if (!timed_out && outcome.status.ok()) failure.problem = "it ended the stream without an answer";
  if (timed_out && !is_owed)
    failure.problem =
        Cat("it gave no credit, or stayed paused, for ", link_.timeout.count(), " ms (timeout_ms)");
  if (timed_out && !link_.Health().ok()) failure.verdict = Answer::kOutage;
  const size_t blamed = is_owed && failure.verdict != Answer::kOutage ? 1 : rest.size();
  std::ranges::fill(rest.first(blamed), failure);
  return blamed;
}

}  // namespace freshet
