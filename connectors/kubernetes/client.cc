#include "connectors/kubernetes/client.h"

#include <curl/curl.h>

#include <array>
#include <set>

#include "connectors/formats/lenient.h"
#include "connectors/owned.h"
#include "dbsp/value/shape.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"

namespace freshet::kubernetes {
namespace {

constexpr std::chrono::seconds kCallLimit{70};  // The server gives up after a minute.
constexpr long kConnectSeconds = 10;
constexpr long kKeepAliveSeconds = 15;
// An object that is too deep for its table is refused there, and holds up no other.
constexpr size_t kDeepestAnswer = 1000;
constexpr size_t kMostWarnings = 20;

std::string PartOf(CURLU* url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, flags) != CURLUE_OK) return "";
  return Owned<char, curl_free>(text).get();
}

// Of a Warning header, which is a list of `299 - "TEXT"`.
std::vector<std::string> QuotedTextsIn(std::string_view header) {
  std::vector<std::string> texts;
  bool is_within = false;
  for (size_t i = 0; i < header.size(); ++i) {
    if (header[i] == '"') {
      is_within = !is_within;
      if (is_within) texts.emplace_back();
    } else if (is_within) {
      if (header[i] == '\\' && i + 1 < header.size()) ++i;
      texts.back() += header[i];
    }
  }
  return texts;
}

absl::StatusCode CodeFor(int64_t http_code) {
  switch (http_code) {
    case 401:
      return absl::StatusCode::kUnauthenticated;
    case 403:
      return absl::StatusCode::kPermissionDenied;
    case 404:
      return absl::StatusCode::kNotFound;
    case 409:
      return absl::StatusCode::kAborted;
    case 410:
      return absl::StatusCode::kOutOfRange;
    case 429:
    case 502:
    case 503:
    case 504:
      return absl::StatusCode::kUnavailable;
    default:
      return http_code >= 500 ? absl::StatusCode::kInternal : absl::StatusCode::kFailedPrecondition;
  }
}

}  // namespace

// The server's URL, taken apart once.
struct Address {
  explicit Address(const Access& access) {
    const Owned<CURLU, curl_url_cleanup> url(curl_url());
    curl_url_set(url.get(), CURLUPART_URL, access.server.c_str(), 0);
    const std::string host = PartOf(url.get(), CURLUPART_HOST);
    shown = Cat(host, ":", PartOf(url.get(), CURLUPART_PORT, CURLU_DEFAULT_PORT));
    is_secure = PartOf(url.get(), CURLUPART_SCHEME) == "https";
    is_loopback = host == "localhost" || host == "[::1]" || host.starts_with("127.");
    if (!access.tls_server_name.empty())
      curl_url_set(url.get(), CURLUPART_HOST, access.tls_server_name.c_str(), 0);
    base = PartOf(url.get(), CURLUPART_URL);
    if (base.ends_with('/')) base.pop_back();
  }

  std::string base;   // With the name that the certificate must have.
  std::string shown;  // The host and port to connect to.
  bool is_secure = false;
  bool is_loopback = false;
};

// A list as libcurl takes it.
class Texts {
 public:
  void Add(const std::string& text) {
    list_.reset(curl_slist_append(list_.release(), text.c_str()));
  }
  curl_slist* get() const { return list_.get(); }

 private:
  Owned<curl_slist, curl_slist_free_all> list_;
};

class Client::Transfer {
 public:
  struct Request {
    const char* method;
    std::string path;
    std::string body;
    std::chrono::seconds limit = kCallLimit;
    const Listener* listener = nullptr;
  };

  Transfer(std::shared_ptr<Login> login, StopTest is_stopping, Warn warn)
      : login_(std::move(login)),
        is_stopping_(std::move(is_stopping)),
        warn_(std::move(warn)),
        address_(login_->access()) {
    route_.Add("::" + address_.shown);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() {
    curl_easy_cleanup(easy_);
    curl_multi_cleanup(multi_);
  }

  // Credentials that are refused may have been replaced since they were read.
  absl::Status Make(const Request& request) {
    absl::Status outcome = MakeOnce(request);
    if (!absl::IsUnauthenticated(outcome)) return outcome;
    login_->Forget();
    return MakeOnce(request);
  }

  absl::StatusOr<Value> Answer() { return Parse(received_); }

 private:
  template <class T>
  void Set(CURLoption option, T value) {
    curl_easy_setopt(easy_, option, value);
  }

  void SetPem(CURLoption option, const std::string& pem) {
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) Set(option, &blob);
  }

