#include "pipeline/sql/bind/scope.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/sql/helpers.h"
#include "pipeline/sql/layout.h"

namespace freshet::sql {
namespace {

bool Hides(const Item& item, const Name& name) {
  return std::ranges::any_of(item.hidden,
                             [&](const std::string& hidden) { return name.Finds(hidden); });
}

Typed ValueOfField(const Item& item, const Heading::Field& field) {
  return {expr::MakePath(item.value.value->path.Then(field.path)), field.type, field.element};
}

// The columns that surely have this name. Those that only a key or USING names are too weak a
// claim to take the name from an inner table, so a caller may leave them out.
std::vector<Typed> KnownColumns(const Name& name, const Scope& scope, bool with_weak) {
  std::vector<Typed> found;
  for (const Item& item : scope.items) {
    if (!item.is_open() && item.name == name.text && (with_weak || !item.only_in_using))
      found.push_back(item.value);
    if (!item.is_open() || Hides(item, name)) continue;
    for (const Heading::Field& field : item.open->heading.fields) {
      if (field.name == name.text && (with_weak || !field.only_in_key))
        found.push_back(ValueOfField(item, field));
    }
  }
  return found;
}

std::vector<std::string> KnownNames(const Scope& scope) {
  std::vector<std::string> names;
  for (const Item& item : scope.items) {
    if (!item.is_open()) {
      names.push_back(item.name);
    } else {
      std::ranges::transform(item.open->heading.fields, std::back_inserter(names),
                             &Heading::Field::name);
    }
  }
  return names;
}

std::vector<Typed> KnownInAnyCase(const Name& name, const Scope& scope, bool with_weak) {
  std::vector<Typed> found = KnownColumns(name, scope, with_weak);
  if (!found.empty() || !name.any_case) return found;
  const std::vector<std::string> names = KnownNames(scope);
  for (const std::string& other : std::set(names.begin(), names.end())) {
    if (name.Finds(other))
      std::ranges::copy(KnownColumns({other}, scope, with_weak), std::back_inserter(found));
  }
  return found;
}

std::vector<const Item*> OpenItems(const Name& name, const Scope& scope, bool undeclared_only) {
  std::vector<const Item*> open;
  for (const Item& item : scope.items) {
    if (item.is_open() && !Hides(item, name) && !(undeclared_only && item.open->heading.declared))
      open.push_back(&item);
  }
  return open;
}

// The fields of a plugin's outputs are not known until it is called.
bool CanSurvey(const Catalog& catalog, std::span<const Item* const> open) {
  return catalog.survey != nullptr &&
         std::ranges::none_of(open, [](const Item* item) { return item->open->relations.empty(); });
}

bool SeesOuterRows(const Scope& scope) {
  return scope.outer != nullptr && (!scope.outer->items.empty() || SeesOuterRows(*scope.outer));
}

// What goes before a column of this open item: its alias, if it has one to itself.
const std::string& QualifierOf(const Item& item, const Scope& scope) {
  for (const Range& range : scope.ranges) {
    if (range.items.size() == 1 && range.items[0].value.value == item.value.value)
      return range.name;
  }
  return item.name;
}

absl::Status UnknownColumn(const Name& name, const Scope& scope, const Syntax& where) {
  std::vector<std::string> names;
  for (const Scope* level = &scope; level != nullptr; level = level->outer)
    std::ranges::copy(KnownNames(*level), std::back_inserter(names));
  return where.Refuse(UnknownName("column", name.text, names),
                      name.any_case || !names.empty() ? "" : "; text goes in single quotes");
}

}  // namespace

Name Name::Guess(const std::string& text) {
  return {text, std::ranges::none_of(text, absl::ascii_isupper)};
}

bool Name::Finds(std::string_view other) const {
  return any_case ? EqualInAnyCase(text, other) : text == other;
}

Value Name::AsField() const { return any_case ? InAnyCase(text) : Value::Text(text); }

// What one table declares need not hold for the other.
void Item::Admit(const Item& other) {
  if (!is_open() || open->relations == other.open->relations) return;
  std::vector<std::string> relations = open->relations;
  std::ranges::copy(other.open->relations, std::back_inserter(relations));
  open = std::make_shared<const Open>(Open{std::move(relations)});
}

ExprPtr Item::Document() const {
  ExprPtr document = value.value;
  for (const std::string& field : hidden)
    document = CallHelper("without_field", {document, expr::MakeLiteral(Value::Text(field))});
  return document;
}

ExprPtr DocumentOf(std::span<const Item> items) {
  FieldNames names;
  std::vector<std::pair<std::string, ExprPtr>> named;
  std::vector<ExprPtr> parts;
  for (const Item& item : items) {
    if (!item.is_open()) named.emplace_back(names.For(item.name), item.value.value);
    parts.push_back(item.is_open() ? item.Document()
                                   : expr::MakeLiteral(Value::Text(named.back().first)));
  }
  if (named.size() == items.size()) return expr::MakeRecord(named);
  parts.insert(parts.begin(), expr::MakeRecord(named));
  return CallHelper("all_fields", std::move(parts));
}

absl::StatusOr<Typed> Range::Whole() const {
  if (whole == nullptr) return Invalid("the row of a join as a value is not supported");
  return Typed{whole, SqlType::kJson};
}

Typed FieldOf(const Typed& object, const Name& name) {
  if (!object.value->IsPlainPath())
    return {Folded(CallHelper("field", {object.value, expr::MakeLiteral(Value::Text(name.text))}))};
  return {expr::MakePath(object.value->path.Then(Path::Field(name.AsField().as_text())))};
}

absl::Status Scope::Add(const Scope& more, const Syntax& where) {
  for (const Range& range : more.ranges) {
    if (std::ranges::count(ranges, range.name, &Range::name) != 0)
      return where.Refuse("the table name ", Quote(range.name),
                          " stands twice; give each use an alias");
    ranges.push_back(range);
  }
  items.insert(items.end(), more.items.begin(), more.items.end());
  return absl::OkStatus();
}

const Range* Scope::FindRange(const Name& name) const {
  auto found = std::ranges::find(ranges, name.text, &Range::name);
  if (found == ranges.end())
    found =
        std::ranges::find_if(ranges, [&](const Range& range) { return name.Finds(range.name); });
  if (found != ranges.end()) return &*found;
  return outer == nullptr ? nullptr : outer->FindRange(name);
}

bool Resolver::IsKnown(const Name& name, const Scope& scope) {
  return !KnownInAnyCase(name, scope, true).empty();
}

bool Resolver::IsDeclared(const Name& name, const Scope& scope) {
  return !KnownInAnyCase(name, scope, false).empty();
}

std::vector<std::string> Resolver::FieldsOf(const Item& open) const {
  std::vector<std::string> fields;
  for (const std::string& relation : open.open->relations)
    std::ranges::copy(catalog_.survey(relation), std::back_inserter(fields));
  return fields;
}

std::vector<Typed> Resolver::Surveyed(const Name& name, std::span<const Item* const> open) const {
  std::vector<Typed> found;
  for (const Item* item : open) {
    const auto is_it = [&](const std::string& field) { return name.Finds(field); };
    if (std::ranges::any_of(FieldsOf(*item), is_it)) found.push_back(FieldOf(item->value, name));
  }
  return found;
}

// For a name that only the documents of these items can have.
absl::StatusOr<Typed> Resolver::OnTrust(const Name& name, std::span<const Item* const> open,
                                        const Scope& scope, const Syntax& where) {
  const Item& item = *open[0];
  if (scope.FindRange(name) != nullptr && where.Is("ColumnRef") &&
      where.List("fields").size() == 1) {
    catalog_.wants_survey = true;
    const std::string hint =
        Cat("a table's name stands for its row only in to_jsonb, jsonb_agg and a plugin; write ",
            name.text, ".* or name a column");
    if (catalog_.survey != nullptr && !FieldsOf(item).empty()) return where.Refuse(hint);
    warnings_.push_back(
        Cat(where.place().ToString(), ": ", Quote(name.text), " is read as a column: ", hint));
  }
  catalog_.wants_survey |=
      open.size() > 1 || item.open->relations.size() > 1 || SeesOuterRows(scope);
  if (open.size() > 1 && !CanSurvey(catalog_, open)) {
    if (item.open->heading.declared) return UnknownColumn(name, scope, where);
    return where.Refuse(
        "the column ", Quote(name.text), " may come from ", Quote(QualifierOf(item, scope)), " or ",
        Quote(QualifierOf(*open[1], scope)),
        "; put its table's name or alias before it, or declare the tables' columns");
  }
  if (item.open->relations.empty()) return FieldOf(item.value, name);
  const ColumnUse use{item.open->relations[0], name.AsField(), where.place()};
  if (open.size() > 1 || item.open->relations.size() > 1) {
    if (catalog_.survey == nullptr) return FieldOf(item.value, name);
    std::vector<std::string> fields;
    for (const Item* each : open) std::ranges::copy(FieldsOf(*each), std::back_inserter(fields));
    if (!fields.empty())
      warnings_.push_back(Cat(use.place.ToString(),
                              ": no document has had this field, so it is NULL: ",
                              UnknownName("column", name.text, fields)));
    return FieldOf(item.value, name);
  }
  const auto is_same = [&](const ColumnUse& other) {
    return other.relation == use.relation && Identical(other.name, use.name);
  };
  if (std::ranges::any_of(uses_, is_same)) return FieldOf(item.value, name);
  uses_.push_back(use);
  for (const Heading::Field& field : item.open->heading.fields) {
    if (field.only_in_key || !LooksLikeTypo(name.text, field.name)) continue;
    warnings_.push_back(Cat(use.place.ToString(), ": ", Quote(use.relation), " declares no column ",
                            Quote(name.text), "; did you mean ", Quote(field.name), "?"));
  }
  return FieldOf(item.value, name);
}

// From the inside out. An undeclared table ends the search, unless its documents can be asked.
absl::StatusOr<Typed> Resolver::ResolveBare(const Name& name, const Scope& scope,
                                            const Syntax& where) {
  const Scope* innermost_open = nullptr;
  for (const Scope* level = &scope; level != nullptr; level = level->outer) {
    std::vector<Typed> found = KnownInAnyCase(name, *level, innermost_open == nullptr);
    const std::vector<const Item*> open = OpenItems(name, *level, false);
    if (found.empty() && CanSurvey(catalog_, open)) found = Surveyed(name, open);
    if (found.size() > 1)
      return where.Refuse("the column ", Quote(name.text),
                          " is ambiguous; put its table's name or alias before it");
    catalog_.wants_survey |= innermost_open != nullptr;
    if (found.size() == 1) return found[0];
    if (open.empty() || innermost_open != nullptr) continue;
    innermost_open = level;
    const std::vector<const Item*> undeclared = OpenItems(name, *level, true);
    if (CanSurvey(catalog_, open) || undeclared.empty()) continue;
    catalog_.wants_survey |= open.size() > 1;
    return OnTrust(name, undeclared, *level, where);
  }
  if (innermost_open == nullptr) return UnknownColumn(name, scope, where);
  return OnTrust(name, OpenItems(name, *innermost_open, false), *innermost_open, where);
}

absl::StatusOr<Typed> Resolver::Resolve(const Syntax& column, const Scope& scope) {
  std::vector<std::string> parts = column.Names("fields");
  const bool in_schema = parts.size() > 2 && parts[0] == "public" &&
                         scope.FindRange({parts[1]}) != nullptr &&
                         scope.FindRange({parts[0]}) == nullptr;
  if (in_schema) parts.erase(parts.begin());
  const auto name = [&](size_t part) {
    return Name::At(column, parts[part], part + (in_schema ? 1 : 0));
  };
  const Range* range = scope.FindRange(name(0));
  Typed value;
  size_t used = 1;
  if (range != nullptr && range->is_scalar &&
      (parts.size() == 1 ? !IsKnown(name(0), scope) : !IsKnown(name(1), {.items = range->items}))) {
    value = range->items[0].value;
  } else if (range != nullptr && parts.size() > 1) {
    ASSIGN_OR_RETURN(value, ResolveBare(name(used++), {.items = range->items}, column));
  } else {
    const absl::StatusOr<Typed> bare = ResolveBare(name(0), scope, column);
    if (!bare.ok() && parts.size() > 1) {
      std::vector<std::string> tables;
      std::ranges::transform(scope.ranges, std::back_inserter(tables), &Range::name);
      return column.Refuse(UnknownName("table", parts[0], tables), tables.empty() ? "." : "",
                           " A column with fields needs its table before it");
    }
    ASSIGN_OR_RETURN(value, bare);
  }
  for (; used < parts.size(); ++used) value = FieldOf(value, name(used));
  return value;
}

}  // namespace freshet::sql
