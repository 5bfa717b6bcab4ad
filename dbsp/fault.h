// A row on which a function failed. Faults are documents with weights like any other, so a fault
// is retracted when its row is.
#pragma once

#include "dbsp/function.h"
#include "dbsp/zset.h"

namespace freshet::dbsp {

// Where a function is called, for its faults.
struct Site {
  Value label;           // Means nothing to the circuit.
  FunctionPtr identify;  // Gives the key of an operator's input row; may be null.
};

// The fields of a fault, which is a list.
enum FaultField : uint8_t { kFaultLabel, kFaultKey, kFaultMessage, kFaultRow };

// For the failure in `context`. `row` is what the function was called on, and `origin` the input
// row that it came from.
inline Value MakeFault(const Site& site, const Value& origin, const Value& row, Context& context) {
  const Value message = Value::Text(context.failure);
  Value scratch;
  const Value* key =
      site.identify == nullptr ? nullptr : site.identify->Call(origin, scratch, context);
  return Value::List({site.label, key == nullptr ? kNull : *key, message, row});
}

}  // namespace freshet::dbsp
