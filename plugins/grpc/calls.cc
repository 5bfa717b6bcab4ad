#include "plugins/grpc/calls.h"

#include <absl/strings/numbers.h>
#include <grpcpp/completion_queue.h>

#include <list>

#include "expr/json/writer.h"

namespace freshet {
namespace {

struct UnaryCall {
  std::span<Answer> answers;
  bool is_batch = false;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncResponseReader<wire::TransformResponse>> reader;
  wire::TransformResponse response;
  grpc::Status status;
  std::list<UnaryCall>::iterator self;
};

// Joins requests into one JSON array, as far as they are JSON. Gives how many.
size_t JoinBatch(std::span<const Request> requests, std::string& array) {
  constexpr size_t kFullBytes = size_t{1} << 20;  // A server's usual limit is 4 MiB.
  size_t count = 0;
  for (; count < requests.size() && array.size() < kFullBytes &&
         requests[count].payload.Document().ok();
       ++count)
    array += Cat(count == 0 ? "[" : ",", requests[count].payload.Bytes());
  array += "]";
  return count;
}

// Gives each event to the input that it names.
void ShareOut(const wire::TransformResponse& response, std::span<Answer> answers) {
  Answer all = Link::AnswerOf(response);
  if (all.verdict != Answer::kDone) return void(std::ranges::fill(answers, all));
  for (const auto& [events, list] : {std::pair(&response.events(), &Answer::outputs),
                                     std::pair(&response.error_events(), &Answer::rejects)}) {
    for (int i = 0; i < std::ssize(all.*list); ++i) {
      const auto& attributes = events->Get(i).metadata().attributes();
      const std::string written = attributes.contains("index") ? attributes.at("index") : "";
      size_t index = 0;
      if (!absl::SimpleAtoi(written, &index) || index >= answers.size()) {
        return void(std::ranges::fill(
            answers, Answer::Not(Answer::kFailed, Cat("an event has the index ", Quote(written),
                                                      ", which is no position in its batch"))));
      }
      (answers[index].*list).push_back(std::move((all.*list)[i]));
      answers[index].problem = all.problem;
    }
  }
}

class CallWindow {
 public:
  CallWindow(const Link& link, const Attempt& attempt, bool in_batches)
      : link_(link), attempt_(attempt), batch_size_(in_batches ? link.batch_size : 0) {
    // A retry goes singly, so that a bad record fails alone.
    if (attempt.is_retry) batch_size_ = std::min<size_t>(batch_size_, 1);
  }

  void Run() {
    while (next_ < attempt_.requests.size() || !calls_.empty()) {
      if (next_ < attempt_.requests.size() && calls_.size() < link_.max_in_flight) {
        StartOne();
      } else {
        FinishOne();
      }
    }
    queue_.Shutdown();
  }

 private:
  void StartOne() {
    const std::span<const Request> rest = attempt_.requests.subspan(next_);
    wire::TransformRequest message;
    link_.Fill(message, attempt_.caller, rest[0]);
    std::string array;
    const size_t joined = JoinBatch(rest.first(std::min(rest.size(), batch_size_)), array);
    UnaryCall& call = calls_.emplace_front();
    call.self = calls_.begin();
    call.answers = attempt_.answers.subspan(next_, std::max<size_t>(joined, 1));
    call.is_batch = joined > 0;
    message.set_batch_mode(call.is_batch);
    if (call.is_batch) message.set_payload(std::move(array));
    next_ += call.answers.size();
    link_.SetDeadline(call.context);
    call.reader = link_.stub->AsyncTransform(&call.context, message, &queue_);
    call.reader->Finish(&call.response, &call.status, &call);
  }

  void FinishOne() {
    void* tag = nullptr;
    bool unused = false;
    queue_.Next(&tag, &unused);
    UnaryCall& call = *static_cast<UnaryCall*>(tag);
    if (!call.status.ok()) {
      std::ranges::fill(call.answers, FailureOf(call.status));
    } else if (call.is_batch) {
      ShareOut(call.response, call.answers);
    } else {
      call.answers[0] = Link::AnswerOf(call.response);
    }
    calls_.erase(call.self);
  }

  // If the whole plugin hangs, the requests that are still to be sent do not each wait to find out.
  Answer FailureOf(const grpc::Status& status) {
    Answer failure = link_.AnswerOf(status);
    if (status.error_code() != grpc::DEADLINE_EXCEEDED) return failure;
    is_down_ = is_down_ || !link_.Health().ok();
    if (!is_down_) return failure;
    failure.verdict = Answer::kOutage;
    std::ranges::fill(attempt_.answers.subspan(std::exchange(next_, attempt_.requests.size())),
                      failure);
    return failure;
  }

  const Link& link_;
  const Attempt& attempt_;
  size_t batch_size_;  // Zero for none.
  grpc::CompletionQueue queue_;
  std::list<UnaryCall> calls_;
  size_t next_ = 0;
  bool is_down_ = false;
};

}  // namespace

void CallEach(const Link& link, const Attempt& attempt, bool in_batches) {
  CallWindow(link, attempt, in_batches).Run();
}

}  // namespace freshet
