// One entry of a stage's `resources`: which objects it wants, and which of their changes.
#pragma once

#include "connectors/kubernetes/discovery.h"
#include "pipeline/spec/settings.h"

namespace freshet::kubernetes {

// What a predicate compares of an object.
struct Traits {
  Value generation;
  Value version;
  Value labels;  // These two are fingerprints.
  Value annotations;

  static Traits Of(const Value& object);
};

// Δ-controller's test of an event.
class Predicate {
 public:
  Predicate() = default;  // All pass.
  static absl::StatusOr<Predicate> Parse(const Located& written);

  // A creation has no `before`, and a deletion no `after`.
  bool Passes(const Traits* before, const Traits* after) const;

 private:
  enum Kind : uint8_t { kAnd, kOr, kNot, kChanged };

  Kind kind_ = kAnd;
  std::vector<Predicate> operands_;
  Value Traits::*trait_ = nullptr;
};

struct Selection {
  ResourceName resource;
  std::string name;  // Of its changes.
  std::string name_space;
  Value labels;  // A selector: null, text or a map.
  std::string fields;
  Predicate predicate;
  bool decodes = false;  // The base64 in a Secret's data.

  // `known` are the settings that a map may have.
  static absl::StatusOr<Selection> Parse(const Located& written,
                                         const std::vector<std::string>& known);
  static Selection Named(const std::string& name);

  // For the server to select by: `&labelSelector=...` and the like.
  std::string Query() const;
  // The same where there is no server, by the namespace and a selector that is a map.
  bool Selects(const Value& object) const;
};

}  // namespace freshet::kubernetes
