// What the fuzzer feeds: each takes any bytes, and aborts where a rule of its parser is broken.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace freshet::fuzz {

using Target = void (*)(std::string_view input);
const std::map<std::string, Target>& Targets();

void Require(bool holds, std::string_view rule);

// What people write.
void JsonPath(std::string_view input);
void Expression(std::string_view input);
void SpecAndTemplates(std::string_view input);  // A NUL parts the two files.
void Sql(std::string_view input);

// What programs write.
void ChangeStream(std::string_view input);  // The first byte picks the format.
// A byte 0xFF parts the pieces. The first of each says if it is a whole message, or which event.
void PgOutput(std::string_view input);
void StoredRecord(std::string_view input);

// What a state holds: a key and a value, in their stored form.
void LoggedParcel(std::string_view input);
// In a state on disk. Two bytes come first, for its collection's kind and owner.
void RecordInState(std::string_view input);

}  // namespace freshet::fuzz
