// What all the tests use: values from JSON, and readable failures.
#pragma once

#include <doctest/doctest.h>

#include <ostream>
#include <string>

#include "dbsp/zset.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "pipeline/change.h"

namespace freshet::test {

template <class T>
T Must(absl::StatusOr<T> result) {
  REQUIRE_MESSAGE(result.ok(), MessageOf(result.status()));
  return *std::move(result);
}

template <class T>
T Must(std::optional<T> maybe) {
  REQUIRE(maybe.has_value());
  return maybe.value_or(T());
}

inline Value Json(std::string_view text) { return Must(ParseJson(text)); }
inline Value Dec(std::string_view text) { return Value::Of(Must(Decimal::Parse(text))); }

// "+1 {...} -1 {...}", consolidated.
inline std::string Text(dbsp::ZSet rows) {
  dbsp::Consolidate(rows);
  std::string text;
  for (const auto& [doc, weight] : rows)
    text += Cat(text.empty() ? "" : " ", weight > 0 ? "+" : "", weight, " ", ToJson(doc));
  return text;
}

// "delete {...} upsert {...}"
inline std::string Text(const Deltas& deltas) {
  std::string text;
  for (const Delta& delta : deltas.deletes)
    text += Cat(text.empty() ? "" : " ", "delete ", ToJson(delta.doc));
  for (const Delta& delta : deltas.upserts)
    text += Cat(text.empty() ? "" : " ", "upsert ", ToJson(delta.doc));
  return text;
}

inline bool Has(std::string_view text, std::string_view part) {
  return text.find(part) != text.npos;
}

}  // namespace freshet::test

#define CHECK_HAS(text, part)                                  \
  {                                                            \
    const std::string actual(text);                            \
    CHECK_MESSAGE(::freshet::test::Has(actual, part), actual); \
  }