  void SetConnection(const Credentials& credentials) {
    const Access& access = login_->access();
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    Set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_TCP_KEEPIDLE, kKeepAliveSeconds);
    Set(CURLOPT_TCP_KEEPINTVL, kKeepAliveSeconds / 3);
    if (!access.tls_server_name.empty()) Set(CURLOPT_CONNECT_TO, route_.get());
    if (!access.proxy.empty() || address_.is_loopback) Set(CURLOPT_PROXY, access.proxy.c_str());
    Set(CURLOPT_SSL_VERIFYPEER, access.verifies ? 1L : 0L);
    Set(CURLOPT_SSL_VERIFYHOST, access.verifies ? 2L : 0L);
    if (!access.authorities.empty()) Set(CURLOPT_CAPATH, nullptr);  // Those alone are trusted.
    SetPem(CURLOPT_CAINFO_BLOB, access.authorities);
    SetPem(CURLOPT_SSLCERT_BLOB, credentials.certificate);
    SetPem(CURLOPT_SSLKEY_BLOB, credentials.key);
  }

  absl::StatusOr<Texts> HeadersFor(const Credentials& credentials) const {
    std::vector<std::string> lines = login_->access().headers;
    lines.insert(lines.end(), {"Accept: application/json", "Content-Type: application/json",
                               "User-Agent: freshet", "Expect:"});
    if (!credentials.token.empty()) lines.push_back("Authorization: Bearer " + credentials.token);
    Texts headers;
    for (const std::string& line : lines) {
      if (line.find_first_of("\r\n") != line.npos)
        return Invalid("a token or a user's name in the kubeconfig has a line break");
      headers.Add(line);
    }
    return headers;
  }

  absl::Status MakeOnce(const Request& request) {
    if (address_.base.empty()) return Invalid("the kubeconfig's server is not a URL");
    // As in kubectl, nothing secret is sent without TLS.
    ASSIGN_OR_RETURN(const Credentials credentials,
                     address_.is_secure ? login_->Current(is_stopping_) : Credentials());
    ASSIGN_OR_RETURN(const Texts headers, HeadersFor(credentials));
    curl_easy_reset(easy_);
    SetConnection(credentials);
    Set(CURLOPT_URL, (address_.base + request.path).c_str());
    Set(CURLOPT_CUSTOMREQUEST, request.method);
    Set(CURLOPT_HTTPHEADER, headers.get());
    if (!request.body.empty()) Set(CURLOPT_POSTFIELDS, request.body.c_str());
    if (request.listener == nullptr) Set(CURLOPT_ACCEPT_ENCODING, "gzip");
    Set(CURLOPT_TIMEOUT, static_cast<long>(request.limit.count()));
    Set(CURLOPT_ERRORBUFFER, error_.data());
    Set(CURLOPT_WRITEDATA, &received_);
    Set(
        CURLOPT_WRITEFUNCTION, +[](char* bytes, size_t /*one*/, size_t size, void* received) {
          static_cast<std::string*>(received)->append(bytes, size);
          return size;
        });
    received_.clear();
    error_[0] = 0;
    curl_multi_add_handle(multi_, easy_);
    absl::Status outcome = Drive(request.listener);
    curl_multi_remove_handle(multi_, easy_);
    PassOnWarnings();
    return outcome;
  }

  // They are all that the server says of a field that it has dropped.
  void PassOnWarnings() {
    curl_header* header = nullptr;
    for (size_t i = 0;
         curl_easy_header(easy_, "Warning", i, CURLH_HEADER, -1, &header) == CURLHE_OK; ++i) {
      for (const std::string& text : QuotedTextsIn(header->value)) {
        if (warnings_.size() > kMostWarnings || !warnings_.insert(text).second) continue;
        warn_(warnings_.size() > kMostWarnings ? "no more of the server's warnings are printed"
                                               : "the server warns: " + text);
      }
    }
  }

  absl::Status Drive(const Listener* listener) {
    constexpr int kPollMilliseconds = 50;
    long code = 0;
    for (int running = 1; running != 0;) {
      if (is_stopping_()) return absl::CancelledError();
      curl_multi_perform(multi_, &running);
      const long code_before = code;
      curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &code);
      if (listener != nullptr && code == 200) {
        if (code_before != code) listener->on_open();
        RETURN_IF_ERROR(PassLinesTo(*listener));
      }
      if (running != 0) curl_multi_poll(multi_, nullptr, 0, kPollMilliseconds, nullptr);
    }
    int more = 0;
    const CURLMsg* done = curl_multi_info_read(multi_, &more);
    RETURN_IF_ERROR(Explain(done == nullptr ? CURLE_FAILED_INIT : done->data.result));
    if (code / 100 == 2) return absl::OkStatus();
    // A proxy's answer is no Status.
    Value status = Answer().value_or(kNull);
    if (!status.is_object()) status = MakeObject({});
    status.Set(Value::Text("code"), Value::Int(code));
    return FailureOf(status);
  }

  absl::Status PassLinesTo(const Listener& listener) {
    std::string_view rest = received_;
    for (size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
      ASSIGN_OR_RETURN(const Value line, Parse(rest.substr(0, end)));
      RETURN_IF_ERROR(listener.on_line(line));
    }
    received_.erase(0, received_.size() - rest.size());
    return absl::OkStatus();
  }

  absl::StatusOr<Value> Parse(std::string_view text) {
    const std::string padded = Cat(text, std::string(JsonReader::kPadding, ' '));
    if (reader_.Parse({padded.data(), text.size()}).ok()) return reader_.Root({});
    return absl::DataLossError(Cat("what ", address_.shown, " answers cannot be read as JSON"));
  }

  absl::Status Explain(CURLcode result) const {
    if (result == CURLE_OK) return absl::OkStatus();
    const std::string cause = error_[0] == 0 ? curl_easy_strerror(result) : error_.data();
    switch (result) {
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE:
        return Invalid("cannot verify the server at ", address_.shown, ": ", cause,
                       "; check the cluster's certificate-authority");
      case CURLE_SSL_CERTPROBLEM:
      case CURLE_BAD_FUNCTION_ARGUMENT:
        return Invalid("cannot use the client certificate and key: ", cause);
      case CURLE_URL_MALFORMAT:
      case CURLE_UNSUPPORTED_PROTOCOL:
        return Invalid("the kubeconfig's server or proxy is not an HTTP or HTTPS URL");
      default:  // The details differ each time, and may name a proxy with its password.
        return absl::UnavailableError(
            Cat("no answer from ", address_.shown, ": ", curl_easy_strerror(result)));
    }
  }

  const std::shared_ptr<Login> login_;
  const StopTest is_stopping_;
  const Warn warn_;
  const Address address_;
  Texts route_;
  CURL* easy_ = curl_easy_init();
  CURLM* multi_ = curl_multi_init();  // It keeps the connection, and lets a wait be cut short.
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::string received_;
  std::set<std::string> warnings_;
  JsonReader reader_{kDeepestAnswer};
};

