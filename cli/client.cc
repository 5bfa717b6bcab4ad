#include "cli/client.h"

#include <absl/strings/ascii.h>
#include <httplib.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <future>

#include "cli/server/http.h"
#include "cli/signals.h"
#include "dbsp/value/shape.h"
#include "expr/json/careful_reader.h"
#include "expr/json/writer.h"
#include "pipeline/runtime/descriptor.h"

namespace freshet::cli {
namespace {

// What the server calls a statement's text in its messages.
constexpr const char* kServersPlace = "query";

absl::Status RefuseLocalArguments(const Arguments& arguments) {
  const char* local = !arguments.inputs.empty()  ? "an INPUT"
                      : !arguments.spec.empty()  ? "--spec"
                      : !arguments.state.empty() ? "--state"
                      : !arguments.keys.empty()  ? "--key"
                                                 : nullptr;
  if (local == nullptr) return absl::OkStatus();
  return Invalid(local, " does not go with --server, which has its own tables and views");
}

absl::Status NoAnswer(const std::string& url, httplib::Error error, int64_t verification) {
  switch (error) {
    case httplib::Error::Connection:
    case httplib::Error::ConnectionTimeout:
      return absl::UnavailableError(
          Cat("cannot reach ", url, "; is `freshet serve` running there?"));
    case httplib::Error::SSLLoadingCerts:
      return Invalid("--ca-file holds no certificate in PEM form");
    case httplib::Error::SSLConnection:
      return absl::UnavailableError(
          Cat(url, " did not answer with TLS; without --tls-cert, its URL starts with http://"));
    case httplib::Error::SSLServerVerification:
      return absl::PermissionDeniedError(
          verification == X509_V_OK
              ? Cat("the certificate of ", url, " is for another host; use a name that it has")
              : Cat("the certificate of ", url,
                    " is not trusted: ", X509_verify_cert_error_string(verification),
                    "; give its issuer's with --ca-file"));
    default:
      return absl::UnavailableError(Cat(
          "the connection to ", url,
          " broke before the answer came, so a change may have been made",
          url.starts_with("https") ? "" : "; if it has --tls-cert, its URL starts with https://"));
  }
}

absl::Status Refused(int status, const std::string& message, bool has_token) {
  switch (status) {
    case 400:
    case 404:
    case 409:
      return Invalid(message);
    case 401:
      return absl::UnauthenticatedError(has_token
                                            ? "the server does not accept FRESHET_TOKEN"
                                            : "the server needs a token; put it in FRESHET_TOKEN");
    case 502:
    case 503:
    case 504:
      return absl::UnavailableError(message);
    default:
      return absl::FailedPreconditionError(message);
  }
}

// The server counts a statement's lines from 1.
std::string Relocated(const std::string& message, const Place& start) {
  static const RE2 placed(Cat("(?s)", kServersPlace, R"(:(\d+)(:.*))"));
  int line = 0;
  std::string rest;
  if (!RE2::FullMatch(message, placed, &line, &rest)) return message;
  return Place{start.file, start.line + line - 1}.ToString() + rest;
}

Error ErrorOfRecord(const Value& record, const Place& start) {
  Error error{.stage = TextIn(record, "stage"),
              .op = TextIn(record, "operator"),
              .key = FieldOf(record, "key"),
              .message = TextIn(record, "message"),
              .file = TextIn(record, "file"),
              .line = NumberIn(record, "line"),
              .record = FieldOf(record, "record")};
  for (int kind = 0; kind <= static_cast<int>(ErrorKind::kPlugin); ++kind) {
    if (KindName(static_cast<ErrorKind>(kind)) == TextIn(record, "kind"))
      error.kind = static_cast<ErrorKind>(kind);
  }
  if (IsQuery(error.stage) && error.file == kServersPlace) {
    error.file = start.file;
    error.line += start.line - 1;
  }
  return error;
}

sql::Outcome OutcomeOfAnswer(const Value& answer, const Place& start) {
  sql::Outcome outcome{.summary = TextIn(answer, "summary"), .plan = TextIn(answer, "plan")};
  if (FieldOf(answer, "rows").is_list()) {
    const std::span<const Value> rows = ItemsIn(answer, "rows");
    outcome.answer = sql::Answer{TextsIn(answer, "columns"), {rows.begin(), rows.end()}};
  }
  for (const Value& record : ItemsIn(answer, "errors"))
    outcome.errors.push_back(ErrorOfRecord(record, start));
  for (const std::string& warning : TextsIn(answer, "warnings"))
    outcome.warnings.push_back(Relocated(warning, start));
  return outcome;
}

}  // namespace

absl::StatusOr<Client> Client::For(const Arguments& arguments) {
  RETURN_IF_ERROR(RefuseLocalArguments(arguments));
  static const RE2 url(
      R"((https?://)?((?:\[[[:xdigit:]:.]+\]|[\w.-]+)(?::(\d{1,5}))?)((?:/[\w.~%-]+)*)/?)");
  constexpr int kLastPort = 65535;
  Client client;
  std::string scheme;
  std::string address;
  std::string port;
  if (!RE2::FullMatch(arguments.server, url, &scheme, &address, &port, &client.prefix_) ||
      (!port.empty() && std::stoi(port) > kLastPort)) {
    return Invalid("--server: ", Quote(arguments.server),
                   " is not a URL such as http://127.0.0.1:7420");
  }
  if (scheme.empty()) scheme = "http://";
  client.url_ = scheme + address + client.prefix_;
  client.http_ = std::make_shared<httplib::Client>(scheme + address);
  httplib::Client& http = *client.http_;
  http.set_url_encode(false);
  http.set_tcp_nodelay(true);
  http.set_connection_timeout(std::chrono::seconds(10));
  // The server bounds a statement's time, but for the filling of a view.
  http.set_read_timeout(std::chrono::hours(1));
  http.set_write_timeout(std::chrono::minutes(1));
  if (!arguments.ca_file.empty()) {
    if (scheme != "https://")
      return Invalid("--ca-file needs a --server that starts with https://");
    if (access(arguments.ca_file.c_str(), R_OK) != 0) return SystemError(arguments.ca_file);
    http.set_ca_cert_path(arguments.ca_file);
  }
  const char* variable = std::getenv("FRESHET_TOKEN");
  const std::string token(absl::StripAsciiWhitespace(variable == nullptr ? "" : variable));
  if (std::ranges::any_of(token, absl::ascii_iscntrl))
    return Invalid("FRESHET_TOKEN holds a line break or another control character");
  client.has_token_ = !token.empty();
  if (client.has_token_) http.set_bearer_token_auth(token);
  return client;
}

absl::StatusOr<Value> Client::Call(const std::string& route, const std::string* body) const {
  // On a thread of its own, so that a signal can end the wait.
  std::future<httplib::Result> pending = std::async(std::launch::async, [&] {
    return body == nullptr ? http_->Get(prefix_ + route)
                           : http_->Post(prefix_ + route, *body, "application/json");
  });
  while (pending.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (WasInterrupted()) http_->stop();
  }
  if (WasInterrupted()) return absl::CancelledError();
  const httplib::Result result = pending.get();
  if (!result) return NoAnswer(url_, result.error(), http_->get_openssl_verify_result());
  if (result->status == 204) return kNull;
  constexpr size_t kDeepest = 4096;  // The most that --max-depth allows.
  constexpr size_t kEnvelopes = 4;
  Value answer =
      ReadCarefully(result->body, kDeepest, kEnvelopes, Fractions::kAsWritten).value_or(kNull);
  if (result->status == 200 && answer.Find("step") != nullptr) return answer;
  const std::string message = TextIn(FieldOf(answer, "error"), "message");
  if (!message.empty()) return Refused(result->status, message, has_token_);
  const std::string foreign =
      Cat(url_, " answered with status ", result->status, ", and not as `freshet serve` does");
  return result->status >= 500 ? absl::UnavailableError(foreign) : absl::UnknownError(foreign);
}

absl::StatusOr<std::optional<Client::Reply>> Client::Ask(const Question& question) const {
  Value request = MakeObject({{"sql", Value::Text(question.sql)}});
  if (question.after_step) request.Set(Value::Text("after_step"), Value::Int(*question.after_step));
  if (question.limit) request.Set(Value::Text("limit"), Value::Int(*question.limit));
  const std::string body = ToJson(request);
  const absl::StatusOr<Value> answer = Call("/v1/query", &body);
  if (!answer.ok())
    return absl::Status(answer.status().code(),
                        Relocated(MessageOf(answer.status()), question.start));
  if (answer->is_null() && question.after_step) return std::nullopt;
  if (answer->is_null()) return absl::UnknownError(Cat(url_, " gave an empty answer"));
  return Reply{NumberIn(*answer, "step"), OutcomeOfAnswer(*answer, question.start),
               NumberIn(*answer, "error_count")};
}

absl::StatusOr<Value> Client::Graph() const { return Call("/v1/graph", nullptr); }

absl::StatusOr<std::vector<std::string>> Client::Write(const std::optional<std::string>& table,
                                                       const Parameters& parameters,
                                                       const std::string& body) const {
  const std::string route = table ? "/v1/tables/" + server::PercentEncoded(*table) : "/v1/changes";
  ASSIGN_OR_RETURN(const Value answer,
                   Call(httplib::append_query_params(route, parameters), &body));
  return TextsIn(answer, "warnings");
}

std::string TextIn(const Value& object, std::string_view field) {
  const Value& value = FieldOf(object, field);
  return value.is_text() ? std::string(value.as_text()) : "";
}

int64_t NumberIn(const Value& object, std::string_view field) {
  const Value& value = FieldOf(object, field);
  return value.is_int() ? value.as_int() : 0;
}

std::span<const Value> ItemsIn(const Value& object, std::string_view field) {
  const Value& value = FieldOf(object, field);
  return value.is_list() ? value.items() : std::span<const Value>();
}

std::vector<std::string> TextsIn(const Value& object, std::string_view field) {
  std::vector<std::string> texts;
  for (const Value& item : ItemsIn(object, field)) {
    if (item.is_text()) texts.emplace_back(item.as_text());
  }
  return texts;
}

}  // namespace freshet::cli
