// What Operator files and the `kubernetes` module both know of Kubernetes objects.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "expr/located.h"
#include "expr/path/path.h"

namespace freshet::kubernetes {

std::vector<expr::Path> ObjectKey();  // The namespace and the name.
inline const Value& MetadataOf(const Value& object, std::string_view field) {
  return FieldOf(FieldOf(object, "metadata"), field);
}
// The same two, each empty unless it is text.
std::pair<std::string, std::string> NameOf(const Value& object);
// An empty object if it is none.
Value Without(const Value& object, std::initializer_list<std::string_view> fields);

// Objects merge field by field, and a null field is removed. Lists merge by position and keep their
// tail. A null item, or a null patch, changes nothing.
Value Patch(const Value& target, const Value& patch);
// Removes what the `earlier` patch has set and the `later` one does not name, unless it has been
// changed since. An object or a list that this empties goes too.
Value Unpatch(const Value& target, const Value& earlier, const Value& later);

// Checks a map with `matchLabels` and `matchExpressions`, and gives it with both. With
// `takes_text`, text is given as it is.
absl::StatusOr<Value> ParseLabelSelector(const Located& written, bool takes_text = false);
// A duration as Go writes it, such as `1m30s`.
absl::StatusOr<std::chrono::nanoseconds> ParsePeriod(const Located& written);

}  // namespace freshet::kubernetes
