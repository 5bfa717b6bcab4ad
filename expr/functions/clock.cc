#include "expr/functions/clock.h"

#include <algorithm>

#include "dbsp/value/shape.h"
#include "expr/functions/sql/calendar.h"
#include "expr/functions/sql/checks.h"

namespace freshet::expr {
namespace {

// Windows lie on a line of microseconds, or on that of the integers if their size is one.
struct WindowLine {
  bool of_integers;

  absl::StatusOr<int64_t> Point(const Value& value) const {
    if (!of_integers) return SqlInstant(value);
    if (!value.is_int()) return Wanted("an integer, as the size is one", value);
    return value.as_int();
  }

  absl::StatusOr<Int128> Length(const Value& value) const {
    if (of_integers && value.is_int() && value.as_int() > 0) return value.as_int();
    if (of_integers) return Wanted("a positive integer", value);
    ASSIGN_OR_RETURN(const Interval interval, SqlInterval(value));
    if (interval.months != 0 || interval.Length() <= 0)
      return Wanted("a positive interval with no months or years", value);
    return interval.Length();
  }

  Result ValueAt(Int128 point) const {
    return of_integers ? IntResult(point) : TimestampResult(point);
  }
};

// [time, slide, size, origin], where a tumbling window has one operand for the two lengths.
Result WindowsAround(const Arguments& args, size_t size_at) {
  static const Shape::Ref kShape =
      Shape::Fixed(std::vector{Value::Text("window_start"), Value::Text("window_end")});
  const WindowLine line{args[size_at].is_number()};
  ASSIGN_OR_RETURN(const Int128 slide, line.Length(args[1]));
  ASSIGN_OR_RETURN(const Int128 size, line.Length(args[size_at]));
  if (slide > size) return Invalid("the slide, which comes first, is longer than the size");
  ASSIGN_OR_RETURN(const Int128 time, line.Point(args[0]));
  ASSIGN_OR_RETURN(const Int128 origin, args.size() > size_at + 1 ? line.Point(args.back()) : 0);

  const Int128 since_last_start = ((time - origin) % slide + slide) % slide;
  const Int128 count = (size - since_last_start + slide - 1) / slide;
  RETURN_IF_ERROR(args.evaluation.Expand(count));
  Value windows = Value::BlankList(static_cast<size_t>(count));
  Int128 start = time - since_last_start - (count - 1) * slide;
  for (Value& window : windows.Edit()) {
    window = Value::BlankObject(*kShape);
    ASSIGN_OR_RETURN(window.Edit()[0], line.ValueAt(start));
    ASSIGN_OR_RETURN(window.Edit()[1], line.ValueAt(start + size));
    start += slide;
  }
  return windows;
}

Result StepClock(Operands& operands) { return Value::Of(operands.evaluation().context.clock); }

// Text, to the second, as in Δ-controller.
Result Now(Operands& operands) {
  const int64_t micros = operands.evaluation().context.clock.micros;
  return Value::Text(Timestamp{micros - micros % kMicrosPerSecond}.ToString());
}

}  // namespace

std::vector<Function> ClockFunctions() {
  using enum SqlType;
  return {
      Function::Lazy("@clock", 0, 0, StepClock, Function::kSafe),
      Function::Lazy("@now", 0, 0, Now, Function::kVolatile | Function::kSafe),
      StrictFunction(
          "tumble", {kTimestamp, kInterval, kTimestamp}, kArray,
          [](const Arguments& args) { return WindowsAround(args, 1); }, 1),
      StrictFunction(
          "hop", {kTimestamp, kInterval, kInterval, kTimestamp}, kArray,
          [](const Arguments& args) { return WindowsAround(args, 2); }, 1),
  };
}

bool ReadsClock(const Expr& expr) {
  return expr.Calls("@clock") ||
         std::ranges::any_of(expr.operands, [](const ExprPtr& each) { return ReadsClock(*each); });
}

}  // namespace freshet::expr
