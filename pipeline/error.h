// What went wrong with a spec, a line of input or a document: one record of `_errors`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dbsp/value/value.h"
#include "expr/status.h"
#include "pipeline/names.h"

namespace freshet {

// The numbers are stored, and durable/forms.cc names the last.
enum class ErrorKind : uint8_t {
  kSpec,
  kInvalidDocument,
  kJoin,
  kAggregation,
  kOperator,
  kPlugin,
  kLate
};

std::string_view KindName(ErrorKind kind);

// A field that does not apply is empty, null or zero.
struct Error {
  ErrorKind kind = ErrorKind::kOperator;
  std::string stage;  // Or the view or table.
  bool is_of_stage = false;
  std::string op;
  Value key;  // The list of its parts.
  std::string message;
  std::string file;  // The input, or for an operator's failure the spec.
  int64_t line = 0;
  Value record;  // A rejected line's bytes as text, or the fields read of a document.
  int64_t copies = 1;

  // An operator's fault is the circuit's form of an error. Its label carries all that is known
  // when the plan is built.
  Value AsLabel() const;
  static Error FromFault(const Value& fault, int64_t copies);

  Value ToValue() const;
  static std::vector<std::string> FieldNames();  // All that this may have.
  std::string ToString() const;  // One line, without the record unless there is no key.
};

std::string SharedKeyWarning(std::string_view view, const Value& key);

// Marks a failure as one of kind kSpec. Its message starts with the file and line. OK stays OK.
absl::Status SpecError(const absl::Status& cause);
bool IsSpecError(const absl::Status& status);

}  // namespace freshet
