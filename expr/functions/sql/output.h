// Values as PostgreSQL prints them.
#pragma once

#include <string>
#include <vector>

#include "dbsp/value/value.h"

namespace freshet::expr {

// As a cast to text gives it. Lists and objects are written as jsonb.
std::string CastText(const Value& value);
// The same, but a boolean is `t` or `f`: what concat and arrays show.
std::string OutputText(const Value& value);
// What `->>` gives: jsonb's text, with no quotes around text or a time.
std::string UnquotedJsonText(const Value& value);
// A time that was put into JSON is still a time, where PostgreSQL has made it a string.
bool EqualInJson(const Value& a, const Value& b);
// `{a,"b c",NULL}`
std::string ArrayText(const Value& list);

// An object's slots in jsonb's order: shorter names first, then by bytes.
std::vector<uint32_t> JsonbOrder(const Value& object);

}  // namespace freshet::expr
