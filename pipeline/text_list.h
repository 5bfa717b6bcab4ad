// Lists of texts, which are mostly names.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "dbsp/value/value.h"

namespace freshet {

std::vector<std::string> TextsOf(const auto& items, auto text_of) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const auto& item : items) texts.emplace_back(std::invoke(text_of, item));
  return texts;
}

std::vector<std::string> KeysOf(const auto& map) {
  return TextsOf(map, [](const auto& entry) { return entry.first; });
}

inline Value TextList(std::span<const std::string> texts) {
  Value list = Value::BlankList(texts.size());
  std::ranges::transform(texts, list.Edit().begin(), Value::Text);
  return list;
}

}  // namespace freshet
