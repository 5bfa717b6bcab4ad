// The transformers that come with Freshet.

#include <absl/strings/escaping.h>
#include <re2/re2.h>
#include <sha2.h>

#include <algorithm>
#include <array>

#include "dbsp/value/shape.h"
#include "expr/compile.h"
#include "expr/functions/coerce.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/plugins/in_process.h"

namespace freshet {
namespace {

using Edit = std::function<absl::Status(Value&)>;
using Made = absl::StatusOr<TransformFunction>;

// Edits each match that is not null. Given the `original` of `value`, it first undoes any earlier
// edits of the match; those must have made texts.
absl::Status EditMatches(std::span<const expr::Segment> path, Value& value, const Value* original,
                         const Edit& edit) {
  if (path.empty()) {
    if (original != nullptr) value = *original;
    return value.is_null() ? absl::OkStatus() : edit(value);
  }
  const expr::Selector& selector = path[0].selectors[0];
  for (size_t i = 0; value.has_items() && i < value.items().size(); ++i) {
    const bool matches =
        selector.kind == expr::Selector::kWildcard ||
        (value.is_object() && value.shape().names()[i].as_text() == selector.name.as_text());
    const Value* item = original == nullptr ? nullptr : &(*original)[i];
    if (path[0].descends && value[i].has_items())
      RETURN_IF_ERROR(EditMatches(path, value.Edit()[i], item, edit));
    if (matches) RETURN_IF_ERROR(EditMatches(path.subspan(1), value.Edit()[i], item, edit));
  }
  return absl::OkStatus();
}

// What an edit gets where matches overlap.
enum class Overlap : uint8_t { kEdited, kOriginal };

Made OfFields(const Settings& settings, const Edit& edit, Overlap overlap = Overlap::kEdited) {
  ASSIGN_OR_RETURN(const std::vector<expr::Path> paths, ReadFieldsToEdit(settings));
  return [paths, edit, overlap](const Value& doc, std::vector<Value>& outputs) {
    if (!doc.has_items()) return Invalid("the record is no JSON object, so it has no fields");
    outputs.push_back(doc);
    const Value* original = overlap == Overlap::kOriginal ? &doc : nullptr;
    for (const expr::Path& path : paths)
      RETURN_IF_ERROR(EditMatches(path.segments(), outputs.back(), original, edit));
    return absl::OkStatus();
  };
}

Made MakeIdentity(const Settings& /*settings*/) {
  return [](const Value& doc, std::vector<Value>& outputs) {
    outputs.push_back(doc);
    return absl::OkStatus();
  };
}

Made MakeRedact(const Settings& settings) {
  const Located* with = settings.Find("with");
  return OfFields(
      settings, [mask = with == nullptr ? Value::Text(kRedacted) : with->ToValue()](Value& value) {
        value = mask;
        return absl::OkStatus();
      });
}

std::string Sha256(std::string_view bytes) {
  SHA2_CTX context;
  SHA256Init(&context);
  SHA256Update(&context, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  std::string digest(SHA256_DIGEST_LENGTH, 0);
  SHA256Final(reinterpret_cast<uint8_t*>(digest.data()), &context);
  return digest;
}

// RFC 2104.
std::string Hmac(std::string key, std::string_view bytes) {
  if (key.size() > SHA256_BLOCK_LENGTH) key = Sha256(key);
  key.resize(SHA256_BLOCK_LENGTH);
  const auto padded = [&](char pad) {
    std::string block = key;
    for (char& byte : block) byte = static_cast<char>(byte ^ pad);
    return block;
  };
  return Sha256(padded(0x5C) + Sha256(Cat(padded(0x36), bytes)));
}

Made MakeHash(const Settings& settings) {
  std::string key;
  RETURN_IF_ERROR(settings.Read("key", key));
  const Edit hash = [key](Value& value) {
    if (value.is_time()) value = Value::Text(ScalarText(value));  // As JSON would have given it.
    const std::string bytes =
        value.is_text() ? std::string(value.as_text()) : ToCanonicalJson(value);
    value = Value::Text(absl::BytesToHexString(key.empty() ? Sha256(bytes) : Hmac(key, bytes)));
    return absl::OkStatus();
  };
  return OfFields(settings, hash, Overlap::kOriginal);
}

absl::Status Capitalize(Value& value) {
  static const dbsp::FunctionPtr kUpper =
      expr::Compile(expr::MakeCall("@upper", {expr::MakePath({})}));
  for (Value& item : value.has_items() ? value.Edit() : std::span<Value>())
    RETURN_IF_ERROR(Capitalize(item));
  if (!value.is_text()) return absl::OkStatus();
  if (!IsUtf8(value.as_text())) return Invalid("the line is not UTF-8");
  dbsp::Context context;
  Value scratch;
  value = dbsp::Keep(kUpper->Call(value, scratch, context), scratch);
  return absl::OkStatus();
}

Made MakeUppercase(const Settings& settings) {
  if (settings.Find("fields") != nullptr) return OfFields(settings, Capitalize);
  return [](const Value& doc, std::vector<Value>& outputs) {
    return Capitalize(outputs.emplace_back(doc));
  };
}

void AddLeaves(const Value& object, const std::string& prefix, const std::string& separator,
               std::vector<Value>& names, std::vector<Value>& values) {
  for (size_t i = 0; i < object.items().size(); ++i) {
    const std::string name = Cat(prefix, object.shape().names()[i].as_text());
    if (object[i].is_object() && !object[i].items().empty()) {
      AddLeaves(object[i], name + separator, separator, names, values);
    } else {
      names.push_back(Value::Text(name));
      values.push_back(object[i]);
    }
  }
}

Made MakeFlatten(const Settings& settings) {
  std::string separator = "_";
  RETURN_IF_ERROR(settings.Read("separator", separator));
  return [separator](const Value& doc, std::vector<Value>& outputs) {
    if (!doc.is_object()) return expr::Wanted("an object", doc);
    std::vector<Value> names;
    std::vector<Value> values;
    AddLeaves(doc, "", separator, names, values);
    if (outputs.emplace_back(MakeObject(names, values)).items().size() == names.size())
      return absl::OkStatus();
    return Invalid("two fields would get one name; the setting separator can keep them apart");
  };
}

Made MakeParseJson(const Settings& settings) {
  return OfFields(settings, [](Value& value) -> absl::Status {
    if (!value.is_text()) return absl::OkStatus();
    ASSIGN_OR_RETURN(value, ParseJson(value.as_text()));
    return absl::OkStatus();
  });
}

// Text becomes an object of the pattern's named groups. Of several with one name, the first that
// matches counts.
absl::Status MatchGroups(const RE2& pattern, Value& value) {
  if (!value.is_text()) return expr::Wanted("text to match", value);
  const std::string_view text = value.as_text();
  std::vector<re2::StringPiece> groups(1 + pattern.NumberOfCapturingGroups());
  if (!pattern.Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(),
                     static_cast<int>(groups.size())))
    return Invalid(Excerpt(value), " does not match the pattern");
  Value fields = MakeObject({});
  for (const auto& [number, name] : pattern.CapturingGroupNames()) {
    const std::string_view group(groups[number].data(), groups[number].size());
    if (!IsUtf8(group)) return Invalid("the group ", Quote(name), " is not UTF-8");
    if (FieldOf(fields, name).is_null())
      fields.Set(Value::Text(name), group.data() == nullptr ? kNull : Value::Text(group));
  }
  value = std::move(fields);
  return absl::OkStatus();
}

Made MakeParseRegex(const Settings& settings) {
  const Located* written = settings.Find("pattern");
  if (written == nullptr) return settings.Refuse("parse_regex needs the setting pattern");
  const auto pattern = std::make_shared<const RE2>(written->text, RE2::Quiet);
  if (!pattern->ok()) return written->Refuse("the pattern is not valid: ", pattern->error());
  if (pattern->NamedCapturingGroups().empty())
    return written->Refuse("the pattern needs a named group, as in (?P<level>\\w+)");
  const Edit match = [pattern](Value& value) { return MatchGroups(*pattern, value); };
  if (settings.Find("fields") != nullptr) return OfFields(settings, match);
  return [match](const Value& doc, std::vector<Value>& outputs) {
    return match(outputs.emplace_back(doc));
  };
}

}  // namespace

absl::StatusOr<std::vector<expr::Path>> ReadFieldsToEdit(const Settings& settings) {
  const Located* fields = settings.Find("fields");
  if (fields == nullptr || fields->AsItems().empty())
    return settings.Refuse("the transformer needs the setting fields: a list of names or paths");
  std::vector<expr::Path> paths;
  for (const Located& field : fields->AsItems()) {
    ASSIGN_OR_RETURN(paths.emplace_back(), expr::ParseFieldOrPath(field, "fields"));
    for (const expr::Segment& segment : paths.back().segments()) {
      const auto kind = segment.selectors[0].kind;
      if (paths.back().Retraces() || segment.selectors.size() > 1 ||
          (kind != expr::Selector::kName && kind != expr::Selector::kWildcard))
        return field.Refuse("a path here has only names, `*` and at most one `..`");
    }
  }
  return paths;
}

std::vector<InProcessTransformer> BuiltInTransformers() {
  return {{"identity", MakeIdentity, {}, {}, true},
          {"redact", MakeRedact, {"fields", "with"}, {}, true, true},
          {"hash", MakeHash, {"fields", "key"}, {"key"}, true, true},
          {"uppercase", MakeUppercase, {"fields"}, {}, true},
          {"flatten", MakeFlatten, {"separator"}, {}, true},
          {"parse_json", MakeParseJson, {"fields"}, {}, true},
          {"parse_regex", MakeParseRegex, {"fields", "pattern"}, {}, true}};
}

}  // namespace freshet
