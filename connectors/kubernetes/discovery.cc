#include "connectors/kubernetes/discovery.h"

#include "connectors/formats/lenient.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "expr/located.h"
#include "pipeline/text_list.h"

namespace freshet::kubernetes {
namespace {

std::string RootOf(const std::string& api_version) {
  return Cat(api_version.find('/') == std::string::npos ? "/api/" : "/apis/", api_version);
}

// `ConfigMap`, `configmaps`, `config_maps` and `cm` are all one.
bool IsCalled(const Value& entry, std::string wanted) {
  std::erase(wanted, '_');
  const auto is_wanted = [&](const Value& name) { return EqualInAnyCase(TextOf(name), wanted); };
  return is_wanted(FieldOf(entry, "kind")) || is_wanted(FieldOf(entry, "name")) ||
         std::ranges::any_of(ItemsOf(FieldOf(entry, "shortNames")), is_wanted);
}

// Those that could have it, the core group and each group's preferred version first.
absl::StatusOr<std::vector<std::string>> ApiVersionsFor(Client& client, const ResourceName& name) {
  std::vector<std::string> found;
  if (name.group.value_or("").empty() && (name.version.empty() || name.version == "v1"))
    found.emplace_back("v1");
  if (name.group == "") return found;
  ASSIGN_OR_RETURN(const Value list, client.Get("/apis"));
  for (const Value& group : ItemsOf(FieldOf(list, "groups"))) {
    if (name.group && TextOf(FieldOf(group, "name")) != *name.group) continue;
    for (const Value& each : ItemsOf(FieldOf(group, "versions"))) {  // In order of preference.
      if (name.version.empty() || TextOf(FieldOf(each, "version")) == name.version)
        found.emplace_back(TextOf(FieldOf(each, "groupVersion")));
    }
  }
  return found;
}

Resource Describe(const std::string& api_version, const Value& entry, std::span<const Value> all) {
  Resource resource{api_version, std::string(TextOf(FieldOf(entry, "kind"))),
                    std::string(TextOf(FieldOf(entry, "name"))),
                    FieldOf(entry, "namespaced").SameBits(Value::Bool(true))};
  resource.has_status = std::ranges::any_of(all, [&](const Value& other) {
    return TextOf(FieldOf(other, "name")) == resource.plural + "/status";
  });
  return resource;
}

// `known` gets the kinds that it has passed.
absl::StatusOr<std::optional<Resource>> Search(Client& client, const ResourceName& name,
                                               std::vector<std::string>& known) {
  ASSIGN_OR_RETURN(const std::vector<std::string> api_versions, ApiVersionsFor(client, name));
  absl::Status unanswered;  // A group that another server holds may be down.
  for (const std::string& api_version : api_versions) {
    const absl::StatusOr<Value> list = client.Get(RootOf(api_version));
    if (!list.ok()) {
      if (api_version == "v1" || absl::IsCancelled(list.status())) return list.status();
      unanswered.Update(list.status());
      continue;
    }
    const std::span<const Value> entries = ItemsOf(FieldOf(*list, "resources"));
    for (const Value& entry : entries) {
      if (TextOf(FieldOf(entry, "name")).find('/') != std::string_view::npos) continue;
      if (IsCalled(entry, name.kind)) return Describe(api_version, entry, entries);
      known.emplace_back(TextOf(FieldOf(entry, "kind")));
    }
  }
  RETURN_IF_ERROR(unanswered);
  return std::nullopt;
}

struct Lack {
  std::string what;
  std::string hint;
};

// Of a name that a search has not found among `kinds`.
absl::StatusOr<Lack> WhatIsLacking(Client& client, const ResourceName& name,
                                   const std::vector<std::string>& kinds) {
  const std::string group = name.group.value_or("");
  if (!group.empty()) {
    ASSIGN_OR_RETURN(const Value list, client.Get("/apis"));
    const std::vector<std::string> groups =
        TextsOf(ItemsOf(FieldOf(list, "groups")),
                [](const Value& each) { return TextOf(FieldOf(each, "name")); });
    if (std::ranges::count(groups, group) == 0)
      return Lack{Cat("the server has no API group ", Quote(group)), HintAmong(group, groups)};
  }
  std::string what = Cat("the server has no resource ", Quote(name.kind));
  if (!name.version.empty()) what += Cat(" of version ", Quote(name.version));
  if (name.group) what += group.empty() ? " in the core group" : " in API group " + Quote(group);
  return Lack{what, HintAmong(name.kind, kinds)};
}

std::string AsInASpec(const Resource& resource) {
  const std::string& both = resource.api_version;
  const size_t slash = both.find('/');
  const bool is_core = slash == both.npos;
  return Cat("`{kind: ", resource.kind, ", apiGroup: ", is_core ? "\"\"" : both.substr(0, slash),
             ", version: ", is_core ? both : both.substr(slash + 1), "}`");
}

}  // namespace

std::string Resource::PathIn(std::string_view name_space) const {
  if (!is_namespaced || name_space.empty()) return Cat(RootOf(api_version), "/", plural);
  return Cat(RootOf(api_version), "/namespaces/", UrlEscaped(name_space), "/", plural);
}

absl::StatusOr<Resource> Discover(Client& client, const ResourceName& name) {
  std::vector<std::string> kinds;
  ASSIGN_OR_RETURN(std::optional<Resource> found, Search(client, name, kinds));
  if (found) return *std::move(found);
  ASSIGN_OR_RETURN(const Lack lack, WhatIsLacking(client, name, kinds));
  if (name.group || !name.version.empty()) {
    std::vector<std::string> ignored;
    if (const auto other = Search(client, {name.kind}, ignored).value_or(std::nullopt))
      return absl::NotFoundError(Cat(lack.what, "; it has ", AsInASpec(*other)));
  }
  return absl::NotFoundError(
      Cat(lack.what, lack.hint.empty() ? "." : lack.hint,
          " `kubectl api-resources` lists what the server has; a custom resource needs its "
          "definition there first"));
}

}  // namespace freshet::kubernetes
