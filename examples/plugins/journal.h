// A destination that appends each message to the file at `path`.
#pragma once

#include <freshet/library.h>

#include <fstream>

namespace examples {

class Journal {
 public:
  explicit Journal(const freshet::sdk::Settings& settings)
      : file_(settings.Get("path"), std::ios::app) {
    Health();
  }

  static std::string Redact(std::string_view /*name*/, std::string_view value) {
    return std::string(value);
  }

  void Write(const freshet::sdk::Message& message) { file_ << message.payload << '\n'; }
  void Flush() {
    file_.flush();
    Health();
  }
  void Health() const {
    if (!file_) throw std::runtime_error("cannot write to the file");
  }

 private:
  std::ofstream file_;
};

}  // namespace examples
