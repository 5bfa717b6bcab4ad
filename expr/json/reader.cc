#include "expr/json/reader.h"

#include <simdjson.h>

#include <array>
#include <optional>
#include <vector>

#include "expr/json/careful_reader.h"
#include "expr/json/tape.h"

namespace freshet {

namespace dom = simdjson::dom;

static_assert(JsonReader::kPadding >= simdjson::SIMDJSON_PADDING);

struct JsonReader::Impl {
  size_t max_depth = 0;
  size_t envelopes = 0;
  dom::parser parser;
  Tape tape;
  std::string_view text;

  std::array<uint32_t, kMostMembers> members{};  // Positions on the tape; zero if missing.
  // In place of the tape, for a text that simdjson cannot hold.
  std::optional<Value> careful_root;
  std::vector<const Value*> careful_members;

  bool FindOnTape(size_t object, std::span<const Value> names) {
    if (object == 0 || !tape.IsObject(object)) return false;
    members.fill(0);
    tape.ForEachNamed(object, names, [&](size_t index, size_t value) {
      members[index] = static_cast<uint32_t>(value);
    });
    return true;
  }

  bool FindCarefully(const Value* object, std::span<const Value> names) {
    if (object == nullptr || !object->is_object()) return false;
    careful_members.clear();
    for (const Value& name : names) careful_members.push_back(object->Find(name));
    return true;
  }
};

JsonReader::JsonReader(size_t max_depth, size_t envelopes) : impl_(std::make_unique<Impl>()) {
  impl_->max_depth = max_depth;
  impl_->envelopes = envelopes;
  if (impl_->parser.allocate(1 << 12, max_depth + envelopes) != simdjson::SUCCESS)
    throw std::bad_alloc();
}

JsonReader::~JsonReader() = default;

absl::Status JsonReader::Parse(std::string_view text) {
  Impl& impl = *impl_;
  impl.text = text;
  impl.careful_root.reset();
  const simdjson::error_code error = impl.parser.parse(text.data(), text.size(), false).error();
  impl.tape.Load(impl.parser.doc.tape.get(), impl.parser.doc.string_buf.get());
  if (error == simdjson::SUCCESS) return absl::OkStatus();
  if (!IsUtf8(text)) return Invalid("the text is not UTF-8; save or convert the input as UTF-8");

  // simdjson refuses integers beyond 64 bits, stops one level short of the depth limit, and does
  // not say where a text goes wrong.
  ASSIGN_OR_RETURN(impl.careful_root,
                   ReadCarefully(text, impl.max_depth, impl.envelopes, Fractions::kDouble));
  if (error == simdjson::NUMBER_ERROR || error == simdjson::DEPTH_ERROR) return absl::OkStatus();
  return Invalid("not valid JSON: ", simdjson::error_message(error));
}

Value JsonReader::Root(const Projection& projection) {
  const std::optional<Value>& careful = impl_->careful_root;
  return careful ? projection.Apply(*careful) : impl_->tape.Build(Tape::kRoot, projection);
}

Value JsonReader::RootWithDigits() const {
  return ReadCarefully(impl_->text, impl_->max_depth, impl_->envelopes, Fractions::kText)
      .value_or(kNull);
}

bool JsonReader::FindMembers(std::span<const Value> names) {
  return impl_->careful_root ? impl_->FindCarefully(&*impl_->careful_root, names)
                             : impl_->FindOnTape(Tape::kRoot, names);
}

bool JsonReader::FindMembersIn(size_t index, std::span<const Value> names) {
  return impl_->careful_root ? impl_->FindCarefully(impl_->careful_members[index], names)
                             : impl_->FindOnTape(impl_->members[index], names);
}

Value JsonReader::Member(size_t index, const Projection& projection) {
  if (impl_->careful_root) {
    const Value* member = impl_->careful_members[index];
    return member == nullptr ? Value() : projection.Apply(*member);
  }
  const size_t at = impl_->members[index];
  return at == 0 ? Value() : impl_->tape.Build(at, projection);
}

absl::StatusOr<Value> ParseJson(std::string_view text) {
  const simdjson::padded_string padded(text);
  JsonReader reader;
  RETURN_IF_ERROR(reader.Parse(padded));
  return reader.Root({});
}

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

}  // namespace freshet
