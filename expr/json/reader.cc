#include "expr/json/reader.h"

#include <simdjson.h>

#include <array>
#include <bitset>
#include <optional>
#include <vector>

#include "expr/json/careful_reader.h"

namespace freshet {

namespace dom = simdjson::dom;

static_assert(JsonReader::kPadding >= simdjson::SIMDJSON_PADDING);

// The position of `key` among `names`, or their number. Short names compare as two words.
[[gnu::always_inline]] inline size_t FindName(std::span<const Value> names, std::string_view key) {
  size_t at = 0;
  if (key.size() <= Value::kShortText) {
    const Value name = Value::Text(key);
    while (at < names.size() && !names[at].SameBits(name)) ++at;
  } else {
    while (at < names.size() && names[at].as_text() != key) ++at;
  }
  return at;
}

// Builds values from simdjson's tape.
class TapeBuilder {
 public:
  // Most values are integers or text, and cost no call.
  [[gnu::always_inline]] Value Build(dom::element element, const Projection& projection) {
    if (element.is_string()) return Value::Text(element.get_string().value_unsafe());
    if (element.type() == dom::element_type::INT64)
      return Value::Int(element.get_int64().value_unsafe());
    return BuildOther(element, projection);
  }

 private:
  Value BuildOther(dom::element element, const Projection& projection) {
    switch (element.type()) {
      case dom::element_type::OBJECT: {
        const dom::object object = element.get_object().value_unsafe();
        return projection.all() ? WholeObject(object, projection)
                                : PartOfObject(object, projection);
      }
      case dom::element_type::ARRAY:
        return List(element.get_array().value_unsafe(), projection);
      case dom::element_type::DOUBLE:
        return Value::Double(element.get_double().value_unsafe());
      case dom::element_type::UINT64:
        return Value::Of(Decimal{element.get_uint64().value_unsafe(), 0});
      case dom::element_type::BOOL:
        return Value::Bool(element.get_bool().value_unsafe());
      default:
        return {};
    }
  }

  Value List(dom::array array, const Projection& projection) {
    constexpr size_t kSaturatedSize = 0xFFFFFF;  // The tape counts no higher.
    size_t size = array.size();
    if (size == kSaturatedSize) {
      size = 0;
      for (auto item = array.begin(); item != array.end(); ++item) ++size;
    }
    Value list = Value::BlankList(size);
    Value* next = list.Edit().data();
    for (const dom::element item : array) *next++ = Build(item, projection);
    return list;
  }

  Value PartOfObject(dom::object object, const Projection& projection) {
    Value kept = Value::BlankObject(projection.shape());
    const std::span<Value> slots = kept.Edit();
    const std::span<const Value> names = projection.shape().names();
    for (const auto [key, element] : object) {
      const size_t slot = FindName(names, key);
      if (slot < names.size()) slots[slot] = Build(element, projection.child(slot));
    }
    return kept;
  }

  Value WholeObject(dom::object object, const Projection& all) {
    const size_t start = names_.size();
    for (const auto [key, element] : object) {
      Value value = Build(element, all);
      names_.push_back(Value::Text(key));
      values_.push_back(std::move(value));
    }
    Value built = MakeObject(std::span(names_).subspan(start), std::span(values_).subspan(start));
    names_.resize(start);
    values_.resize(start);
    return built;
  }

  // The fields so far of all the objects that are open.
  std::vector<Value> names_;
  std::vector<Value> values_;
};

struct JsonReader::Impl {
  size_t max_depth = 0;
  size_t envelopes = 0;
  dom::parser parser;
  TapeBuilder builder;
  std::string_view text;
  dom::element root;
  std::array<dom::element, kMostMembers> members;
  std::bitset<kMostMembers> found;
  // In place of the two above, for a text that simdjson cannot hold.
  std::optional<Value> careful_root;
  std::vector<const Value*> careful_members;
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
  const simdjson::error_code error =
      impl.parser.parse(text.data(), text.size(), false).get(impl.root);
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
  return careful ? projection.Apply(*careful) : impl_->builder.Build(impl_->root, projection);
}

Value JsonReader::RootWithDigits() const {
  return ReadCarefully(impl_->text, impl_->max_depth, impl_->envelopes, Fractions::kText)
      .value_or(kNull);
}

bool JsonReader::FindMembers(std::span<const Value> names) {
  Impl& impl = *impl_;
  if (impl.careful_root) {
    impl.careful_members.clear();
    for (const Value& name : names) impl.careful_members.push_back(impl.careful_root->Find(name));
    return impl.careful_root->is_object();
  }
  dom::object object;
  if (impl.root.get(object) != simdjson::SUCCESS) return false;
  impl.found.reset();
  for (const auto [key, element] : object) {
    const size_t index = FindName(names, key);
    if (index == names.size()) continue;
    impl.members[index] = element;
    impl.found[index] = true;
  }
  return true;
}

Value JsonReader::Member(size_t index, const Projection& projection) {
  if (impl_->careful_root) {
    const Value* member = impl_->careful_members[index];
    return member == nullptr ? Value() : projection.Apply(*member);
  }
  return impl_->found[index] ? impl_->builder.Build(impl_->members[index], projection) : Value();
}

absl::StatusOr<Value> ParseJson(std::string_view text) {
  const simdjson::padded_string padded(text);
  JsonReader reader;
  RETURN_IF_ERROR(reader.Parse(padded));
  return reader.Root({});
}

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

}  // namespace freshet
