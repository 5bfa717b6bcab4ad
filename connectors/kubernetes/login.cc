#include "connectors/kubernetes/login.h"

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "connectors/formats/lenient.h"
#include "expr/json/reader.h"
#include "pipeline/runtime/descriptor.h"
#include "pipeline/spec/spec.h"

namespace freshet::kubernetes {
namespace {

std::vector<char*> NullEnded(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// The command's own variables, and those of this process that it does not set.
std::vector<std::string> EnvironmentOf(const LoginCommand& command) {
  std::vector<std::string> all = command.environment;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view name(*each, std::strcspn(*each, "=") + 1);
    if (std::ranges::none_of(command.environment,
                             [&](const std::string& own) { return own.starts_with(name); }))
      all.emplace_back(*each);
  }
  return all;
}

absl::StatusOr<pid_t> Spawn(const LoginCommand& command, Descriptor output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.number(), STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, command.arguments[0].c_str(), &actions, nullptr,
                   NullEnded(command.arguments).data(), NullEnded(EnvironmentOf(command)).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return child;
  return Invalid("cannot run the kubeconfig's command ", command.arguments[0], ": ",
                 std::strerror(error), command.install_hint.empty() ? "" : "; ",
                 command.install_hint);
}

absl::StatusOr<std::string> OutputOf(const LoginCommand& command, const StopTest& is_stopping) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("pipe");
  const Descriptor input(ends[0]);
  ASSIGN_OR_RETURN(const pid_t child, Spawn(command, Descriptor(ends[1])));

  const absl::Time deadline = absl::Now() + absl::Minutes(5);  // A person may have to log in.
  std::string output;
  pollfd readable{input.number(), POLLIN, 0};
  int status = 0;
  for (bool has_ended = false;;) {
    if (!has_ended && (is_stopping() || absl::Now() > deadline)) kill(child, SIGKILL);
    has_ended = has_ended || waitpid(child, &status, WNOHANG) != 0;
    if (poll(&readable, 1, has_ended ? 0 : 20) <= 0) {
      if (has_ended) break;
      continue;
    }
    std::array<char, 4096> chunk{};
    const ssize_t size = read(input.number(), chunk.data(), chunk.size());
    if (size > 0) output.append(chunk.data(), size);
    if (size <= 0) readable.fd = -1;
  }
  if (status == 0) return output;
  if (is_stopping()) return absl::CancelledError();
  return Invalid("the kubeconfig's command ", command.arguments[0], " failed");
}

}  // namespace

absl::Status Login::Renew(const StopTest& is_stopping) {
  ASSIGN_OR_RETURN(const std::string output, OutputOf(access_.login, is_stopping));
  const Value status = FieldOf(ParseJson(output).value_or(kNull), "status");
  const auto text = [&](std::string_view name) {
    return std::string(TextOf(FieldOf(status, name)));
  };
  issued_ = {text("token"), text("clientCertificateData"), text("clientKeyData")};
  if (issued_.token.empty() && issued_.certificate.empty()) {
    return Invalid("the kubeconfig's command ", access_.login.arguments[0],
                   " printed no ExecCredential with a token or a certificate");
  }
  const std::optional<Timestamp> expiry = Timestamp::Parse(text("expirationTimestamp"));
  expiry_ = expiry ? absl::FromUnixMicros(expiry->micros) : absl::InfiniteFuture();
  return absl::OkStatus();
}

absl::StatusOr<Credentials> Login::Current(const StopTest& is_stopping) {
  Credentials credentials = access_.credentials;
  if (!access_.token_file.empty()) {
    ASSIGN_OR_RETURN(credentials.token, ReadWholeFile(access_.token_file));
  }
  absl::StripAsciiWhitespace(&credentials.token);
  const bool has_some = !credentials.token.empty() || !credentials.certificate.empty();
  if (has_some || access_.login.arguments.empty()) return credentials;
  const std::lock_guard lock(mutex_);
  if (absl::Now() >= expiry_) RETURN_IF_ERROR(Renew(is_stopping));
  return issued_;
}

void Login::Forget() {
  const std::lock_guard lock(mutex_);
  expiry_ = absl::InfinitePast();
}

}  // namespace freshet::kubernetes
