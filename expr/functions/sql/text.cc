// Functions of text. Positions count code points, from 1.

#include <absl/strings/str_format.h>
#include <utf8proc.h>

#include "dbsp/value/shape.h"
#include "expr/functions/characters.h"
#include "expr/functions/sql/checks.h"
#include "expr/functions/sql/output.h"
#include "expr/functions/sql/posix_regex.h"
#include "expr/json/writer.h"

namespace freshet::expr {
namespace {

Value MergeObjects(const Value& a, const Value& b) {
  ObjectBuilder merged;
  merged.SetAllOf(a);
  merged.SetAllOf(b);
  return merged.Finish();
}

Result Concatenation(const Arguments& args) {
  const Value& a = args[0];
  const Value& b = args[1];
  if (a.is_list() || b.is_list()) return Value::Concatenated(KeyParts(a), KeyParts(b));
  if (a.is_object() && b.is_object()) return MergeObjects(a, b);
  if (a.is_object() || b.is_object()) return Wanted("an object", a.is_object() ? b : a);
  if (!a.is_text() && !b.is_text()) return Wanted("text on one side", a);
  std::string text = CastText(a);
  RETURN_IF_ERROR(Extend(text, CastText(b)));
  return Value::Text(text);
}

Value LengthInCharacters(const Arguments& args) {
  return Value::Int(CountCharacters(args[0].as_text()));
}

// utf8proc would make a capital of the sharp s, which PostgreSQL leaves.
int32_t CapitalOf(int32_t c) { return c == 0xDF ? c : utf8proc_toupper(c); }

// `at_start` changes the first character of each word, and `within` the others.
auto Recase(int32_t (*at_start)(int32_t), int32_t (*within)(int32_t)) {
  return [=](const Arguments& args) {
    Characters characters = Decode(args[0].as_text());
    bool in_word = false;
    for (int32_t& c : characters) {
      c = in_word ? within(c) : at_start(c);
      const utf8proc_category_t kind = utf8proc_category(c);
      in_word = (kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_LO) ||
                kind == UTF8PROC_CATEGORY_ND || kind == UTF8PROC_CATEGORY_NL;
    }
    return Encode(characters);
  };
}

Result SubstringByPlace(const Arguments& args) {
  const std::string_view text = args[0].as_text();
  const Int128 from = args[1].as_int();
  if (args.size() == 2) return Value::Text(TextBetween(text, from));
  if (args[2].as_int() < 0) return Wanted("a length of 0 or more", args[2]);
  return Value::Text(TextBetween(text, from, from + args[2].as_int()));
}

// By position, or the first group of a pattern's match, or all of the match if it has no group.
Result SubstringByAny(const Arguments& args) {
  if (args.size() == 3 || !args[1].is_text()) {
    RETURN_IF_ERROR(CheckSqlType(SqlType::kInt, args[1]));
    return SubstringByPlace(args);
  }
  ASSIGN_OR_RETURN(const Value groups,
                   FirstMatchGroups(args[0].as_text(), args[1].as_text(), false));
  return groups.is_null() ? kNull : groups[0];
}

Value PositionInText(const Arguments& args) {
  const std::string_view text = args[0].as_text();
  const size_t offset = text.find(args[1].as_text());
  return Value::Int(offset == text.npos ? 0 : CountCharacters(text.substr(0, offset)) + 1);
}

auto TrimEnds(bool left, bool right) {
  return [=](const Arguments& args) {
    std::string_view text = args[0].as_text();
    const std::string_view unwanted = args.size() == 2 ? args[1].as_text() : " ";
    while (left && !text.empty() &&
           unwanted.find(text.substr(0, NextCharacter(text, 0))) != text.npos)
      text.remove_prefix(NextCharacter(text, 0));
    while (right && !text.empty()) {
      size_t last = text.size() - 1;
      while (last > 0 && !StartsCharacter(text[last])) --last;
      if (unwanted.find(text.substr(last)) == text.npos) break;
      text = text.substr(0, last);
    }
    return Value::Text(text);
  };
}

Value LeftPart(const Arguments& args) {
  const std::string_view text = args[0].as_text();
  const Int128 count = args[1].as_int();
  return Value::Text(TextBetween(text, 1, 1 + count + (count < 0 ? CountCharacters(text) : 0)));
}

Value RightPart(const Arguments& args) {
  const std::string_view text = args[0].as_text();
  const Int128 count = args[1].as_int();
  return Value::Text(TextBetween(text, 1 - count + (count < 0 ? 0 : CountCharacters(text))));
}

auto PadText(bool left) {
  return [left](const Arguments& args) -> Result {
    const Int128 length = args[1].as_int();
    const std::string_view text = TextBetween(args[0].as_text(), 1, length + 1);
    const std::string_view fill = args.size() == 3 ? args[2].as_text() : " ";
    Int128 missing = length - CountCharacters(text);
    if (missing <= 0 || fill.empty()) return Value::Text(text);
    RETURN_IF_ERROR(args.evaluation.Expand(missing));
    std::string padding;
    for (const int64_t each = CountCharacters(fill); missing > 0; missing -= each)
      padding += TextBetween(fill, 1, missing + 1);
    return Value::Text(left ? Cat(padding, text) : Cat(text, padding));
  };
}

Result RepeatText(const Arguments& args) {
  const std::string_view text = args[0].as_text();
  const int64_t times = text.empty() ? 0 : std::max<int64_t>(args[1].as_int(), 0);
  RETURN_IF_ERROR(args.evaluation.Expand(Int128{times} * CountCharacters(text)));
  std::string repeated;
  for (int64_t i = 0; i < times; ++i) repeated += text;
  return Value::Text(repeated);
}

Result ReplaceInText(const Arguments& args) {
  return Replaced(args[0].as_text(), args[1].as_text(), args[2].as_text(), args.evaluation);
}

Value ReverseText(const Arguments& args) {
  Characters characters = Decode(args[0].as_text());
  std::ranges::reverse(characters);
  return Encode(characters);
}

Value TranslateText(const Arguments& args) {
  const Characters from = Decode(args[1].as_text());
  const Characters to = Decode(args[2].as_text());
  Characters characters;
  for (const int32_t c : Decode(args[0].as_text())) {
    const size_t index = std::ranges::find(from, c) - from.begin();
    if (index == from.size()) {
      characters.push_back(c);
    } else if (index < to.size()) {
      characters.push_back(to[index]);
    }
  }
  return Encode(characters);
}

Result OverlayText(const Arguments& args) {
  const std::string_view text = args[0].as_text();
  const Int128 from = args[2].as_int();
  if (from < 1) return Wanted("a position of 1 or more", args[2]);
  const int64_t length = args.size() == 4 ? args[3].as_int() : CountCharacters(args[1].as_text());
  return Value::Text(
      Cat(TextBetween(text, 1, from), args[1].as_text(), TextBetween(text, from + length)));
}

Result SplitPart(const Arguments& args) {
  const int64_t place = args[2].as_int();
  if (place == 0) return Wanted("a position other than 0", args[2]);
  const std::vector<std::string_view> parts = PartsBetween(args[0].as_text(), args[1].as_text());
  const int64_t index = place > 0 ? place - 1 : std::ssize(parts) + place;
  return Value::Text(index >= 0 && index < std::ssize(parts) ? parts[index] : "");
}

// A null separator splits into characters. Parts equal to the third argument become null.
Result StringToArray(const Arguments& args) {
  for (const Value& argument : args) {
    if (!argument.is_null() && !argument.is_text()) return Wanted("text", argument);
  }
  if (args[0].is_null()) return Value();
  const std::string_view text = args[0].as_text();
  std::vector<Value> items;
  const auto add = [&](std::string_view part) {
    const bool null = args.size() == 3 && args[2].is_text() && part == args[2].as_text();
    items.push_back(null ? Value() : Value::Text(part));
  };
  if (args[1].is_null()) {
    for (size_t at = 0; at < text.size(); at = NextCharacter(text, at))
      add(text.substr(at, NextCharacter(text, at) - at));
  } else if (!text.empty()) {
    std::ranges::for_each(PartsBetween(text, args[1].as_text()), add);
  }
  return Value::List(items);
}

Result JoinNotNull(std::span<const Value> values, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const Value& value : values) {
    if (value.is_null()) continue;
    text += std::exchange(before, separator);
    RETURN_IF_ERROR(Extend(text, OutputText(value)));
  }
  return Value::Text(text);
}

Result ConcatWithSeparator(const Arguments& args) {
  if (args[0].is_null()) return Value();
  if (!args[0].is_text()) return Wanted("text", args[0]);
  return JoinNotNull(args.subspan(1), args[0].as_text());
}

Value FirstCodePoint(const Arguments& args) {
  const Characters first = Decode(TextBetween(args[0].as_text(), 1, 2));
  return Value::Int(first.empty() ? 0 : first[0]);
}

Result FromCodePoint(const Arguments& args) {
  const auto code = static_cast<int32_t>(args[0].as_int());
  if (code != args[0].as_int() || code <= 0 || !utf8proc_codepoint_valid(code))
    return Wanted("a Unicode code point other than 0", args[0]);
  return Encode({&code, 1});
}

Value Md5InHex(const Arguments& args) {
  std::string hex;
  for (const uint8_t byte : Md5(args[0].as_text())) absl::StrAppendFormat(&hex, "%02x", byte);
  return Value::Text(hex);
}

Result FormatText(const Arguments& args) {
  if (args[0].is_null()) return Value();
  if (!args[0].is_text()) return Wanted("text", args[0]);
  const std::string_view format = args[0].as_text();
  std::string text;
  size_t next = 1;
  for (size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      text += format[i];
    } else if (format.substr(++i).starts_with('%')) {
      text += '%';
    } else if (!format.substr(i).starts_with('s')) {
      return Invalid("only %s and %% are supported, in ", Quote(format));
    } else if (next == args.size()) {
      return Invalid("too few arguments for ", Quote(format));
    } else if (const Value& value = args[next++]; !value.is_null()) {
      RETURN_IF_ERROR(Extend(text, OutputText(value)));
    }
  }
  return Value::Text(text);
}

}  // namespace

