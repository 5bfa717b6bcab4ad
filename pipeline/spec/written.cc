#include "pipeline/spec/written.h"

namespace freshet {

absl::StatusOr<bool> FlagIn(const Located& owner, std::string_view key) {
  const Located* flag = owner.Find(key);
  if (flag == nullptr) return false;
  if (!flag->scalar.is_bool()) return flag->Refuse(key, " is true or false");
  return flag->scalar.as_bool();
}

std::span<const Located> ListIn(const Located& owner, std::string_view key) {
  const Located* list = owner.Find(key);
  return list == nullptr ? std::span<const Located>() : list->AsItems();
}

absl::StatusOr<Located> MapIn(const Located& owner, std::string_view key, std::string_view holds) {
  const Located* map = owner.Find(key);
  if (map == nullptr || map->is_null()) return Located{.kind = Located::kMap, .place = owner.place};
  if (map->kind != Located::kMap) return map->Refuse(key, " must be a map ", holds);
  return *map;
}

std::vector<Input> InputsIn(const Located* written) {
  std::vector<Input> inputs;
  if (written == nullptr || written->is_null()) return inputs;
  for (const Located& item : written->AsItems()) {
    if (item.kind != Located::kMap) inputs.push_back({item, item});
    for (size_t i = 0; i < item.keys.size(); ++i) inputs.push_back({item.keys[i], item.items[i]});
  }
  return inputs;
}

}  // namespace freshet
