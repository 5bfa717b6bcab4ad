// A handler that stamps each document with the time that it came, in milliseconds since 1970.
#pragma once

#include <freshet/library.h>

#include "json.h"

namespace examples {

class Receipt {
 public:
  explicit Receipt(const freshet::sdk::Settings& settings)
      : field_(settings.Get("field", "received_ms")) {}

  static std::string Redact(std::string_view name, std::string_view value) {
    return std::string(name == "field" ? value : "***");
  }

  void Handle(const freshet::sdk::Message& message, const freshet::sdk::Next& next) const {
    rapidjson::Document doc = Parse(message.payload);
    if (!doc.IsObject()) throw std::invalid_argument("the message is no object");
    const int64_t now =
        std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
    doc.AddMember(rapidjson::StringRef(field_.c_str()), now, doc.GetAllocator());
    next(Print(doc));
  }

 private:
  std::string field_;
};

}  // namespace examples