std::vector<Function> SqlTextFunctions() {
  using F = Function;
  using enum SqlType;
  return {
      StrictFunction("||", {kAny, kAny}, kAny, Concatenation),
      CheckedFunction("length", {kText}, kInt, LengthInCharacters),
      CheckedFunction("char_length", {kText}, kInt, LengthInCharacters),
      CheckedFunction("character_length", {kText}, kInt, LengthInCharacters),
      CheckedFunction(
          "octet_length", {kText}, kInt,
          [](const Arguments& args) { return Value::Int(std::ssize(args[0].as_text())); }),
      CheckedFunction("lower", {kText}, kText, Recase(utf8proc_tolower, utf8proc_tolower)),
      CheckedFunction("upper", {kText}, kText, Recase(CapitalOf, CapitalOf)),
      CheckedFunction("initcap", {kText}, kText, Recase(CapitalOf, utf8proc_tolower)),
      CheckedFunction("substring", {kText, kAny, kInt}, kText, SubstringByAny, 1),
      CheckedFunction("substr", {kText, kInt, kInt}, kText, SubstringByPlace, 1),
      CheckedFunction("position", {kText, kText}, kInt, PositionInText),
      CheckedFunction("strpos", {kText, kText}, kInt, PositionInText),
      CheckedFunction("btrim", {kText, kText}, kText, TrimEnds(true, true), 1),
      CheckedFunction("ltrim", {kText, kText}, kText, TrimEnds(true, false), 1),
      CheckedFunction("rtrim", {kText, kText}, kText, TrimEnds(false, true), 1),
      CheckedFunction("left", {kText, kInt}, kText, LeftPart),
      CheckedFunction("right", {kText, kInt}, kText, RightPart),
      CheckedFunction("lpad", {kText, kInt, kText}, kText, PadText(true), 1),
      CheckedFunction("rpad", {kText, kInt, kText}, kText, PadText(false), 1),
      CheckedFunction("repeat", {kText, kInt}, kText, RepeatText),
      CheckedFunction("replace", {kText, kText, kText}, kText, ReplaceInText),
      CheckedFunction("reverse", {kText}, kText, ReverseText),
      CheckedFunction("translate", {kText, kText, kText}, kText, TranslateText),
      CheckedFunction("overlay", {kText, kText, kInt, kInt}, kText, OverlayText, 1),
      CheckedFunction("split_part", {kText, kText, kInt}, kText, SplitPart),
      CheckedFunction("starts_with", {kText, kText}, kBool,
                      [](const Arguments& args) {
                        return Value::Bool(args[0].as_text().starts_with(args[1].as_text()));
                      }),
      SqlFunction("concat", 1, F::kAny, {kAny}, kText,
                  [](const Arguments& args) { return JoinNotNull(args, ""); }),
      SqlFunction("concat_ws", 2, F::kAny, {kText, kAny}, kText, ConcatWithSeparator),
      CheckedFunction("ascii", {kText}, kInt, FirstCodePoint),
      CheckedFunction("chr", {kInt}, kText, FromCodePoint),
      CheckedFunction("md5", {kText}, kText, Md5InHex),
      SqlFunction("format", 1, F::kAny, {kText, kAny}, kText, FormatText),
      SqlFunction("string_to_array", 2, 3, {kText}, kArray, StringToArray),
  };
}

}  // namespace freshet::expr
