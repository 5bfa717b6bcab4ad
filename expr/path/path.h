// JSONPath: parsed once, then used to read or to write.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dbsp/value/value.h"
#include "expr/status.h"

namespace freshet::expr {

struct Filter;

struct Selector {
  enum Kind : uint8_t { kName, kIndex, kWildcard, kSlice, kFilter };

  Kind kind = kName;
  Value name;
  int64_t index = 0;
  std::optional<int64_t> start;
  std::optional<int64_t> end;
  int64_t step = 1;
  std::shared_ptr<const Filter> filter;
};

struct Segment {
  std::vector<Selector> selectors;
  bool descends = false;    // `..`
  bool reads_root = false;  // A filter in it mentions `$`.
  std::string text;

  bool Is(Selector::Kind kind) const {
    return !descends && selectors.size() == 1 && selectors[0].kind == kind;
  }
};

enum class Dialect : uint8_t {
  kClassic,  // What `$...` strings use: freer names, and more operators in filters.
  kRfc9535,
};

// One use of a path, with those in its filters. Out of steps, it ends early, and what it has found
// or written means nothing.
struct Search {
  const Value& root;  // What `$` means in a filter.
  int64_t& steps_left;

  bool TakeStep() { return --steps_left >= 0; }
};

class Path {
 public:
  Path() = default;  // The root.
  explicit Path(std::vector<Segment> segments);
  static absl::StatusOr<Path> Parse(std::string_view text, Dialect dialect = Dialect::kClassic);
  static Path Field(std::string_view name);  // The name may be marked as in any case.

  std::span<const Segment> segments() const { return segments_; }
  bool is_root() const { return segments_.empty(); }
  bool IsPlain() const;     // Names only.
  bool IsSingular() const;  // Names and indexes only.
  bool ReadsRoot() const;
  // Whether it can go over the same values again and again. Any other takes linear time.
  bool Retraces() const { return forks_ > 1; }
  // The names that it starts with.
  std::vector<Value> LeadingNames() const;
  std::string ToString() const;

  Path Without(size_t leading_segments) const;
  Path Then(const Path& rest) const;

  // The first match or nullptr.
  const Value* First(const Value& start) const;
  const Value* First(const Value& start, Search& search) const;
  // Offers each match in turn, until one is accepted. There may be far more than `start` has
  // values.
  bool Any(const Value& start, Search& search,
           const std::function<bool(const Value&)>& accept) const;

  // The first match, to write to; nullptr if there is none.
  Value* Edit(Value& document) const;
  // Writes every match, and creates what is missing on the way to it. Fails where the way leads
  // through a scalar or a null, or to a list item that is not there. Takes steps as a Search does.
  absl::Status Set(Value& document, const Value& value) const;
  absl::Status Set(Value& document, const Value& value, int64_t& steps_left) const;

 private:
  static int ForksIn(const Filter& filter);

  std::vector<Segment> segments_;
  int forks_ = 0;  // Each `..`, and each list that may repeat, multiplies the ways to a value.
};

}  // namespace freshet::expr
