// Functions of text. Positions and lengths count Unicode code points.

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "expr/functions/characters.h"
#include "expr/functions/coerce.h"
#include "expr/functions/function.h"
#include "expr/json/writer.h"
#include "expr/regex.h"

namespace freshet::expr {
namespace {

// Wraps a function of kCount strings.
template <size_t kCount>
auto OnTexts(auto body) {
  return [body](const Arguments& args) -> Result {
    std::array<std::string, kCount> texts;
    for (size_t i = 0; i < kCount; ++i) {
      ASSIGN_OR_RETURN(const Value text, ToText(args[i]));
      texts[i] = text.as_text();
    }
    return std::apply(body, texts);
  };
}

auto ChangeCase(utf8proc_int32_t (*change)(utf8proc_int32_t)) {
  return OnTexts<1>([change](const std::string& text) { return MapCharacters(text, change); });
}

Value Trim(const std::string& text) {
  const auto is_space = [](utf8proc_int32_t c) {
    const utf8proc_category_t category = utf8proc_category(c);
    return (c >= '\t' && c <= '\r') ||
           (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
  };
  Characters characters = Decode(text);
  while (!characters.empty() && is_space(characters.back())) characters.pop_back();
  return Encode({std::ranges::find_if_not(characters, is_space), characters.end()});
}

// As in SQL: from 1, and positions outside the text count toward the length.
Result Substring(const Arguments& args) {
  ASSIGN_OR_RETURN(const Value text, ToText(args[0]));
  ASSIGN_OR_RETURN(const int64_t start, ToInt(args[1]));
  if (args.size() == 2) return Value::Text(TextBetween(text.as_text(), start));
  ASSIGN_OR_RETURN(const int64_t length, ToInt(args[2]));
  if (length < 0) return Wanted("a length of 0 or more", args[2]);
  return Value::Text(TextBetween(text.as_text(), start, Int128{start} + length));
}

Result Replace(const Arguments& args) {
  ASSIGN_OR_RETURN(const Value text, ToText(args[0]));
  ASSIGN_OR_RETURN(const Value old, ToText(args[1]));
  ASSIGN_OR_RETURN(const Value replacement, ToText(args[2]));
  return Replaced(text.as_text(), old.as_text(), replacement.as_text(), args.evaluation);
}

Value Split(const std::string& text, const std::string& separator) {
  std::vector<Value> parts;
  if (separator.empty()) {
    for (const utf8proc_int32_t character : Decode(text)) parts.push_back(Encode({&character, 1}));
  } else {
    for (const std::string_view part : PartsBetween(text, separator))
      parts.push_back(Value::Text(part));
  }
  return Value::List(parts);
}

Result JoinTexts(std::span<const Value> items, std::string_view separator) {
  std::string joined;
  for (const Value& item : items) {
    ASSIGN_OR_RETURN(const Value text, ToText(item));
    if (&item != items.data()) joined += separator;
    RETURN_IF_ERROR(Extend(joined, text.as_text()));
  }
  return Value::Text(joined);
}

Result JoinWith(const Arguments& args) {
  if (!args[0].is_list()) return Wanted("a list", args[0]);
  ASSIGN_OR_RETURN(const Value separator, ToText(args[1]));
  const Int128 separators = std::max<int64_t>(std::ssize(args[0].items()) - 1, 0);
  RETURN_IF_ERROR(args.evaluation.Expand(separators * separator.as_text().size()));
  return JoinTexts(args[0].items(), separator.as_text());
}

Value StartsWith(const std::string& text, const std::string& part) {
  return Value::Bool(text.starts_with(part));
}
Value EndsWith(const std::string& text, const std::string& part) {
  return Value::Bool(text.ends_with(part));
}
Value Contains(const std::string& text, const std::string& part) {
  return Value::Bool(text.find(part) != text.npos);
}

Result Regexp(const std::string& pattern, const std::string& text) {
  ASSIGN_OR_RETURN(const bool found, RegexSearch(pattern, text));
  return Value::Bool(found);
}

// The first 6 of the 25 base-36 digits of an MD5: the names that Δ-controller gives its objects.
Result ShortHash(const Arguments& args) {
  const std::string json = ToCanonicalJson(args[0]);
  Uint128 number = 0;
  for (const uint8_t byte : Md5(json)) number = number << 8 | byte;
  std::string digits(25, '0');
  for (size_t i = digits.size(); i-- > 0; number /= 36)
    digits[i] = "0123456789abcdefghijklmnopqrstuvwxyz"[number % 36];
  return Value::Text(digits.substr(0, 6));
}

}  // namespace

std::vector<Function> TextFunctions() {
  using F = Function;
  return {
      F::Eager("@concat", 0, F::kAny, [](const Arguments& args) { return JoinTexts(args, ""); }),
      F::Eager("@join", 2, 2, JoinWith),
      F::Eager("@split", 2, 2, OnTexts<2>(Split)),
      F::Unary("@upper", F::kScalar, ChangeCase(utf8proc_toupper)),
      F::Unary("@lower", F::kScalar, ChangeCase(utf8proc_tolower)),
      F::Unary("@trim", F::kScalar, OnTexts<1>(Trim)),
      F::Eager("@substring", 2, 3, Substring),
      F::Eager("@replace", 3, 3, Replace),
      F::Eager("@startswith", 2, 2, OnTexts<2>(StartsWith), F::kGivesBool),
      F::Eager("@endswith", 2, 2, OnTexts<2>(EndsWith), F::kGivesBool),
      F::Eager("@contains", 2, 2, OnTexts<2>(Contains), F::kGivesBool),
      F::Eager("@regexp", 2, 2, OnTexts<2>(Regexp), F::kGivesBool),
      F::Unary("@hash", F::kValue, ShortHash, F::kSafe),
  };
}

}  // namespace freshet::expr
