// Reads lines from standard input: on a terminal with a prompt, editing, history and completion.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace freshet::cli {

// There is one at a time.
class Prompt {
 public:
  enum Event : uint8_t { kLine, kInterrupted, kEnded };

  // `words` gives all that a word could be completed to.
  explicit Prompt(std::function<std::vector<std::string>()> words);
  Prompt(const Prompt&) = delete;
  Prompt& operator=(const Prompt&) = delete;
  ~Prompt();

  bool is_interactive() const { return interactive_; }
  Event Read(const char* prompt, std::string& line) const;
  void Remember(const std::string& entry) const;

 private:
  static char** Complete(const char* word, int start, int end);
  static char* NextMatch(const char* word, int state);

  static inline Prompt* current = nullptr;  // For libedit's callbacks.
  bool interactive_;
  std::function<std::vector<std::string>()> words_;
  std::vector<std::string> matches_;
  std::string history_file_;
};

}  // namespace freshet::cli
