#include "connectors/postgres/session.h"

#include "dbsp/value/shape.h"

namespace freshet::postgres {

Progress Progress::At(const Bookmark& bookmark) {
  const Value& shift = FieldOf(bookmark.note, "shift");
  const Value& signature = FieldOf(bookmark.note, "catalog");
  if (bookmark.offset == 0 || !shift.is_int() || !signature.is_text()) return {};
  const auto by = static_cast<uint64_t>(shift.as_int());
  return {bookmark.offset - by, by, std::string(signature.as_text())};
}

Value Progress::Note() const {
  return MakeObject(
      {{"shift", Value::Int(static_cast<int64_t>(shift))}, {"catalog", Value::Text(signature)}});
}

}  // namespace freshet::postgres
