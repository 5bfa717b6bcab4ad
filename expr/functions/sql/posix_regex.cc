#include "expr/functions/sql/posix_regex.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <array>
#include <memory>

#include "expr/json/writer.h"

namespace freshet::expr {
namespace {

// What goes between brackets for each class. RE2's own know only ASCII.
constexpr std::string_view kSpaceClass =
    R"(\t-\r \x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000})";
constexpr std::string_view kWordClass = R"(\pL\p{Nl}\p{Nd}_)";
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kNamedClasses = {{
    {"[:alpha:]", R"(\pL\p{Nl})"},
    {"[:alnum:]", R"(\pL\p{Nl}\p{Nd})"},
    {"[:word:]", kWordClass},
    {"[:upper:]", R"(\p{Lu})"},
    {"[:lower:]", R"(\p{Ll})"},
    {"[:space:]", kSpaceClass},
    {"[:punct:]", R"(\pP\pS)"},
    {"[:digit:]", "0-9"},
    {"[:xdigit:]", "0-9a-fA-F"},
}};

// Rewrites a pattern in RE2's syntax.
class RegexTranslator {
 public:
  explicit RegexTranslator(std::string_view pattern) : rest_(pattern) {}

  absl::StatusOr<std::string> Run() {
    if (Take("(?i)")) out_ = "(?i)";
    while (!rest_.empty()) {
      if (Take("\\")) {
        RETURN_IF_ERROR(Escape());
      } else {
        RETURN_IF_ERROR(in_brackets_ ? Bracketed() : Plain());
      }
    }
    return out_;
  }

  bool has_lazy_quantifier() const { return lazy_; }

 private:
  bool Take(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  char Copy() {
    out_ += rest_[0];
    rest_.remove_prefix(1);
    return out_.back();
  }

  absl::Status Plain() {
    if (Take("(?:")) {
      out_ += "(?:";
      return absl::OkStatus();
    }
    if (rest_.starts_with("(?"))
      return Invalid("lookaround and options other than a leading (?i) are not supported");
    const char c = Copy();
    if (std::string_view("*+?}").find(c) != rest_.npos && rest_.starts_with('?')) lazy_ = true;
    if (c == '[') {
      in_brackets_ = true;
      if (Take("^")) out_ += '^';
      if (Take("]")) out_ += "\\]";
    }
    return absl::OkStatus();
  }

  absl::Status Bracketed() {
    for (const auto& [name, members] : kNamedClasses) {
      if (!Take(name)) continue;
      out_ += members;
      return absl::OkStatus();
    }
    if (rest_.starts_with("[:") || rest_.starts_with("[.") || rest_.starts_with("[="))
      return Invalid("the class at ", Quote(rest_), " is not supported");
    in_brackets_ = Copy() != ']';
    return absl::OkStatus();
  }

  absl::Status Escape() {
    if (rest_.empty()) return Invalid("it ends with a backslash");
    const char c = rest_[0];
    if (!absl::ascii_isalnum(c)) {
      if (absl::ascii_ispunct(c)) out_ += '\\';
      Copy();
      return absl::OkStatus();
    }
    rest_.remove_prefix(1);
    const std::string_view members = absl::ascii_tolower(c) == 'w' ? kWordClass : kSpaceClass;
    if (c == 'w' || c == 's') {
      out_ += in_brackets_ ? Cat(members) : Cat('[', members, ']');
    } else if ((c == 'W' || c == 'S') && !in_brackets_) {
      out_ += Cat("[^", members, ']');
    } else if (std::string_view("dDafnrtvAZ").find(c) != rest_.npos) {
      out_ += {'\\', c == 'Z' ? 'z' : c};
    } else {
      return Invalid("the escape \\", c, " is not supported here");
    }
    return absl::OkStatus();
  }

  std::string_view rest_;
  std::string out_;
  bool in_brackets_ = false;
  bool lazy_ = false;
};

struct CompiledRegex final : PosixRegex {
  CompiledRegex(std::string_view pattern, const std::string& translated,
                const RE2::Options& options, bool lazy)
      : pattern(pattern), regex(translated, options), lazy(lazy) {}

  bool Occurs(std::string_view text) const override { return RE2::PartialMatch(text, regex); }

  RegexMatch Find(std::string_view text, size_t from) const override {
    std::vector<re2::StringPiece> groups(regex.NumberOfCapturingGroups() + 1);
    if (!regex.Match(text, from, text.size(), RE2::UNANCHORED, groups.data(),
                     static_cast<int>(groups.size())))
      return {};
    RegexMatch match;
    match.reserve(groups.size());
    for (const re2::StringPiece& group : groups) match.emplace_back(group.data(), group.size());
    return match;
  }

  std::string pattern;
  RE2 regex;
  bool lazy;
};

}  // namespace

absl::StatusOr<const PosixRegex*> PosixRegex::Get(std::string_view pattern, bool ignore_case,
                                                  bool for_extent) {
  const auto refuse = [&](std::string_view why) {
    return Invalid("bad regular expression ", Quote(pattern), ": ", why);
  };
  thread_local std::array<std::array<std::unique_ptr<const CompiledRegex>, 127>, 2> caches;
  auto& cache = caches[ignore_case ? 1 : 0];
  auto& compiled = cache[std::hash<std::string_view>()(pattern) % cache.size()];
  if (compiled == nullptr || compiled->pattern != pattern) {
    RegexTranslator translator(pattern);
    const absl::StatusOr<std::string> translated = translator.Run();
    if (!translated.ok()) return refuse(MessageOf(translated.status()));
    RE2::Options options(RE2::Quiet);
    options.set_dot_nl(true);
    options.set_longest_match(true);
    options.set_case_sensitive(!ignore_case);
    compiled = std::make_unique<CompiledRegex>(pattern, *translated, options,
                                               translator.has_lazy_quantifier());
  }
  if (!compiled->regex.ok()) return refuse(compiled->regex.error());
  if (for_extent && compiled->lazy)
    return refuse("non-greedy quantifiers are supported only in tests for a match");
  return compiled.get();
}

absl::StatusOr<Value> FirstMatchGroups(std::string_view text, std::string_view pattern,
                                       bool ignore_case) {
  ASSIGN_OR_RETURN(const PosixRegex* regex, PosixRegex::Get(pattern, ignore_case, true));
  const RegexMatch match = regex->Find(text, 0);
  if (match.empty()) return Value();
  std::vector<Value> groups;
  groups.reserve(match.size());
  for (const std::string_view group : std::span(match).subspan(match.size() > 1 ? 1 : 0))
    groups.push_back(group.data() == nullptr ? Value() : Value::Text(group));
  return Value::List(groups);
}

}  // namespace freshet::expr