Client::Client(std::shared_ptr<Login> login, StopTest is_stopping, Warn warn) {
  [[maybe_unused]] static const CURLcode kOnce = curl_global_init(CURL_GLOBAL_DEFAULT);
  transfer_ = std::make_unique<Transfer>(std::move(login), std::move(is_stopping), std::move(warn));
}

Client::~Client() = default;

absl::StatusOr<Value> Client::Call(const char* method, const std::string& path, const Value& body) {
  RETURN_IF_ERROR(transfer_->Make({method, path, body.is_null() ? "" : ToJson(body)}));
  return transfer_->Answer();
}

absl::Status Client::Follow(const std::string& path, std::chrono::seconds limit,
                            const Listener& listener) {
  return transfer_->Make({.method = "GET", .path = path, .limit = limit, .listener = &listener});
}

std::string UrlEscaped(std::string_view text) {
  if (text.empty()) return "";  // A length of 0 would mean: up to the first NUL.
  return Owned<char, curl_free>(
             curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())))
      .get();
}

absl::Status FailureOf(const Value& status) {
  const Value& number = FieldOf(status, "code");
  const int64_t code = number.is_int() ? number.as_int() : 500;
  std::string message(TextOf(FieldOf(status, "message")));
  if (message.empty()) message = Cat("the server answers with HTTP status ", code);
  if (code == 401) message = "the server refuses the credentials; renew those in the kubeconfig";
  for (const Value& cause : ItemsOf(FieldOf(FieldOf(status, "details"), "causes"))) {
    if (TextOf(FieldOf(cause, "reason")) == "ResourceVersionTooLarge")
      return absl::OutOfRangeError(message);
  }
  return {CodeFor(code), message};
}

}  // namespace freshet::kubernetes
