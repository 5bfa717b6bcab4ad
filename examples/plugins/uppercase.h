// A transformer that capitalises the ASCII letters of each text value.
#pragma once

#include <freshet/handler.h>

#include <cctype>

#include "json.h"

namespace examples {

inline void Capitalize(rapidjson::Value& value, rapidjson::Document& doc) {
  if (value.IsObject()) {
    for (auto& member : value.GetObject()) Capitalize(member.value, doc);
  } else if (value.IsArray()) {
    for (rapidjson::Value& item : value.GetArray()) Capitalize(item, doc);
  } else if (value.IsString()) {
    std::string text(TextOf(value));
    for (char& letter : text)
      letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    value.SetString(text.data(), text.size(), doc.GetAllocator());
  }
}

inline void Uppercase(const freshet::sdk::Message& message, const freshet::sdk::Next& next) {
  rapidjson::Document doc = Parse(message.payload);
  Capitalize(doc, doc);
  next(Print(doc));
}

}  // namespace examples
