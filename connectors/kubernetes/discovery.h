// Asks the server where it keeps a kind of object.
#pragma once

#include <optional>

#include "connectors/kubernetes/client.h"

namespace freshet::kubernetes {

// As a spec gives it.
struct ResourceName {
  std::string kind;                  // Or its plural, or a short name.
  std::optional<std::string> group;  // Empty for the core group; unset for any.
  std::string version;               // Empty for the server's choice.

  std::string ToString() const { return group && !group->empty() ? Cat(kind, ".", *group) : kind; }
};

struct Resource {
  std::string api_version;
  std::string kind;
  std::string plural;
  bool is_namespaced = false;
  bool has_status = false;  // Which is then written apart from the rest.

  // Of its objects in one namespace, or if that is empty in all.
  std::string PathIn(std::string_view name_space) const;
};

absl::StatusOr<Resource> Discover(Client& client, const ResourceName& name);

}  // namespace freshet::kubernetes
