#include "expr/json/tape.h"

namespace freshet {

Value Tape::BuildOther(size_t at, const Projection& projection) {
  constexpr size_t kMostScannedNames = 200;
  switch (TypeAt(at)) {
    case '{':
      if (projection.all()) return WithOwnNames(at, projection);
      // PartOfObject() compares each field with each name.
      if (projection.shape().size() > kMostScannedNames)
        return projection.Apply(WithOwnNames(at, projection));
      return PartOfObject(at, projection);
    case '[':
      return List(at, projection);
    case 'd':
      return Value::Double(std::bit_cast<double>(words_[at + 1]));
    case 'u':
      return Value::Of(Decimal{words_[at + 1], 0});
    case 'n':
      return {};
    default:
      return Value::Bool(TypeAt(at) == 't');
  }
}

Value Tape::List(size_t at, const Projection& projection) {
  constexpr size_t kMostCounted = 0xFFFFFF;  // The tape counts no higher.
  size_t size = words_[at] >> 32 & kMostCounted;
  if (size == kMostCounted) {
    size = 0;
    for (size_t item = at + 1; item < After(at) - 1; item = After(item)) ++size;
  }
  Value list = Value::BlankList(size);
  size_t next = at + 1;
  for (Value& item : list.Edit()) item = Build(std::exchange(next, After(next)), projection);
  return list;
}

Value Tape::PartOfObject(size_t at, const Projection& projection) {
  Value kept = Value::BlankObject(projection.shape());
  const std::span<Value> slots = kept.Edit();
  ForEachNamed(at, projection.shape().names(), [&](size_t slot, size_t value) {
    slots[slot] = Build(value, projection.child(slot));
  });
  if (projection.MayLackASpelling(slots) && HasOtherSpelling(at, projection))
    return WithOwnNames(at, projection);
  return kept;
}

bool Tape::HasOtherSpelling(size_t at, const Projection& projection) const {
  for (size_t key = at + 1; key < After(at) - 1; key = After(key + 1)) {
    if (projection.IsOtherSpelling(StringAt(key))) return true;
  }
  return false;
}

Value Tape::WithOwnNames(size_t at, const Projection& projection) {
  const size_t start = names_.size();
  const size_t end = After(at) - 1;
  for (size_t key = at + 1; key < end; key = After(key + 1)) {
    Value name = Value::PaddedText(StringAt(key));
    const Projection* kept = projection.all() ? &projection : projection.ForField(name);
    if (kept == nullptr) continue;
    Value value = Build(key + 1, *kept);
    names_.push_back(std::move(name));
    values_.push_back(std::move(value));
  }
  Value built = MakeObject(std::span(names_).subspan(start), std::span(values_).subspan(start));
  names_.resize(start);
  values_.resize(start);
  return built;
}

}  // namespace freshet
