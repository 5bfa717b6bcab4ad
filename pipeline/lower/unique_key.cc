#include "pipeline/lower/unique_key.h"

#include <algorithm>

namespace freshet::lower {
namespace {

using expr::Path;

// Where a projection puts a copy of the value at `part`, if it is sure to.
std::optional<Path> PlaceOfCopy(const Path& part, const expr::Expr& projection) {
  if (projection.IsPlainPath()) return plan::After(projection.path, part);
  if (!projection.IsRecord()) return std::nullopt;
  for (size_t i = 0; i < projection.keys.size(); ++i) {
    if (const std::optional<Path> inside = PlaceOfCopy(part, *projection.operands[i]))
      return Path::Field(projection.keys[i].name.as_text()).Then(*inside);
  }
  return std::nullopt;
}

}  // namespace

UniqueKey UniqueKey::Of(const std::vector<Path>& table_key) {
  UniqueKey key;
  if (std::ranges::all_of(table_key, &Path::IsPlain)) key.parts_ = table_key;
  return key;
}

bool UniqueKey::IsAmong(const std::vector<expr::ExprPtr>& values) const {
  return !parts_.empty() && std::ranges::all_of(parts_, [&](const Path& part) {
    return std::ranges::any_of(values, [&](const expr::ExprPtr& value) {
      return value->IsPlainPath() && plan::After(value->path, part);
    });
  });
}

UniqueKey UniqueKey::After(const expr::Expr& projection) const {
  UniqueKey key;
  for (const Path& part : parts_) {
    std::optional<Path> place = PlaceOfCopy(part, projection);
    if (!place || place->is_root()) return {};  // A list there would be merged into one object.
    key.parts_.push_back(*std::move(place));
  }
  return key;
}

UniqueKey UniqueKey::Under(std::string_view field) const {
  UniqueKey key = *this;
  for (Path& part : key.parts_) part = Path::Field(field).Then(part);
  return key;
}

UniqueKey UniqueKey::Joined(const UniqueKey& right, const plan::JoinStep& step,
                            bool keeps_all_left) const {
  if (parts_.empty() || right.parts_.empty()) return {};
  std::vector<expr::ExprPtr> of_left;
  std::vector<expr::ExprPtr> of_right;
  for (const plan::JoinStep::Link& equality : step.equalities) {
    of_left.push_back(equality.left);
    of_right.push_back(equality.right);
  }
  if (right.IsAmong(of_right)) return *this;
  if (IsAmong(of_left) && !keeps_all_left) return right;
  UniqueKey both = *this;
  both.parts_.insert(both.parts_.end(), right.parts_.begin(), right.parts_.end());
  return both;
}

}  // namespace freshet::lower
