#include "cli/server/guard.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <openssl/crypto.h>

#include <algorithm>

#include "connectors/formats/splitter.h"
#include "expr/json/writer.h"
#include "pipeline/runtime/descriptor.h"
#include "pipeline/spec/spec.h"

namespace freshet::cli::server {
namespace {

// Empty if there is none.
absl::StatusOr<std::string> ReadToken(const std::string& file, const char* variable) {
  constexpr size_t kShortestToken = 16;
  const char* inherited = std::getenv(variable);
  std::string token = inherited == nullptr ? "" : inherited;
  if (file.empty() && token.empty()) return token;
  if (!file.empty()) {
    ASSIGN_OR_RETURN(token, ReadWholeFile(file));
  }
  if (token.starts_with(kByteOrderMark)) token.erase(0, kByteOrderMark.size());
  absl::StripAsciiWhitespace(&token);
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-._~+/=", c);
  };
  if (token.size() >= kShortestToken && std::ranges::all_of(token, is_allowed)) return token;
  return Invalid(file.empty() ? variable : file, ": a token is at least ", kShortestToken,
                 " letters, digits and -._~+/= on one line; `openssl rand -hex 16` makes one");
}

// In a time that does not tell how much of it was right.
bool IsToken(absl::string_view given, const std::string& token) {
  return !token.empty() && given.size() == token.size() &&
         CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0;
}

// Of an origin, such as https://app.example:8443. Empty for anything else.
absl::string_view AuthorityOf(absl::string_view origin) {
  const bool has_scheme =
      absl::ConsumePrefix(&origin, "http://") || absl::ConsumePrefix(&origin, "https://");
  return has_scheme && origin.find_first_of("/*") == origin.npos ? origin : "";
}

}  // namespace

absl::StatusOr<Guard> Guard::For(const Address& address, const ServeArguments& settings) {
  Guard guard;
  ASSIGN_OR_RETURN(guard.write_token_, ReadToken(settings.token_file, "FRESHET_TOKEN"));
  ASSIGN_OR_RETURN(guard.read_token_, ReadToken(settings.read_token_file, "FRESHET_READ_TOKEN"));
  if (guard.write_token_ == guard.read_token_ && !guard.read_token_.empty())
    return Invalid("the read-only token is the same as the other, so it could write");
  if (guard.write_token_ == guard.read_token_ && !address.is_loopback()) {
    return Invalid(
        "--listen ", settings.listen,
        " can be reached from other machines, so it needs a token: give --token-file, or "
        "set FRESHET_TOKEN");
  }
  guard.hosts_ = {"localhost", address.host};
  for (const std::string& name : settings.allowed_hosts) {
    const std::optional<Address> host = Address::Parse(name);
    if (!host) return Invalid("--allow-host ", name, ": give a name, such as views.example");
    guard.hosts_.insert(host->host);
  }
  for (const std::string& written : settings.allowed_origins) {
    const std::string origin = absl::AsciiStrToLower(absl::StripSuffix(written, "/"));
    if (AuthorityOf(origin).empty())
      return Invalid("--allow-origin ", written, ": give one site, such as https://app.example");
    guard.origins_.insert(origin);
  }
  return guard;
}

absl::Status Guard::CheckHost(const Request& request) const {
  const std::string written = request.header("Host");
  const std::optional<Address> host = Address::Parse(written);
  if (host && (host->is_numeric() || hosts_.contains(host->host))) return absl::OkStatus();
  return Refusal(403, Cat("the server does not answer to the Host ", Quote(written),
                          "; --allow-host adds a name"));
}

absl::Status Guard::CheckOrigin(const Request& request) const {
  const std::string origin = request.header("Origin");
  if (origins_.contains(origin)) return absl::OkStatus();
  // A browser gives no Origin for an image, a script or a link, but it says this.
  const std::string site = request.header("Sec-Fetch-Site");
  if ((origin.empty() || absl::EqualsIgnoreCase(AuthorityOf(origin), request.header("Host"))) &&
      site != "cross-site" && site != "same-site")
    return absl::OkStatus();
  return Refusal(403, "a page of another site may not call this server; --allow-origin lets one");
}

Headers Guard::SharingFor(const Request& request) const {
  const std::string origin = request.header("Origin");
  if (!origins_.contains(origin)) return {};
  return {{"Access-Control-Allow-Origin", origin},
          {"Access-Control-Allow-Methods", "GET, POST, PUT, DELETE"},
          {"Access-Control-Allow-Headers",
           "Authorization, Content-Type, Content-Encoding, Idempotency-Key, Last-Event-ID"},
          {"Access-Control-Expose-Headers", "Freshet-Step, Freshet-History, Link"},
          {"Access-Control-Max-Age", "600"}};
}

absl::Status Guard::CheckRight(Request& request, Right needed) const {
  constexpr absl::string_view kScheme = "Bearer ";
  request.may_write = write_token_.empty() && read_token_.empty();
  if (request.may_write || needed == Right::kNone) return absl::OkStatus();
  const std::string header = request.header("Authorization");
  if (!absl::StartsWithIgnoreCase(header, kScheme))
    return Refusal(401, "the server needs a token: send `Authorization: Bearer TOKEN`");
  const absl::string_view given = absl::string_view(header).substr(kScheme.size());
  request.may_write = IsToken(given, write_token_);
  if (!request.may_write && !IsToken(given, read_token_)) return Refusal(401, "the token is wrong");
  return needed == Right::kWrite ? CheckMayWrite(request) : absl::OkStatus();
}

absl::Status CheckMayWrite(const Request& request) {
  return request.may_write ? absl::OkStatus() : Refusal(403, "this token can only read");
}

}  // namespace freshet::cli::server
