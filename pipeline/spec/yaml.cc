#include "pipeline/spec/yaml.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

#include "expr/json/careful_reader.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"

namespace freshet {
namespace {

constexpr int kMostNodes = 200'000;
constexpr int kDeepest = 200;

absl::StatusOr<Value> TypePlainScalar(const std::string& text) {
  static const RE2 kTrue("true|True|TRUE|yes|Yes|YES|on|On|ON");
  static const RE2 kFalse("false|False|FALSE|no|No|NO|off|Off|OFF");
  static const RE2 kPadded("[-+]?0[0-9]+");
  static const RE2 kHex("[-+]?0x[0-9a-fA-F]+");
  static const RE2 kNumber(R"([-+]?([0-9][0-9_]*(\.[0-9_]*)?|\.[0-9][0-9_]*)([eE][-+]?[0-9]+)?)");
  static const RE2 kNotFinite(R"([-+]?\.(?i:inf|nan))");
  if (RE2::FullMatch(text, kTrue)) return Value::Bool(true);
  if (RE2::FullMatch(text, kFalse)) return Value::Bool(false);
  if (RE2::FullMatch(text, kPadded)) {
    return Invalid(text, " could be octal, decimal or text; quote it, or drop the leading zero");
  }
  if (RE2::FullMatch(text, kNotFinite)) return Invalid(text, " is not a finite number");
  if (int64_t number = 0; RE2::FullMatch(text, kHex) && absl::SimpleHexAtoi(text, &number))
    return Value::Int(number);
  if (!RE2::FullMatch(text, kNumber)) return Value::Text(text);
  std::string digits = text;
  std::erase(digits, '_');
  return ParseNumber(digits);
}

// JSON escapes a character beyond U+FFFF as two halves, which yaml-cpp does not put together.
std::string JoinSurrogates(std::string_view json) {
  std::string joined;
  while (!json.empty()) {
    constexpr size_t kPair = 12;
    static const RE2 kHalves(R"(\\u[dD][89abAB]..\\u[dD][c-fC-F]..)");
    const bool pair = json.starts_with('\\') && RE2::FullMatch(json.substr(0, kPair), kHalves);
    const std::string_view piece =
        json.substr(0, pair ? kPair : 1 + static_cast<size_t>(json.starts_with('\\')));
    const absl::StatusOr<Value> character = pair ? ParseJson(Cat("\"", piece, "\"")) : kNull;
    joined += character.ok() && character->is_text() ? character->as_text() : piece;
    json.remove_prefix(piece.size());
  }
  return joined;
}

// YAML joins the lines of any text that is not under a `|`, so a comment may take in later ones.
absl::Status CheckSqlComments(const Located& sql, const std::string& source) {
  static const RE2 kQuotedOrComment(R"('[^']*'|"[^"]*"|(--.*))");
  static const RE2 kLineBreak(R"([ \t]*\n[ \t]*)");
  re2::StringPiece rest = sql.text;
  for (std::string comment; RE2::FindAndConsume(&rest, kQuotedOrComment, &comment);) {
    if (source.find(comment) != source.npos) continue;
    std::string joined = source;
    RE2::GlobalReplace(&joined, kLineBreak, " ");
    if (joined.find(comment) != joined.npos)
      return sql.Refuse("YAML joins these lines, so all of ", Quote(comment),
                        " would be a comment; write `sql: |`, with the query under it");
  }
  return absl::OkStatus();
}

class YamlConverter {
 public:
  YamlConverter(const std::string& file, const std::string& source)
      : file_(file), source_(source) {}

  absl::StatusOr<Located> Convert(const YAML::Node& node, int depth) {
    Located out{.place = {file_, node.Mark().line + 1}};
    if (++nodes_ > kMostNodes || depth > kDeepest) {
      return out.Refuse("with its aliases expanded, the spec has more than ", kMostNodes,
                        " values or ", kDeepest, " levels");
    }
    if (node.IsScalar()) {
      RETURN_IF_ERROR(ReadText(node, out));
      const bool plain = node.Tag() == "?";
      ASSIGN_OR_RETURN(out.scalar,
                       plain ? out.Blame(TypePlainScalar(out.text)) : Value::Text(out.text));
    } else if (node.IsSequence()) {
      out.kind = Located::kList;
      for (const YAML::Node& item : node) {
        ASSIGN_OR_RETURN(out.items.emplace_back(), Convert(item, depth + 1));
      }
    } else if (node.IsMap()) {
      out.kind = Located::kMap;
      RETURN_IF_ERROR(ConvertMap(node, depth, out));
    }
    return out;
  }

 private:
  static absl::Status ReadText(const YAML::Node& node, Located& out) {
    out.text = node.Scalar();
    return IsUtf8(out.text) ? absl::OkStatus()
                            : out.Refuse("the text is not UTF-8; save the spec as UTF-8");
  }

  absl::Status ConvertMap(const YAML::Node& node, int depth, Located& out) {
    std::set<std::string> seen;
    Located merged;
    for (const auto& entry : node) {
      Located key{.place = {file_, entry.first.Mark().line + 1}};
      if (!entry.first.IsScalar()) return key.Refuse("a key must be text; quote it");
      RETURN_IF_ERROR(ReadText(entry.first, key));
      key.scalar = Value::Text(key.text);
      if (!seen.insert(key.text).second)
        return key.Refuse("the key ", Quote(key.text), " stands twice");
      ASSIGN_OR_RETURN(Located value, Convert(entry.second, depth + 1));
      if (key.text == "sql") RETURN_IF_ERROR(CheckSqlComments(value, source_));
      if (value.is_null()) value.place = key.place;  // An empty value is marked at the next token.
      if (key.text == "<<" && entry.first.Tag() == "?") {
        merged = std::move(value);
      } else {
        out.keys.push_back(std::move(key));
        out.items.push_back(std::move(value));
      }
    }
    if (merged.is_null()) return absl::OkStatus();
    for (const Located& base : merged.AsItems()) {
      if (base.kind != Located::kMap) return base.Refuse("`<<` merges a map or a list of maps");
      for (size_t i = 0; i < base.keys.size(); ++i) {
        if (!seen.insert(base.keys[i].text).second) continue;
        out.keys.push_back(base.keys[i]);
        out.items.push_back(base.items[i]);
      }
    }
    return absl::OkStatus();
  }

  const std::string& file_;
  const std::string& source_;
  int nodes_ = 0;
};

// yaml-cpp's own words for the commonest mistakes do not name them.
std::string HintFor(const std::string& text, const YAML::Mark& mark) {
  std::istringstream lines(text);
  std::string line;
  for (int i = 0; i <= mark.line; ++i) std::getline(lines, line);
  static const RE2 kBareOperator(R"((^|[\s\[{,])@)");
  if (RE2::PartialMatch(line, kBareOperator)) return "; a name that starts with @ needs quotes";
  if (line.find('\t') != line.npos) return "; indent with spaces, not tabs";
  if (text.find(":\u00a0") != text.npos)
    return "; a colon in the spec has a no-break space after it";
  static const RE2 kBareVariable(R"(([\[{,]|:\s)\s*[^\s,'"]*\$\{)");
  if (RE2::PartialMatch(line, kBareVariable))
    return "; within [ ] or { }, text with ${NAME} needs quotes";
  static const RE2 kBareBrackets(R"([\[{,:]\s*\$[^\s,'"]*\[)");
  return RE2::PartialMatch(line, kBareBrackets)
             ? "; within [ ] or { }, a path with brackets needs quotes"
             : "";
}

void Emit(const Located& node, YAML::Emitter& out) {
  if (node.kind == Located::kScalar) {
    const bool reads_as_text = TypePlainScalar(node.text).value_or(kNull).is_text();
    if (node.scalar.is_text() && !reads_as_text) out << YAML::DoubleQuoted;
    node.is_null() ? out << YAML::Null : out << node.text;
    return;
  }
  const auto is_scalar = [](const Located& item) { return item.kind == Located::kScalar; };
  const bool is_list = node.kind == Located::kList;
  if (node.items.empty() || (is_list && std::ranges::all_of(node.items, is_scalar)))
    out << YAML::Flow;
  out << (is_list ? YAML::BeginSeq : YAML::BeginMap);
  for (size_t i = 0; i < node.items.size(); ++i) {
    if (!is_list) Emit(node.keys[i], out);
    Emit(node.items[i], out);
  }
  out << (is_list ? YAML::EndSeq : YAML::EndMap);
}

// yaml-cpp never gets past a comma outside brackets, and starts empty documents there for ever.
class StrayCommaGuard final : public YAML::EventHandler {
 public:
  static void Check(const std::string& text) {
    std::istringstream stream(text);
    StrayCommaGuard guard;
    for (YAML::Parser parser(stream); parser.HandleNextDocument(guard);) continue;
  }

 private:
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(Mark mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "a comma stands outside any brackets");
  }
  // NOLINTBEGIN(readability-named-parameter)
  void OnDocumentEnd() override {}
  void OnNull(Mark, Anchor) override {}
  void OnAlias(Mark, Anchor) override {}
  void OnScalar(Mark, Text, Anchor, Text) override {}
  void OnSequenceStart(Mark, Text, Anchor, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, Anchor, Style) override {}
  void OnMapEnd() override {}
  // NOLINTEND(readability-named-parameter)

  int last_start_ = -1;
};

}  // namespace

std::string ToYaml(const Located& tree) {
  YAML::Emitter out;
  Emit(tree, out);
  return Cat(out.c_str(), "\n");
}

absl::StatusOr<Located> ParseYaml(const std::string& bytes, const std::string& file) {
  const std::string text = absl::StrReplaceAll(bytes, {{"\r\n", "\n"}, {"\r", "\n"}});
  try {
    const std::string yaml = file.ends_with(".json") ? JoinSurrogates(text) : text;
    StrayCommaGuard::Check(yaml);
    std::vector<YAML::Node> documents = YAML::LoadAll(yaml);
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.empty()) return Invalid(file, ":1: the spec is empty");
    if (documents.size() > 1) {
      return Invalid(file, ":", documents[1].Mark().line + 1,
                     ": a spec is one YAML document, and a second starts here");
    }
    return YamlConverter(file, text).Convert(documents[0], 0);
  } catch (const YAML::Exception& error) {
    return Invalid(file, ":", error.mark.line + 1, ": not valid YAML: ", error.msg,
                   HintFor(text, error.mark));
  }
}

}  // namespace freshet
