#include "pipeline/durable/forms.h"

#include <algorithm>

#include "pipeline/durable/archive.h"
#include "pipeline/runtime/record.h"

namespace freshet::durable {
namespace {

using Form = bool (*)(const Value&);

bool IsAnything(const Value& /*value*/) { return true; }

template <Type Wanted>
bool IsOfType(const Value& value) {
  return value.type() == Wanted;
}
constexpr Form kAnyBool = IsOfType<Type::kBool>;
constexpr Form kAnyInt = IsOfType<Type::kInt>;
constexpr Form kAnyText = IsOfType<Type::kText>;
constexpr Form kAnyTimestamp = IsOfType<Type::kTimestamp>;

template <auto Least, auto Most>
bool IsBetween(const Value& value) {
  return value.is_int() && value.as_int() >= static_cast<int64_t>(Least) &&
         value.as_int() <= static_cast<int64_t>(Most);
}
constexpr Form kSerial = IsBetween<0, INT64_MAX / 2>;  // Counting on from it cannot overflow.
constexpr Form kViewCopies = IsBetween<1, INT64_MAX>;
// These are staged one by one, so no memory would hold more.
constexpr Form kTableCopies = IsBetween<1, int64_t{1} << 40>;

template <Form Other>
bool IsNullOr(const Value& value) {
  return value.is_null() || Other(value);
}

template <Form Each>
bool IsListOf(const Value& value) {
  return value.is_list() && std::ranges::all_of(value.items(), Each);
}

template <Form Each>
bool IsObjectOf(const Value& value) {
  return value.is_object() && std::ranges::all_of(value.items(), Each);
}

template <Form... Parts>
bool IsTuple(const Value& value) {
  size_t next = 0;
  return value.is_list() && value.items().size() == sizeof...(Parts) &&
         (Parts(value[next++]) && ...);
}

bool HasJustFields(const Value& value,
                   std::initializer_list<std::pair<std::string_view, Form>> fields) {
  return value.is_object() && value.items().size() == fields.size() &&
         std::ranges::all_of(fields, [&](const auto& wanted) {
           const Value* field = value.Find(wanted.first);
           return field != nullptr && wanted.second(*field);
         });
}

bool IsStoredError(const Value& value) {
  return HasJustFields(value, {{"kind", IsBetween<0, ErrorKind::kLate>},
                               {"stage", kAnyText},
                               {"of_stage", kAnyBool},
                               {"operator", kAnyText},
                               {"key", IsAnything},
                               {"message", kAnyText},
                               {"file", kAnyText},
                               {"line", kAnyInt},
                               {"record", IsAnything}});
}

template <Form Key, Form Doc>
bool AreDeltas(const Value& flat) {
  if (!flat.is_list() || flat.items().size() % 3 != 0) return false;
  for (size_t i = 0; i < flat.items().size(); i += 3) {
    if (!Key(flat[i]) || !Doc(flat[i + 1]) || !kViewCopies(flat[i + 2])) return false;
  }
  return true;
}

// The last view is that of the errors, and no other is.
bool AreViewsOfStep(const Value& views) {
  static constexpr Form kDeltas = AreDeltas<IsAnything, IsAnything>;
  static constexpr Form kErrors = AreDeltas<IsOfType<Type::kNull>, IsStoredError>;
  if (!IsListOf<IsTuple<kAnyText, kAnyBool, kDeltas, kDeltas>>(views)) return false;
  const std::span<const Value> all = views.items();
  const auto errors = std::ranges::find_if(
      all, [](const Value& view) { return view[0].as_text() == kErrorsChannel; });
  return all.end() - errors == 1 && !all.back()[1].as_bool() && kErrors(all.back()[2]) &&
         kErrors(all.back()[3]);
}

bool IsRejectionOrRecords(const Value& item) {
  static constexpr Form kRecord =
      IsTuple<IsBetween<0, Record::kSnapshotEnd>, kAnyBool, kAnyText, kAnyText,
              IsBetween<0, Change::kClock>, IsAnything, kAnyBool, IsAnything>;
  return HasJustFields(item, {{"rejected", IsStoredError}, {"step", kSerial}}) ||
         HasJustFields(item, {{"to", kAnyText},
                              {"carries", IsBetween<0, Carries::kDeltas>},
                              {"records", IsListOf<kRecord>}});
}

bool IsStoredParcel(const Value& value) {
  static constexpr Form kStep = IsTuple<kSerial, kAnyTimestamp, AreViewsOfStep>;
  return IsTuple<IsListOf<IsRejectionOrRecords>, IsNullOr<kStep>, IsObjectOf<kStep>>(value);
}

bool IsCatalogueEntry(const Value& key, const Value& value) {
  return kSerial(key) || (IsTuple<IsBetween<1, UINT8_MAX>, kAnyText, kAnyText>(key) &&
                          IsBetween<1, INT32_MAX>(value));
}

bool IsFactOfRun(std::string_view name, const Value& value) {
  if (name == kIdKey || name == kClockSourceKey) return value.is_text();
  if (name == kStepKey) return kSerial(value);
  if (name == kClockKey) return kAnyTimestamp(value);
  return name != kViewsKey || IsListOf<kAnyText>(value);
}

bool IsTableDefinition(const Value& value) {
  return IsListOf<kAnyText>(FieldOf(value, "key")) && FieldOf(value, "columns").is_object() &&
         IsNullOr<kAnyText>(FieldOf(value, "from"));
}

bool IsStoredPayload(const Value& value) {
  return IsTuple<IsAnything, kAnyBool>(value) && (!value[1].as_bool() || value[0].is_text());
}

}  // namespace

bool IsWellFormed(const Collection& collection, const dbsp::Posting& record) {
  constexpr int kLastAmendment = 5;
  const auto& [key, value] = record;
  if (value.is_null()) return false;  // That would have erased it.
  switch (collection.kind) {
    case Collection::kRows:
    case Collection::kMoved:
      return true;
    case Collection::kCatalogue:
      return IsCatalogueEntry(key, value);
    case Collection::kRun:
      return key.is_text() && IsFactOfRun(key.as_text(), value);
    case Collection::kTables:
      return key.is_text() && IsTableDefinition(value);
    case Collection::kSinks:
      return key.is_text() && IsObjectOf<IsNullOr<kAnyText>>(value);
    case Collection::kNotes:
      return key.is_text();
    case Collection::kBookmarks:
      return IsTuple<kAnyText, kAnyText>(key) && IsTuple<kAnyInt, IsAnything>(value);
    case Collection::kLog:
      return kSerial(key) && IsStoredParcel(value);
    case Collection::kReceipts:
      return kSerial(key) && IsTuple<kAnyText, kAnyText, IsAnything>(value);
    case Collection::kAmendments:
      return IsTuple<kAnyBool, kAnyText>(key) &&
             IsTuple<IsBetween<0, kLastAmendment>, kAnyText, kAnyText>(value);
    case Collection::kCopies:
      return kTableCopies(value) || IsListOf<IsTuple<IsAnything, kTableCopies>>(value);
    case Collection::kShownRows:
      return collection.owner != kErrorsChannel;
    case Collection::kShownCopies:
      return kViewCopies(value) && (collection.owner != kErrorsChannel || IsStoredError(key));
    case Collection::kTurns:
      return kSerial(value);
    case Collection::kDraws:
      return IsTuple<kAnyTimestamp, kAnyInt>(value);
    case Collection::kAnswers:
      return IsTuple<kAnyBool, IsListOf<IsStoredPayload>, IsListOf<IsStoredPayload>, kAnyText>(
          value);
  }
  return true;  // A later version may have more kinds, which nothing here reads.
}

}  // namespace freshet::durable
