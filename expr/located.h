// A piece of a spec, with the place where it was written, for messages.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dbsp/value/value.h"
#include "expr/status.h"

namespace freshet {

struct Place {
  std::string file;
  int64_t line = 0;

  std::string ToString() const { return line == 0 ? file : Cat(file, ":", line); }
};

struct Located {
  enum Kind : uint8_t { kScalar, kList, kMap };

  Kind kind = kScalar;
  Value scalar;
  std::string text;            // A scalar as it was written: `no` is false, but also a name.
  std::vector<Located> keys;   // Of a map.
  std::vector<Located> items;  // Of a list, or a map's values.
  Place place;

  static Located From(const Value& value, const Place& place);
  Value ToValue() const;

  bool is_null() const { return kind == kScalar && scalar.is_null(); }
  const Located* Find(std::string_view key) const;
  Located& At(const Located& key);  // Of a map. A missing value is added, as null.
  // A list's items; anything else counts as one.
  std::span<const Located> AsItems() const { return kind == kList ? items : std::span(this, 1); }

  template <class... Parts>
  absl::Status Refuse(const Parts&... parts) const {
    return Invalid(place.ToString(), ": ", parts...);
  }
  // Passes on a result, with this place before the message if it failed.
  template <class T>
  absl::StatusOr<T> Blame(absl::StatusOr<T> result) const {
    if (result.ok()) return result;
    return Refuse(MessageOf(result.status()));
  }
  // Refuses anything but a map that has only these keys. `what` names the map in the message.
  absl::Status ExpectSettings(std::string_view what, const std::vector<std::string>& known) const;
};

// Whether one slip of the hand turns one into the other.
bool LooksLikeTypo(std::string_view name, std::string_view other);
// Ends a sentence about a name that is not among `known`: `; did you mean "NEAR"?` if one is near,
// and else a list of them, the nearest first. Empty if none is known.
std::string HintAmong(std::string_view name, const std::vector<std::string>& known);
// `unknown KIND "NAME"` and ` has no KIND "NAME"`, each with that hint.
std::string UnknownName(std::string_view kind, std::string_view name,
                        const std::vector<std::string>& known);
std::string HasNo(std::string_view kind, std::string_view name,
                  const std::vector<std::string>& known);

}  // namespace freshet
