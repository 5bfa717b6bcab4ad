#include "expr/functions/selector.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/functions/coerce.h"
#include "expr/functions/function.h"
#include "expr/json/writer.h"

namespace freshet::expr {
namespace {

// `In` and `Exists`, or with `wanted` false, `NotIn` and `DoesNotExist`.
struct Requirement {
  Value key;
  std::vector<Value> values;  // Empty for any value.
  bool wanted = true;
};

Value LabelText(const Value& value) {
  if (absl::StatusOr<Value> text = ToText(value); text.ok()) return *std::move(text);
  return Value::Text(ToJson(value));
}

bool HasForm(absl::string_view word, bool (*at_ends)(unsigned char), std::string_view inside) {
  return !word.empty() && at_ends(word.front()) && at_ends(word.back()) &&
         std::ranges::all_of(word,
                             [&](char c) { return at_ends(c) || inside.find(c) != inside.npos; });
}

bool IsLabelName(std::string_view name) {
  return name.size() <= 63 && HasForm({name.data(), name.size()}, absl::ascii_isalnum, "-_.");
}

bool IsLabelKey(std::string_view key) {
  const size_t slash = key.find('/');
  if (slash == key.npos) return IsLabelName(key);
  const auto is_dns = [](unsigned char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c);
  };
  for (const absl::string_view part : absl::StrSplit(absl::string_view(key.data(), slash), '.')) {
    if (!HasForm(part, is_dns, "-")) return false;
  }
  return slash <= 253 && IsLabelName(key.substr(slash + 1));
}

absl::StatusOr<Requirement> MakeRequirement(const Value& key, std::span<const Value> values,
                                            bool wanted) {
  if (!key.is_text() || !IsLabelKey(key.as_text())) return Wanted("a valid label key", key);
  Requirement requirement{key, {}, wanted};
  for (const Value& value : values) {
    const Value& text = requirement.values.emplace_back(LabelText(value));
    if (value.is_null() || !(text.as_text().empty() || IsLabelName(text.as_text()))) {
      return Wanted("a valid label value", value);
    }
  }
  return requirement;
}

absl::StatusOr<Requirement> ParseRequirement(const Value& written) {
  const Value& op = FieldOf(written, "operator");
  const Value& listed = FieldOf(written, "values");
  const std::string_view name = op.is_text() ? op.as_text() : "";
  const bool needs_values = name == "In" || name == "NotIn";
  if (!needs_values && name != "Exists" && name != "DoesNotExist") {
    return Wanted("the operator In, NotIn, Exists or DoesNotExist", op);
  }
  const std::span<const Value> values =
      listed.is_list() ? listed.items() : std::span<const Value>();
  if (values.empty() == needs_values)
    return Invalid(name, needs_values ? " needs values" : " takes no values");
  return MakeRequirement(FieldOf(written, "key"), values, name == "In" || name == "Exists");
}

absl::StatusOr<std::vector<Requirement>> ParseSelector(const Value& selector) {
  if (!selector.is_object()) return Wanted("a selector", selector);
  const Value& labels = FieldOf(selector, "matchLabels");
  const Value& expressions = FieldOf(selector, "matchExpressions");
  const Value& pairs = labels.is_object() || expressions.is_list() ? labels : selector;
  std::vector<Requirement> requirements;
  for (size_t i = 0; pairs.is_object() && i < pairs.items().size(); ++i) {
    ASSIGN_OR_RETURN(requirements.emplace_back(),
                     MakeRequirement(pairs.shape().names()[i], {&pairs[i], 1}, true));
  }
  for (size_t i = 0; expressions.is_list() && i < expressions.items().size(); ++i) {
    if (!expressions[i].is_object()) continue;
    ASSIGN_OR_RETURN(requirements.emplace_back(), ParseRequirement(expressions[i]));
  }
  return requirements;
}

Result Selects(const Arguments& args) {
  const Value& labels = args[1];
  if (args[0].is_null() || labels.is_null()) return Value::Bool(false);
  ASSIGN_OR_RETURN(const std::vector<Requirement> requirements, ParseSelector(args[0]));
  if (!labels.is_object()) return Wanted("an object of labels", labels);
  return Value::Bool(std::ranges::all_of(requirements, [&](const Requirement& requirement) {
    const Value* label = labels.Find(requirement.key);
    if (label == nullptr || requirement.values.empty())
      return (label != nullptr) == requirement.wanted;
    const auto is_it = [text = LabelText(*label)](const Value& value) {
      return Equal(value, text);
    };
    return std::ranges::any_of(requirement.values, is_it) == requirement.wanted;
  }));
}

// A term is `key=value`, or `key` for any value, or empty for any labels at all.
Value PairTerm(const Value& key, const Value& text) {
  return Value::Text(Cat(key.as_text(), "=", text.as_text()));
}

}  // namespace

Result SelectorDemands(const Value& selector) {
  if (selector.is_null()) return Value::BlankList(0);
  ASSIGN_OR_RETURN(const std::vector<Requirement> requirements, ParseSelector(selector));
  std::vector<Value> demands;
  for (const Requirement& requirement : requirements) {
    if (!requirement.wanted) continue;
    std::vector<Value> terms;
    terms.reserve(requirement.values.size());
    for (const Value& value : requirement.values) terms.push_back(PairTerm(requirement.key, value));
    if (terms.empty()) terms.push_back(requirement.key);
    std::ranges::sort(terms, ValueLess());
    demands.push_back(Value::List({terms.begin(), std::ranges::unique(terms, IsEqual()).begin()}));
  }
  if (demands.empty()) demands.push_back(Value::List({Value::Text("")}));
  return Value::List(demands);
}

Result LabelTerms(const Value& labels) {
  if (labels.is_null()) return Value::BlankList(0);
  if (!labels.is_object()) return Wanted("an object of labels", labels);
  std::vector<Value> terms = {Value::Text("")};
  for (size_t i = 0; i < labels.items().size(); ++i) {
    const Value& key = labels.shape().names()[i];
    // No selector can name such a key, and its terms could pass for another's.
    if (key.as_text().empty() || key.as_text().find('=') != std::string_view::npos) continue;
    terms.push_back(key);
    terms.push_back(PairTerm(key, LabelText(labels[i])));
  }
  return Value::List(terms);
}

std::vector<Function> SelectorFunctions() {
  return {Function::Eager("@selector", 2, 2, Selects, Function::kGivesBool)};
}

}  // namespace freshet::expr
