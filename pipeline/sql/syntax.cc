#include "pipeline/sql/syntax.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <pg_query.h>
#include <pg_query/pg_query.pb-c.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "pipeline/sql/text.h"

namespace freshet::sql {
namespace {

using Field = ProtobufCFieldDescriptor;

const ProtobufCMessageDescriptor& DescriptorOf(const void* message) {
  return *static_cast<const ProtobufCMessage*>(message)->descriptor;
}

std::span<const Field> FieldsOf(const void* message) {
  return {DescriptorOf(message).fields, DescriptorOf(message).n_fields};
}

const Field& FieldNamed(const void* message, const char* name) {
  const Field* field = message == nullptr ? nullptr
                                          : protobuf_c_message_descriptor_get_field_by_name(
                                                &DescriptorOf(message), name);
  if (field == nullptr) throw std::logic_error(Cat("this SQL node has no field ", name));
  return *field;
}

template <class T>
const T& MemberAt(const void* message, unsigned offset) {
  return *reinterpret_cast<const T*>(static_cast<const char*>(message) + offset);
}

// The messages in a field, be it a list, an option or one of a choice.
std::span<const void* const> MessagesIn(const void* message, const Field& field) {
  if (field.type != PROTOBUF_C_TYPE_MESSAGE) return {};
  if (field.label == PROTOBUF_C_LABEL_REPEATED) {
    return {MemberAt<const void* const*>(message, field.offset),
            MemberAt<size_t>(message, field.quantifier_offset)};
  }
  const bool chosen = (field.flags & PROTOBUF_C_FIELD_FLAG_ONEOF) == 0 ||
                      MemberAt<uint32_t>(message, field.quantifier_offset) == field.id;
  const void* const& only = MemberAt<const void*>(message, field.offset);
  return {&only, chosen && only != nullptr ? 1U : 0U};
}

std::optional<size_t> FirstLocationIn(const void* message) {
  if (const Field* own =
          protobuf_c_message_descriptor_get_field_by_name(&DescriptorOf(message), "location")) {
    if (const int32_t location = MemberAt<int32_t>(message, own->offset); location >= 0)
      return location;
  }
  for (const Field& field : FieldsOf(message)) {
    for (const void* child : MessagesIn(message, field)) {
      if (const std::optional<size_t> location = FirstLocationIn(child)) return location;
    }
  }
  return std::nullopt;
}

}  // namespace

struct Syntax::Tree {
  struct Release {
    void operator()(PgQuery__ParseResult* tree) const {
      pg_query__parse_result__free_unpacked(tree, nullptr);
    }
  };
  Text text;
  std::unique_ptr<PgQuery__ParseResult, Release> root;
};

// A Node is only a wrapper around one of its many choices.
Syntax Syntax::Child(const void* message) const {
  if (message != nullptr && &DescriptorOf(message) == &pg_query__node__descriptor) {
    const auto* node = static_cast<const PgQuery__Node*>(message);
    message = node->node_case == PG_QUERY__NODE__NODE__NOT_SET ? nullptr : node->alias;
  }
  Syntax child = *this;
  child.message_ = message;
  child.is_statement_ = false;
  return child;
}

std::string_view Syntax::kind() const {
  constexpr std::string_view kPackage = "pg_query.";
  return message_ == nullptr ? "" : DescriptorOf(message_).name + kPackage.size();
}

Syntax Syntax::operator[](const char* field) const {
  const std::span<const void* const> messages = MessagesIn(message_, FieldNamed(message_, field));
  return Child(messages.empty() ? nullptr : messages[0]);
}

std::vector<Syntax> Syntax::List(const char* field) const {
  std::vector<Syntax> items;
  for (const void* item : MessagesIn(message_, FieldNamed(message_, field)))
    items.push_back(Child(item));
  return items;
}

std::vector<std::string> Syntax::Names(const char* field) const {
  std::vector<std::string> names;
  for (const Syntax& item : List(field))
    names.push_back(item.Is("String") ? item.String("sval") : "*");
  return names;
}

std::string Syntax::String(const char* field) const {
  return MemberAt<const char*>(message_, FieldNamed(message_, field).offset);
}

int64_t Syntax::Number(const char* field) const {
  return MemberAt<int32_t>(message_, FieldNamed(message_, field).offset);
}

std::string_view Syntax::Choice(const char* field) const {
  const auto* values =
      static_cast<const ProtobufCEnumDescriptor*>(FieldNamed(message_, field).descriptor);
  return protobuf_c_enum_descriptor_get_value(values, static_cast<int>(Number(field)))->name;
}

bool Syntax::Has(const char* field) const {
  const Field& found = FieldNamed(message_, field);
  if (found.type == PROTOBUF_C_TYPE_MESSAGE) return !MessagesIn(message_, found).empty();
  return found.type == PROTOBUF_C_TYPE_STRING ? !String(field).empty() : Number(field) != 0;
}

bool Syntax::IsLike(const Syntax& other, const ColumnJudge& same_column) const {
  if (kind() != other.kind()) return false;
  if (message_ == other.message_) return true;
  const auto is_alike = [&](const Field& field) {
    if (field.type == PROTOBUF_C_TYPE_MESSAGE) {
      return std::ranges::equal(
          List(field.name), other.List(field.name),
          [&](const Syntax& a, const Syntax& b) { return a.IsLike(b, same_column); });
    }
    if (field.type == PROTOBUF_C_TYPE_STRING) return String(field.name) == other.String(field.name);
    return field.name == std::string_view("location") ||
           Number(field.name) == other.Number(field.name);
  };
  return std::ranges::all_of(FieldsOf(message_), is_alike) ||
         (Is("ColumnRef") && same_column(*this, other));
}

std::vector<Syntax> Syntax::Children() const {
  std::vector<Syntax> children;
  if (message_ == nullptr) return children;
  for (const Field& field : FieldsOf(message_))
    std::ranges::move(List(field.name), std::back_inserter(children));
  return children;
}

bool Syntax::Contains(const std::function<bool(const Syntax&)>& test) const {
  if (message_ == nullptr) return false;
  return test(*this) ||
         std::ranges::any_of(Children(), [&](const Syntax& child) { return child.Contains(test); });
}

size_t Syntax::offset() const {
  const std::optional<size_t> own =
      message_ == nullptr || is_statement_ ? std::nullopt : FirstLocationIn(message_);
  return own.value_or(statement_offset_);
}

bool Syntax::IsQuoted(size_t part) const {
  const std::span<const Text::Token> tokens = tree_->text.TokensFrom(offset());
  return 2 * part < tokens.size() && tree_->text.Spelling(tokens[2 * part]).ends_with('"');
}

Place Syntax::place() const { return tree_->text.PlaceOf(offset()); }

std::string Syntax::FirstWords() const {
  const std::span<const Text::Token> tokens = tree_->text.TokensFrom(offset());
  std::string words(tree_->text.Spelling(tokens[0]));
  for (size_t i = 1; i < std::min<size_t>(tokens.size(), 3) && tokens[i].is_keyword; ++i)
    words += Cat(" ", tree_->text.Spelling(tokens[i]));
  return absl::AsciiStrToUpper(words);
}

std::string Syntax::Source() const {
  const Text& text = tree_->text;
  const std::span<const Text::Token> tokens = text.TokensFrom(statement_offset_);
  const auto semicolon = std::ranges::find_if(
      tokens, [&](const Text::Token& token) { return text.Spelling(token) == ";"; });
  const size_t end = semicolon == tokens.end() ? text.sql().size() : semicolon->start;
  return text.sql().substr(statement_offset_, end - statement_offset_);
}

absl::Status Syntax::Pointing(const std::string& message) const {
  return tree_->text.Refuse(offset(), message);
}

absl::Status Syntax::RefuseAnyOf(
    std::initializer_list<std::pair<const char*, const char*>> fields) const {
  for (const auto& [field, name] : fields) {
    if (!Has(field)) continue;
    const Syntax part = (*this)[field];
    return (part && FirstLocationIn(part.message_) ? part : *this).Unsupported(name);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Syntax>> Parse(std::string_view sql, const Place& start,
                                          bool lines_count) {
  const auto tree = std::make_shared<Syntax::Tree>(Syntax::Tree{Text(sql, start, lines_count)});
  RETURN_IF_ERROR(tree->text.Scan());
  const PgQueryProtobufParseResult result = pg_query_parse_protobuf(tree->text.sql().c_str());
  const absl::Cleanup release = [&] { pg_query_free_protobuf_parse_result(result); };
  if (result.error != nullptr)
    return tree->text.RefuseAtCharacter(result.error->cursorpos, result.error->message);
  tree->root.reset(pg_query__parse_result__unpack(
      nullptr, result.parse_tree.len, reinterpret_cast<const uint8_t*>(result.parse_tree.data)));

  std::vector<Syntax> statements;
  for (const PgQuery__RawStmt* raw : std::span(tree->root->stmts, tree->root->n_stmts)) {
    Syntax whole;
    whole.tree_ = tree;
    whole.statement_offset_ = tree->text.TokensFrom(raw->stmt_location).front().start;
    statements.emplace_back(whole.Child(raw->stmt)).is_statement_ = true;
  }
  return statements;
}

absl::StatusOr<Syntax> ParseQuery(std::string_view sql, const Place& start, bool lines_count) {
  ASSIGN_OR_RETURN(const std::vector<Syntax> statements, Parse(sql, start, lines_count));
  if (statements.empty()) return Invalid(start.ToString(), ": the query is empty");
  if (statements.size() > 1)
    return statements[1].Refuse("a query is one statement, and a second starts here");
  if (!statements[0].Is("SelectStmt"))
    return statements[0].Refuse("expected a SELECT here, not ", statements[0].FirstWords());
  return statements[0];
}

}  // namespace freshet::sql
