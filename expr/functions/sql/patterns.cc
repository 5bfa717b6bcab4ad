// LIKE, SIMILAR TO and the functions of regular expressions.

#include <utf8proc.h>

#include "expr/functions/characters.h"
#include "expr/functions/sql/checks.h"
#include "expr/functions/sql/posix_regex.h"
#include "expr/json/writer.h"

namespace freshet::expr {
namespace {

// On a mismatch, only the latest `%` takes one more character, so the time is O(text * pattern).
absl::StatusOr<bool> MatchesLike(std::string_view text, std::string_view pattern) {
  size_t t = 0;
  size_t p = 0;
  size_t retry_text = 0;
  size_t retry_pattern = pattern.npos;
  while (t < text.size()) {
    const bool more = p < pattern.size();
    const size_t literal = more && pattern[p] == '\\' ? p + 1 : p;
    if (more && literal == pattern.size())
      return Invalid("the pattern ends with its escape character");
    if (more && pattern[p] == '%') {
      retry_pattern = ++p;
      retry_text = t;
    } else if (more && pattern[p] == '_') {
      ++p;
      t = NextCharacter(text, t);
    } else if (more && pattern[literal] == text[t]) {
      p = literal + 1;
      ++t;
    } else if (retry_pattern != pattern.npos) {
      p = retry_pattern;
      t = retry_text = NextCharacter(text, retry_text);
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('%', p) == pattern.npos;
}

Value InLowerCase(const Value& text) { return MapCharacters(text.as_text(), utf8proc_tolower); }

Function LikeOperator(std::string_view name) {
  const bool ignore_case = name.ends_with('*');
  const bool wanted = !name.starts_with('!');
  return CheckedFunction(
      name, {SqlType::kText, SqlType::kText}, SqlType::kBool, [=](const Arguments& args) -> Result {
        const Value text = ignore_case ? InLowerCase(args[0]) : args[0];
        const Value pattern = ignore_case ? InLowerCase(args[1]) : args[1];
        ASSIGN_OR_RETURN(const bool found, MatchesLike(text.as_text(), pattern.as_text()));
        return Value::Bool(found == wanted);
      });
}

// Rewrites a pattern so that its escape character is the backslash.
Result WithBackslashEscape(const Arguments& args) {
  if (args.size() == 1) return args[0];
  const Characters escape = Decode(args[1].as_text());
  if (escape.size() > 1) return Wanted("at most one escape character", args[1]);
  Characters pattern;
  bool escaped = false;
  for (const int32_t c : Decode(args[0].as_text())) {
    const bool escapes = !escaped && !escape.empty() && c == escape[0];
    if (c == '\\' && !escaped && !escapes) pattern.push_back('\\');
    pattern.push_back(escapes ? '\\' : c);
    escaped = escapes;
  }
  return Encode(pattern);
}

std::string SimilarCharacterAsRegex(char c) {
  if (c == '%') return ".*";
  if (c == '_') return ".";
  if (c == '(') return "(?:";
  return c == '.' || c == '^' || c == '$' ? Cat('\\', c) : Cat(c);
}

// The length of the bracket expression that the pattern starts with.
size_t BracketsLength(std::string_view pattern) {
  size_t end = pattern.starts_with("[^") ? 2 : 1;
  if (pattern.substr(end).starts_with(']')) ++end;
  for (int depth = 1; depth > 0 && end < pattern.size(); ++end) {
    if (pattern.substr(end).starts_with("[:")) ++depth;
    if (pattern[end] == ']') --depth;
    if (pattern[end] == '\\') ++end;
  }
  return std::min(end, pattern.size());
}

Result SimilarAsRegex(const Arguments& args) {
  ASSIGN_OR_RETURN(const Value escaped, WithBackslashEscape(args));
  std::string regex = "^(?:";
  for (std::string_view rest = escaped.as_text(); !rest.empty() && rest != "\\";) {
    if (rest.starts_with("\\\"")) return Invalid("an escaped double quote is not supported");
    size_t length = 1;
    if (rest[0] == '\\') length = 2;
    if (rest[0] == '[') length = BracketsLength(rest);
    regex += length == 1 ? SimilarCharacterAsRegex(rest[0]) : Cat(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return Value::Text(regex + ")$");
}

struct RegexFlags {
  bool ignore_case = false;
  bool every = false;
};

// From the argument at `index`, if there is one.
absl::StatusOr<RegexFlags> ReadRegexFlags(const Arguments& args, size_t index,
                                          std::string_view allowed) {
  RegexFlags flags;
  for (const char flag : index < args.size() ? args[index].as_text() : "") {
    if (allowed.find(flag) == allowed.npos)
      return Wanted(Cat("flags among ", Quote(allowed)), args[index]);
    (flag == 'g' ? flags.every : flags.ignore_case) = flag != 'c';
  }
  return flags;
}

Result TestRegex(const Arguments& args, bool ignore_case, bool wanted) {
  ASSIGN_OR_RETURN(const PosixRegex* regex, PosixRegex::Get(args[1].as_text(), ignore_case, false));
  return Value::Bool(regex->Occurs(args[0].as_text()) == wanted);
}

Function RegexOperator(std::string_view name) {
  const bool ignore_case = name.ends_with('*');
  const bool wanted = !name.starts_with('!');
  return CheckedFunction(
      name, {SqlType::kText, SqlType::kText}, SqlType::kBool,
      [=](const Arguments& args) { return TestRegex(args, ignore_case, wanted); });
}

Result RegexpLike(const Arguments& args) {
  ASSIGN_OR_RETURN(const RegexFlags flags, ReadRegexFlags(args, 2, "ci"));
  return TestRegex(args, flags.ignore_case, true);
}

Result RegexpMatch(const Arguments& args) {
  ASSIGN_OR_RETURN(const RegexFlags flags, ReadRegexFlags(args, 2, "ci"));
  return FirstMatchGroups(args[0].as_text(), args[1].as_text(), flags.ignore_case);
}

absl::Status AppendReplacement(std::string_view replacement, const RegexMatch& match,
                               std::string& out, Evaluation& evaluation) {
  for (size_t i = 0; i < replacement.size(); ++i) {
    std::string_view piece = replacement.substr(i, 1);
    const char next = piece == "\\" && i + 1 < replacement.size() ? replacement[i + 1] : '\0';
    if (next == '&' || (next >= '1' && next <= '9')) {
      const size_t group = next == '&' ? 0 : next - '0';
      piece = group < match.size() ? match[group] : "";
      ++i;
    } else if (next == '\\') {
      ++i;
    }
    RETURN_IF_ERROR(evaluation.Expand(piece.size()));
    out += piece;
  }
  return absl::OkStatus();
}

Result RegexpReplace(const Arguments& args) {
  ASSIGN_OR_RETURN(const RegexFlags flags, ReadRegexFlags(args, 3, "cgi"));
  ASSIGN_OR_RETURN(const PosixRegex* regex,
                   PosixRegex::Get(args[1].as_text(), flags.ignore_case, true));
  const std::string_view text = args[0].as_text();
  std::string out;
  size_t copied = 0;
  for (size_t from = 0; from <= text.size();) {
    const RegexMatch match = regex->Find(text, from);
    if (match.empty()) break;
    const size_t start = match[0].data() - text.data();
    out += text.substr(copied, start - copied);
    RETURN_IF_ERROR(AppendReplacement(args[2].as_text(), match, out, args.evaluation));
    copied = start + match[0].size();
    if (!flags.every) break;
    from = match[0].empty() ? NextCharacter(text, copied) : copied;
  }
  return Value::Text(out.append(text.substr(copied)));
}

// An empty match does not split at either end of the text, nor right after another match.
Result RegexpSplit(const Arguments& args) {
  ASSIGN_OR_RETURN(const RegexFlags flags, ReadRegexFlags(args, 2, "ci"));
  ASSIGN_OR_RETURN(const PosixRegex* regex,
                   PosixRegex::Get(args[1].as_text(), flags.ignore_case, true));
  const std::string_view text = args[0].as_text();
  std::vector<Value> parts;
  size_t taken = 0;
  for (size_t from = 0; from < text.size();) {
    const RegexMatch match = regex->Find(text, from);
    if (match.empty()) break;
    const size_t start = match[0].data() - text.data();
    const size_t end = start + match[0].size();
    if (start < text.size() && end > taken) {
      parts.push_back(Value::Text(text.substr(taken, start - taken)));
      taken = end;
    }
    from = match[0].empty() ? NextCharacter(text, end) : end;
  }
  parts.push_back(Value::Text(text.substr(taken)));
  return Value::List(parts);
}

}  // namespace

std::vector<Function> SqlPatternFunctions() {
  using enum SqlType;
  return {
      LikeOperator("~~"),
      LikeOperator("~~*"),
      LikeOperator("!~~"),
      LikeOperator("!~~*"),
      CheckedFunction("like_escape", {kText, kText}, kText, WithBackslashEscape),
      CheckedFunction("similar_to_escape", {kText, kText}, kText, SimilarAsRegex, 1),
      RegexOperator("~"),
      RegexOperator("~*"),
      RegexOperator("!~"),
      RegexOperator("!~*"),
      CheckedFunction("regexp_like", {kText, kText, kText}, kBool, RegexpLike, 1),
      CheckedFunction("regexp_match", {kText, kText, kText}, kArray, RegexpMatch, 1),
      CheckedFunction("regexp_replace", {kText, kText, kText, kText}, kText, RegexpReplace, 1),
      CheckedFunction("regexp_split_to_array", {kText, kText, kText}, kArray, RegexpSplit, 1),
  };
}

}  // namespace freshet::expr
