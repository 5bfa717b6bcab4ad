#include "expr/path/scanner.h"

#include <absl/strings/ascii.h>

#include "expr/json/careful_reader.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "expr/regex.h"

namespace freshet::expr {
namespace {

bool IsOneOf(char c, std::string_view set) { return set.find(c) != set.npos; }

}  // namespace

std::string_view PathScanner::TakeWhile(auto accept) {
  const size_t start = at_;
  while (!AtEnd() && accept(text_[at_])) ++at_;
  return Since(start);
}

void PathScanner::Fail(std::string_view cause) {
  if (status_.ok())
    status_ = Invalid("bad path ", Quote(text_), " at character ", at_ + 1, ": ", cause);
  at_ = text_.size();
}

void PathScanner::SkipSpace() {
  TakeWhile([](char c) { return IsOneOf(c, " \t\n\r"); });
}

bool PathScanner::Take(std::string_view token) {
  if (!text_.substr(at_).starts_with(token)) return false;
  at_ += token.size();
  return true;
}

bool PathScanner::TakeSpaced(std::string_view token) {
  const size_t start = at_;
  SkipSpace();
  const bool found = Take(token);
  found ? SkipSpace() : Rewind(start);
  return found;
}

void PathScanner::Expect(std::string_view token) {
  SkipSpace();
  if (!Take(token)) Fail(Cat("expected `", token, "`"));
}

Value PathScanner::Name(bool in_filter) {
  const bool starts_with_digit = absl::ascii_isdigit(Peek());
  const std::string_view name = TakeWhile([&](char c) {
    if (absl::ascii_isalnum(c) || c == '_' || !absl::ascii_isascii(c)) return true;
    return !strict_ && IsOneOf(c, "-#%:;?^{|}~") &&
           !(in_filter && text_.substr(at_).starts_with("||"));
  });
  if (name.empty() || (strict_ && starts_with_digit))
    Fail("expected a name; write any other as ['name']");
  return Value::Text(name);
}

std::string_view PathScanner::Word() {
  return TakeWhile([](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

// But for its quotes this is a JSON string, so it is respelled and read as one.
Value PathScanner::Quoted() {
  const char quote = text_[at_++];
  std::string json = "\"";
  while (!AtEnd() && Peek() != quote) {
    char c = text_[at_++];
    const bool escaped = c == '\\' && !AtEnd();
    if (escaped) c = text_[at_++];
    if (escaped && IsOneOf(c, "'\"") && c != quote && strict_)
      Fail("this quote needs no backslash");
    if (c == '"' || (escaped && c != '\'')) json += '\\';
    json += c;
  }
  const absl::StatusOr<Value> text = ParseJson(json + '"');
  if (!text.ok()) Fail("a bad escape or a control character in the string");
  Expect({&quote, 1});
  return text.value_or(Value::Text(""));
}

Value PathScanner::Regex() {
  const size_t start = ++at_;
  while (!AtEnd() && Peek() != '/') at_ = std::min(text_.size(), at_ + (Peek() == '\\' ? 2 : 1));
  const std::string_view pattern = Since(start);
  if (const absl::StatusOr<bool> tried = RegexSearch(pattern, ""); !tried.ok())
    Fail(MessageOf(tried.status()));
  Expect("/");
  return Value::Text(pattern);
}

Value PathScanner::Number() {
  const size_t start = at_;
  Take("-");
  TakeWhile([](char c) { return absl::ascii_isdigit(c) || c == '.'; });
  if (Take("e") || Take("E")) {
    if (!Take("+")) Take("-");
    TakeWhile(absl::ascii_isdigit);
  }
  const absl::StatusOr<Value> number =
      strict_ ? ParseJson(Since(start)) : ParseNumber(Since(start));
  if (!number.ok()) Fail("expected a number");
  return number.value_or(kNull);
}

std::optional<int64_t> PathScanner::Integer() {
  constexpr int64_t kLargest = (int64_t{1} << 53) - 1;
  const size_t start = at_;
  Take("-");
  const std::string_view digits = TakeWhile(absl::ascii_isdigit);
  if (at_ == start) return std::nullopt;
  const Value number = ParseNumber(Since(start)).value_or(kNull);
  const bool padded = digits.starts_with('0') && Since(start) != "0";
  if (!number.is_int() || number.as_int() > kLargest || number.as_int() < -kLargest ||
      (strict_ && padded)) {
    Fail("expected an index");
    return 0;
  }
  return number.as_int();
}

}  // namespace freshet::expr
