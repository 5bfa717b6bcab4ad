#include "cli/prompt.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <editline/readline.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <csignal>
#include <cstring>
#include <iostream>
#include <set>

#include "expr/terminal.h"

namespace freshet::cli {
namespace {

volatile std::sig_atomic_t line_interrupted = 0;

}  // namespace

Prompt::Prompt(std::function<std::vector<std::string>()> words)
    : interactive_(isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0),
      words_(std::move(words)) {
  if (!interactive_) return;
  current = this;
  std::setlocale(LC_CTYPE, "C.UTF-8");
  rl_readline_name = "freshet";
  rl_basic_word_break_characters = " \t\n\"'(),;=<>+*|";
  rl_attempted_completion_function = Complete;
  using_history();
  constexpr int kLongestHistory = 1000;
  stifle_history(kLongestHistory);
  if (const char* home = std::getenv("HOME")) {
    history_file_ = std::string(home) + "/.freshet_history";
    read_history(history_file_.c_str());
  }
}

Prompt::~Prompt() { current = nullptr; }

Prompt::Event Prompt::Read(const char* prompt, std::string& line) const {
  if (!interactive_) return std::getline(std::cin, line) ? kLine : kEnded;
  // Ctrl-C ends the read, and only while the prompt is up.
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { line_interrupted = 1; };
  line_interrupted = 0;
  sigaction(SIGINT, &action, nullptr);
  char* typed = readline(prompt);
  std::signal(SIGINT, SIG_DFL);
  if (typed == nullptr) {
    std::cout << '\n' << std::flush;
    return line_interrupted != 0 ? kInterrupted : kEnded;
  }
  line = typed;
  std::free(typed);
  return kLine;
}

void Prompt::Remember(const std::string& entry) const {
  if (!interactive_) return;
  add_history(entry.c_str());
  if (!history_file_.empty()) write_history(history_file_.c_str());
}

char** Prompt::Complete(const char* word, int start, int /*end*/) {
  const std::string_view line = rl_line_buffer;
  if (start > 0 && (line.starts_with("\\load ") || line.starts_with("\\i ")))
    return nullptr;  // Files.
  rl_attempted_completion_over = 1;
  const std::string typed = word;
  const size_t qualifier = typed.rfind('.') + 1;
  const std::string stem = typed.substr(qualifier);
  std::set<std::string> matches;
  for (std::string candidate : current->words_()) {
    if (!absl::StartsWithIgnoreCase(candidate, stem) ||
        EscapeControls(candidate, Lines::kEscape) != candidate)
      continue;
    // A keyword follows the case that it was begun in.
    if (std::ranges::none_of(candidate, absl::ascii_islower) &&
        std::ranges::any_of(stem, absl::ascii_islower))
      absl::AsciiStrToLower(&candidate);
    matches.insert(typed.substr(0, qualifier) + candidate);
  }
  current->matches_.assign(matches.begin(), matches.end());
  return rl_completion_matches(word, NextMatch);
}

char* Prompt::NextMatch(const char* /*word*/, int state) {
  return state < std::ssize(current->matches_) ? strdup(current->matches_[state].c_str()) : nullptr;
}

}  // namespace freshet::cli
