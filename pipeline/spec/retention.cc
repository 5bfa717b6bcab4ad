#include "pipeline/spec/retention.h"

#include "dbsp/clock.h"
#include "expr/functions/coerce.h"
#include "expr/syntax.h"

namespace freshet {

absl::StatusOr<expr::Path> TimeField::ParsePath(const Located& written) {
  ASSIGN_OR_RETURN(expr::Path path, expr::ParseFieldOrPath(written, "a row's time"));
  if (!path.IsPlain() || path.is_root())
    return written.Refuse("the path of a row's time holds field names only");
  return path;
}

absl::StatusOr<Timestamp> TimeField::Read(const Value& doc) const {
  const Value* field = reader_.Find(doc);
  if (field != nullptr && field->type() == Type::kTimestamp) return field->as_timestamp();
  ASSIGN_OR_RETURN(const Value time,
                   expr::ToTime(Type::kTimestamp, field == nullptr ? kNull : *field));
  return time.as_timestamp();
}

absl::StatusOr<Retention> Retention::Parse(const Located& written) {
  const Located* by = written.Find("by");
  const Located* length = written.Find("for");
  if (written.kind == Located::kMap)
    RETURN_IF_ERROR(written.ExpectSettings("retain", {"by", "for"}));
  if (by == nullptr || length == nullptr)
    return written.Refuse("retain needs a field and a length, as in {by: at, for: 1 hour}");
  ASSIGN_OR_RETURN(expr::Path path, TimeField::ParsePath(*by));
  const std::optional<Interval> interval =
      length->scalar.is_text() ? Interval::Parse(length->text) : std::nullopt;
  if (!interval) return length->Refuse("give a length and its unit, such as 1 hour or 30 days");
  if (interval->Length() <= 0 || interval->Length() > dbsp::kLastClock.micros)
    return length->Refuse("rows are retained for a positive interval, of about 1000 years at most");
  if (interval->months != 0)
    return length->Refuse("months and years vary in length; say in days how long rows stay");
  return Retention{TimeField(std::move(path)), static_cast<int64_t>(interval->Length())};
}

std::string Retention::ToString() const {
  const Interval length{0, static_cast<int32_t>(micros / kMicrosPerDay), micros % kMicrosPerDay};
  return Cat("for ", length.ToString(), " by ", by.path().ToString());
}

}  // namespace freshet
