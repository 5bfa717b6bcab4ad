#include "pipeline/sql/text.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>

#include <algorithm>
#include <set>

#include "expr/json/reader.h"
#include "expr/terminal.h"

namespace freshet::sql {
namespace {

constexpr size_t kLongestText = size_t{1} << 20;
constexpr size_t kDeepestNesting = 400;
constexpr size_t kLongestName = 63;  // The parser would cut a longer one short.

bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

struct Scanned {
  std::vector<Text::Token> tokens;  // None if there is a problem.
  std::string problem;
  int position = 0;
};

Scanned ScanTokens(const std::string& sql) {
  const PgQueryScanResult result = pg_query_scan(sql.c_str());
  const absl::Cleanup release = [&] { pg_query_free_scan_result(result); };
  if (result.error != nullptr) return {{}, result.error->message, result.error->cursorpos};
  PgQuery__ScanResult* scan = pg_query__scan_result__unpack(
      nullptr, result.pbuf.len, reinterpret_cast<const uint8_t*>(result.pbuf.data));
  Scanned scanned;
  for (const PgQuery__ScanToken* token : std::span(scan->tokens, scan->n_tokens)) {
    const PgQuery__Token kind = token->token;
    if (kind == PG_QUERY__TOKEN__SQL_COMMENT || kind == PG_QUERY__TOKEN__C_COMMENT) continue;
    const bool is_operand = kind == PG_QUERY__TOKEN__ICONST ||
                            (kind >= PG_QUERY__TOKEN__IDENT && kind <= PG_QUERY__TOKEN__XCONST);
    scanned.tokens.push_back(
        {static_cast<size_t>(token->start), static_cast<size_t>(std::max(token->start, token->end)),
         token->keyword_kind != PG_QUERY__KEYWORD_KIND__NO_KEYWORD, is_operand});
  }
  pg_query__scan_result__free_unpacked(scan, nullptr);
  return scanned;
}

size_t OffsetOfCharacter(std::string_view text, int position) {
  size_t offset = 0;
  while (offset < text.size() && (!StartsCharacter(text[offset]) || --position > 0)) ++offset;
  return offset;
}

// An upper bound on the depth of the tree for what stands within one pair of brackets. Any
// operator or keyword may add a level. Commas, AND, OR and WHEN make flat lists.
struct Nesting {
  size_t chained = 0;  // Those that nest across such lists.
  size_t in_item = 0;
  size_t inner = 0;  // The deepest brackets in the current item.
  size_t earlier_items = 0;

