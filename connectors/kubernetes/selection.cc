#include "connectors/kubernetes/selection.h"

#include <absl/strings/str_join.h>

#include "connectors/formats/lenient.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/hash.h"
#include "dbsp/value/shape.h"
#include "expr/interpret.h"
#include "expr/json/writer.h"
#include "pipeline/spec/operator/objects.h"

namespace freshet::kubernetes {
namespace {

Value OrEmpty(const Value& map) { return map.is_null() ? MakeObject({}) : map; }

std::string LabelText(const Value& value) {
  return value.is_text() ? std::string(value.as_text()) : ToJson(value);
}

std::string RequirementText(const Value& requirement) {
  const std::string_view key = TextOf(FieldOf(requirement, "key"));
  const std::string_view op = TextOf(FieldOf(requirement, "operator"));
  if (op == "Exists") return std::string(key);
  if (op == "DoesNotExist") return Cat("!", key);
  std::vector<std::string> values;
  std::ranges::transform(ItemsOf(FieldOf(requirement, "values")), std::back_inserter(values),
                         LabelText);
  return Cat(key, op == "In" ? " in (" : " notin (", absl::StrJoin(values, ","), ")");
}

// Its keys and values have been checked, so none holds a comma or a bracket.
std::string SelectorText(const Value& selector) {
  if (!selector.is_object()) return std::string(TextOf(selector));
  std::vector<std::string> terms;
  const Value& pairs = FieldOf(selector, "matchLabels");
  for (size_t i = 0; pairs.is_object() && i < pairs.items().size(); ++i)
    terms.push_back(Cat(pairs.shape().names()[i].as_text(), "=", LabelText(pairs[i])));
  std::ranges::transform(ItemsOf(FieldOf(selector, "matchExpressions")), std::back_inserter(terms),
                         RequirementText);
  return absl::StrJoin(terms, ",");
}

}  // namespace

Traits Traits::Of(const Value& object) {
  return {MetadataOf(object, "generation"), MetadataOf(object, "resourceVersion"),
          Fingerprint(OrEmpty(MetadataOf(object, "labels"))),
          Fingerprint(OrEmpty(MetadataOf(object, "annotations")))};
}

absl::StatusOr<Predicate> Predicate::Parse(const Located& written) {
  const std::vector<std::string> changes = {"GenerationChanged", "ResourceVersionChanged",
                                            "LabelChanged", "AnnotationChanged"};
  constexpr std::array kTraits = {&Traits::generation, &Traits::version, &Traits::labels,
                                  &Traits::annotations};
  const std::vector<std::string> combinations = {"And", "Or", "Not"};
  Predicate predicate;
  if (written.kind == Located::kScalar) {
    const auto change = std::ranges::find(changes, written.text);
    if (change == changes.end())
      return written.Refuse(UnknownName("predicate", written.text, changes));
    predicate.kind_ = kChanged;
    predicate.trait_ = kTraits[change - changes.begin()];
    return predicate;
  }
  if (written.keys.size() != 1)
    return written.Refuse("a predicate is a name, or one of And, Or and Not with a list of them");
  RETURN_IF_ERROR(written.ExpectSettings("the predicate", combinations));
  predicate.kind_ = static_cast<Kind>(std::ranges::find(combinations, written.keys[0].text) -
                                      combinations.begin());
  for (const Located& operand : written.items[0].AsItems()) {
    ASSIGN_OR_RETURN(predicate.operands_.emplace_back(), Parse(operand));
  }
  if (predicate.kind_ == kNot && predicate.operands_.size() != 1)
    return written.Refuse("Not takes one predicate");
  return predicate;
}

bool Predicate::Passes(const Traits* before, const Traits* after) const {
  const auto passes = [&](const Predicate& operand) { return operand.Passes(before, after); };
  if (kind_ == kAnd) return std::ranges::all_of(operands_, passes);
  if (kind_ == kOr) return std::ranges::any_of(operands_, passes);
  if (kind_ == kNot) return !passes(operands_[0]);
  return before == nullptr || after == nullptr || !Equal(before->*trait_, after->*trait_);
}

// As for kubectl, the group may follow the kind: `deployments.apps`.
Selection Selection::Named(const std::string& name) {
  const size_t dot = name.find('.');
  Selection selection{.resource = {name.substr(0, dot)}, .name = name.substr(0, dot)};
  if (dot != name.npos) selection.resource.group = name.substr(dot + 1);
  return selection;
}

absl::StatusOr<Selection> Selection::Parse(const Located& written,
                                           const std::vector<std::string>& known) {
  if (!written.text.empty()) return Named(written.text);
  RETURN_IF_ERROR(written.ExpectSettings("a resource", known));
  const Settings settings(written);
  std::string kind;
  RETURN_IF_ERROR(settings.Read("kind", kind));
  if (kind.empty()) return written.Refuse("a resource needs a kind");
  Selection selection = Named(kind);
  if (const Located* group = settings.Find("apiGroup")) selection.resource.group = group->text;
  RETURN_IF_ERROR(settings.Read("version", selection.resource.version));
  RETURN_IF_ERROR(settings.Read("as", selection.name));
  RETURN_IF_ERROR(settings.Read("namespace", selection.name_space));
  RETURN_IF_ERROR(settings.Read("fieldSelector", selection.fields));
  RETURN_IF_ERROR(settings.Read("decode", selection.decodes));
  if (const Located* selector = settings.Find("labelSelector")) {
    ASSIGN_OR_RETURN(selection.labels, ParseLabelSelector(*selector, /*takes_text=*/true));
  }
  if (const Located* predicate = settings.Find("predicate")) {
    ASSIGN_OR_RETURN(selection.predicate, Predicate::Parse(*predicate));
  }
  return selection;
}

std::string Selection::Query() const {
  std::string query;
  if (const std::string text = SelectorText(labels); !text.empty())
    query += "&labelSelector=" + UrlEscaped(text);
  if (!fields.empty()) query += "&fieldSelector=" + UrlEscaped(fields);
  return query;
}

bool Selection::Selects(const Value& object) const {
  const std::string_view own = TextOf(MetadataOf(object, "namespace"));
  if (!name_space.empty() && !own.empty() && own != name_space) return false;
  if (!labels.is_object()) return true;
  const expr::ExprPtr test = expr::MakeCall(
      "@selector",
      {expr::MakeLiteral(labels), expr::MakeLiteral(OrEmpty(MetadataOf(object, "labels")))});
  dbsp::Context context;
  return expr::Interpret(*test, kNull, context).value_or(kNull).SameBits(Value::Bool(true));
}

}  // namespace freshet::kubernetes
