#include "bench/suites/process.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>

#include "bench/suites/files.h"

namespace freshet::suites {
namespace {

constexpr std::array kInterrupts = {SIGINT, SIGTERM, SIGHUP};
volatile std::sig_atomic_t interrupted = 0;
volatile std::sig_atomic_t running_child = 0;

void Interrupt(int /*signal*/) {
  interrupted = 1;
  if (running_child > 0) kill(running_child, SIGKILL);
}

double SecondsOf(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

// `child_main` gives the exit status. It must not throw, or the child would run its parent's code.
absl::StatusOr<Usage> RunChild(std::string_view name, const std::function<int()>& child_main) {
  const auto start = std::chrono::steady_clock::now();
  const pid_t child = fork();
  if (child < 0) return Cannot("start", name);
  if (child == 0) {
    for (const int signal : kInterrupts) std::signal(signal, SIG_DFL);
    _exit(child_main());
  }
  running_child = child;
  if (interrupted != 0) kill(child, SIGKILL);
  int status = 0;
  rusage usage{};
  const pid_t ended = wait4(child, &status, 0, &usage);
  running_child = 0;
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;

  if (interrupted != 0) return absl::AbortedError("interrupted");
  if (ended < 0) return Cannot("wait for", name);
  if (WIFSIGNALED(status))
    return absl::InternalError(Cat(name, " was ended by a signal: ", strsignal(WTERMSIG(status))));
  if (WEXITSTATUS(status) != 0)
    return absl::InternalError(Cat(name, " exited with status ", WEXITSTATUS(status)));
  return Usage{.wall_seconds = wall.count(),
               .cpu_seconds = SecondsOf(usage.ru_utime) + SecondsOf(usage.ru_stime),
               .peak_mib = static_cast<double>(usage.ru_maxrss) / 1024};
}

absl::Status Catching(const std::function<absl::Status()>& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace

void CatchInterrupts() {
  for (const int signal : kInterrupts) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, Interrupt) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

absl::StatusOr<Usage> RunFreshet(std::vector<std::string> arguments, const std::string& output) {
  arguments.insert(arguments.begin(), "freshet");
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  ASSIGN_OR_RETURN(const File file, CreateFile(output));
  return RunChild("freshet " + arguments[1], [&] {
    if (dup2(fileno(file.get()), STDOUT_FILENO) >= 0) execv("/proc/self/exe", words.data());
    std::perror("freshet: cannot start itself");
    return 1;
  });
}

absl::Status RunApart(const std::function<absl::Status()>& work, std::span<std::byte> result) {
  // Shared with the child: the result, then the message of a failure. It starts as zeros.
  constexpr size_t kLongestMessage = 4000;
  const size_t size = result.size() + kLongestMessage + 1;
  void* const reply =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (reply == MAP_FAILED) return Cannot("share memory with", "a child process");
  char* const message = static_cast<char*>(reply) + result.size();

  const auto child_main = [&] {
    const absl::Status outcome = Catching(work);
    std::ranges::copy(result, static_cast<std::byte*>(reply));
    outcome.message().copy(message, kLongestMessage);
    return outcome.ok() ? 0 : 1;
  };
  absl::Status status = RunChild("a child process", child_main).status();
  if (*message != '\0' && !absl::IsAborted(status)) status = absl::InternalError(message);
  std::copy_n(static_cast<std::byte*>(reply), result.size(), result.begin());
  munmap(reply, size);
  return status;
}

}  // namespace freshet::suites