  size_t Depth() const { return 1 + chained + std::max(earlier_items, in_item + inner); }
  void EndItem() { *this = {chained, 0, 0, std::max(earlier_items, in_item + inner)}; }
};

}  // namespace

Text::Text(std::string_view sql, Place start, bool lines_count)
    : sql_(sql.substr(sql.starts_with("\xEF\xBB\xBF") ? 3 : 0)), start_(std::move(start)) {
  for (size_t i = 0; lines_count && i < sql_.size(); ++i) {
    if (sql_[i] == '\n') line_ends_.push_back(i);
  }
}

absl::Status Text::Scan() {
  if (sql_.size() > kLongestText)
    return Invalid(start_.ToString(), ": the SQL is longer than ", kLongestText, " bytes");
  if (sql_.find('\0') != sql_.npos || !IsUtf8(sql_))
    return Invalid(start_.ToString(), ": the SQL is not UTF-8; save or convert it as UTF-8");
  Scanned scanned = ScanTokens(sql_);
  if (!scanned.problem.empty()) return RefuseAtCharacter(scanned.position, scanned.problem);
  tokens_ = std::move(scanned.tokens);
  RETURN_IF_ERROR(CheckNames());
  return CheckDepth();
}

absl::Status Text::CheckNames() const {
  for (const Token& token : tokens_) {
    const std::string_view name = Spelling(token);
    const bool quoted = name.starts_with('"');
    if (name.starts_with('`')) return Refuse(token.start, "a name is quoted with \", not with `");
    if (!quoted &&
        (name.empty() || name.ends_with('\'') || name[0] == '$' || absl::ascii_isdigit(name[0])))
      continue;
    for (const auto& [character, cause] : {std::pair("\u00a0", "a no-break space"),
                                           {"\u200b", "a zero-width space"},
                                           {"\u2018", "a curly quote"},
                                           {"\u2019", "a curly quote"},
                                           {"\u201c", "a curly quote"},
                                           {"\u201d", "a curly quote"}}) {
      if (const size_t at = name.find(character); !quoted && at != name.npos)
        return Refuse(token.start + at, Cat("this is ", cause, "; type a plain one"));
    }
    if (name.size() > kLongestName + (quoted ? 2 : 0))
      return Refuse(token.start, Cat("a name has at most ", kLongestName, " bytes"));
  }
  return absl::OkStatus();
}

absl::Status Text::CheckDepth() const {
  static const std::set<std::string> kSeparators = {",", "and", "or", "when"};
  static const std::set<std::string> kChaining = {"join", "union", "intersect", "except",
                                                  "between"};
  std::vector<Nesting> open(1);
  std::string previous;
  for (const Token& token : tokens_) {
    if (token.is_operand) continue;
    const std::string word = absl::AsciiStrToLower(std::string(Spelling(token)));
    const bool qualifies = std::exchange(previous, word) != "." && word == ".";
    if (word == "[") ++open.back().in_item;
    if (word == "(" || word == "[" || word == "case") {
      open.emplace_back();
    } else if ((word == ")" || word == "]" || word == "end") && open.size() > 1) {
      const size_t depth = open.back().Depth();
      open.pop_back();
      open.back().inner = std::max(open.back().inner, depth);
    } else if (word == ";" && open.size() == 1) {
      open.back() = {};
    } else if (kSeparators.contains(word) || kChaining.contains(word)) {
      open.back().chained += kChaining.count(word);
      open.back().EndItem();
    } else if (!qualifies) {
      ++open.back().in_item;
    }
    if (open.size() + open.back().Depth() > kDeepestNesting) {
      return Refuse(token.start, Cat("the SQL nests or chains more than ", kDeepestNesting,
                                     " operators, keywords and brackets; split it into views"));
    }
  }
  return absl::OkStatus();
}

std::span<const Text::Token> Text::TokensFrom(size_t offset) const {
  return {std::ranges::lower_bound(tokens_, offset, {}, &Token::start), tokens_.end()};
}

std::string_view Text::Spelling(const Token& token) const {
  return std::string_view(sql_).substr(token.start, token.end - token.start);
}

Place Text::PlaceOf(size_t offset) const {
  return {start_.file,
          start_.line + (std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin())};
}

absl::Status Text::Refuse(size_t offset, const std::string& message) const {
  constexpr size_t kContext = 70;  // Bytes on each side.
  offset = std::min(offset, sql_.find_last_not_of(" \t\r\n") + 1);
  const size_t line_start = offset == 0 ? 0 : sql_.find_last_of("\r\n", offset - 1) + 1;
  const size_t line_end = std::min(sql_.find_first_of("\r\n", offset), sql_.size());
  size_t from = offset - std::min(kContext, offset - line_start);
  size_t to = std::min(line_end, offset + kContext);
  while (!StartsCharacter(sql_[from])) ++from;
  while (!StartsCharacter(sql_[to])) --to;
  const std::string before = Cat(from > line_start ? "..." : "", sql_.substr(from, offset - from));
  std::string line = Cat(before, sql_.substr(offset, to - offset), to < line_end ? "..." : "");
  std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
  const std::string indent(DisplayWidth(line.substr(0, before.size())), ' ');
  return Invalid(PlaceOf(offset).ToString(), ": ", message, "\n    ", line, "\n    ", indent, "^");
}

absl::Status Text::RefuseAtCharacter(int position, const std::string& message) const {
  // The parser quotes all the rest of an unterminated string.
  constexpr int kLongestMessage = 200;
  const size_t end = std::min(message.find('\n'), OffsetOfCharacter(message, kLongestMessage));
  return Refuse(OffsetOfCharacter(sql_, position), message.substr(0, end));
}

Extent ExtentOf(const std::string& sql) {
  Scanned scanned = ScanTokens(sql);
  if (!scanned.problem.empty()) {
    // What comes before the fault may hold whole statements. An open quote may yet be closed.
    const size_t fault = OffsetOfCharacter(sql, scanned.position);
    const size_t earlier = fault < sql.size() ? ExtentOf(sql.substr(0, fault)).first_statement : 0;
    const bool waits = earlier != 0 || scanned.problem.starts_with("unterminated");
    return {waits ? earlier : sql.size(), true};
  }
  const auto end = std::ranges::find(scanned.tokens, ';',
                                     [&](const Text::Token& token) { return sql[token.start]; });
  return {end == scanned.tokens.end() ? 0 : end->start + 1, !scanned.tokens.empty()};
}

}  // namespace freshet::sql
