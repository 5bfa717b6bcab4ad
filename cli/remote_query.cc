#include "cli/remote_query.h"

#include <set>
#include <thread>

#include "cli/answers.h"
#include "cli/client.h"
#include "cli/signals.h"
#include "expr/json/writer.h"

namespace freshet::cli {
namespace {

// Prints of each reply what the one before it did not have.
class ReplyPrinter {
 public:
  ReplyPrinter(const Arguments& arguments, Console& console)
      : arguments_(arguments), console_(console) {}

  absl::Status Print(const Client::Reply& reply) {
    const sql::Outcome& outcome = reply.outcome;
    const std::set<std::string> said = std::exchange(said_, {});
    const auto is_news = [&](const std::string& line) {
      said_.insert(line);
      return !said.contains(line);
    };
    for (const std::string& warning : outcome.warnings) {
      if (is_news(warning)) console_.OnWarning(warning);
    }
    StepResult news;
    for (const Error& error : outcome.errors) {
      if (is_news(error.ToString())) news.errors.push_back(error);
    }
    error_count_ = reply.error_count;
    const bool stops = arguments_.strict && error_count_ > 0;
    if (outcome.answer && !stops) RETURN_IF_ERROR(Draw(*outcome.answer));
    console_.OnStep(news);
    return stops ? StoppedAtFailingDocument() : absl::OkStatus();
  }

  ExitStatus Finish() { return Conclude({}, error_count_, console_); }

 private:
  absl::Status Draw(const sql::Answer& answer) {
    if (!arguments_.watch) return PrintAnswer(answer, arguments_);
    const std::string rows = ToJson(Value::List(answer.rows));
    if (std::exchange(drawn_, rows) == rows) return absl::OkStatus();
    return RedrawAnswer(answer, arguments_);
  }

  const Arguments& arguments_;
  Console& console_;
  std::set<std::string> said_;
  std::string drawn_;
  int64_t error_count_ = 0;
};

// Until a signal comes. A server that is down, starting or busy is waited for.
absl::Status WatchServer(const Client& client, Client::Question question, ReplyPrinter& printer,
                         Console& console) {
  HandleSignals();
  bool is_waiting = false;
  for (Pace pace; !WasInterrupted();) {
    const absl::StatusOr<std::optional<Client::Reply>> reply = client.Ask(question);
    const Pace::Clock::time_point start = Pace::Clock::now();
    if (absl::IsCancelled(reply.status())) break;
    question.after_step.reset();  // With no answer, the server may have started anew from step 1.
    if (absl::IsUnavailable(reply.status())) {
      if (!std::exchange(is_waiting, true))
        console.Say(Cat("waiting for the server: ", MessageOf(reply.status())));
    } else {
      RETURN_IF_ERROR(reply.status());
      if (std::exchange(is_waiting, false)) console.Say("the server is back");
      if (const std::optional<Client::Reply>& answered = *reply) {
        RETURN_IF_ERROR(printer.Print(*answered));
        question.after_step = answered->step;
      }
    }
    pace.NoteDrawing(Pace::Clock::now() - start);
    while (!pace.is_due() && !WasInterrupted())
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ExitStatus> AnswerFromServer(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const Client client, Client::For(arguments));
  const Client::Question question{arguments.query, {"query", 1}};
  // The server would also take a statement that changes something.
  RETURN_IF_ERROR(sql::ParseQuery(question.sql, question.start).status());
  ReplyPrinter printer(arguments, console);
  if (arguments.watch) {
    RETURN_IF_ERROR(WatchServer(client, question, printer, console));
  } else {
    ASSIGN_OR_RETURN(const std::optional<Client::Reply> reply, client.Ask(question));
    if (reply) RETURN_IF_ERROR(printer.Print(*reply));
  }
  return printer.Finish();
}

}  // namespace freshet::cli
