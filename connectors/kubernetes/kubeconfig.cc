#include "connectors/kubernetes/kubeconfig.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <cstdlib>
#include <filesystem>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/runtime/descriptor.h"
#include "pipeline/spec/spec.h"
#include "pipeline/spec/yaml.h"

namespace freshet::kubernetes {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string TextIn(const Located& map, std::string_view key) {
  const Located* found = map.Find(key);
  return found == nullptr ? "" : found->text;
}

std::span<const Located> ListIn(const Located& map, std::string_view key) {
  const Located* found = map.Find(key);
  return found == nullptr ? std::span<const Located>() : found->items;
}

// A path in a kubeconfig is relative to that file.
std::string PathIn(const Located& map, std::string_view key) {
  const std::string path = TextIn(map, key);
  if (path.empty()) return "";
  return std::filesystem::absolute(map.place.file).parent_path() / path;
}

// From KEY-data, or else from the file that KEY names.
absl::StatusOr<std::string> PemIn(const Located& map, std::string_view key) {
  if (const std::string data = TextIn(map, Cat(key, "-data")); !data.empty()) {
    if (std::string pem; absl::Base64Unescape(data, &pem)) return pem;
    return map.Refuse(key, "-data is not base64");
  }
  const std::string path = PathIn(map, key);
  return path.empty() ? "" : map.Blame(ReadWholeFile(path));
}

// Of the files that define a name, the first counts.
class Kubeconfig {
 public:
  absl::Status Add(const std::string& path) {
    ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(path));
    if (absl::StripAsciiWhitespace(text).empty()) return absl::OkStatus();
    absl::StatusOr<Located> file = ParseYaml(text, path);
    if (!file.ok()) {  // The rest of the message may quote the file.
      const std::string message = MessageOf(file.status());
      return Invalid(message.substr(0, message.find(": ", path.size())),
                     ": the kubeconfig is not valid YAML");
    }
    files_.push_back(*std::move(file));
    return absl::OkStatus();
  }

  absl::StatusOr<Access> AccessOf(std::string context_name) const {
    for (const Located& file : files_) {
      if (context_name.empty()) context_name = TextIn(file, "current-context");
    }
    if (context_name.empty())
      return Invalid("the kubeconfig has no current-context; run `kubectl config use-context`");
    Access access;
    ASSIGN_OR_RETURN(const Located context, Entry("context", context_name));
    ASSIGN_OR_RETURN(const Located cluster, Entry("cluster", TextIn(context, "cluster")));
    RETURN_IF_ERROR(ReadCluster(cluster, access));
    if (TextIn(context, "user").empty()) return access;
    ASSIGN_OR_RETURN(const Located user, Entry("user", TextIn(context, "user")));
    RETURN_IF_ERROR(ReadUser(user, access));
    if (const Located* exec = user.Find("exec"); exec != nullptr && !exec->is_null()) {
      ASSIGN_OR_RETURN(access.login, ReadLogin(*exec, cluster, access));
    }
    return access;
  }

 private:
  absl::StatusOr<Located> Entry(std::string_view kind, const std::string& name) const {
    std::vector<std::string> known;
    for (const Located& file : files_) {
      for (const Located& entry : ListIn(file, Cat(kind, "s"))) {
        if (known.emplace_back(TextIn(entry, "name")) != name) continue;
        return entry.Find(kind) == nullptr ? Located{.place = entry.place} : *entry.Find(kind);
      }
    }
    return Invalid("the kubeconfig", HasNo(kind, name, known));
  }

  static absl::Status ReadCluster(const Located& cluster, Access& access) {
    access.server = TextIn(cluster, "server");
    while (access.server.ends_with('/')) access.server.pop_back();
    if (access.server.empty()) return cluster.Refuse("the cluster has no server");
    if (access.server.find("://") == std::string::npos) access.server.insert(0, "https://");
    access.tls_server_name = TextIn(cluster, "tls-server-name");
    access.proxy = TextIn(cluster, "proxy-url");
    access.verifies = TextIn(cluster, "insecure-skip-tls-verify") != "true";
    ASSIGN_OR_RETURN(access.authorities, PemIn(cluster, "certificate-authority"));
    return absl::OkStatus();
  }

  static absl::Status ReadUser(const Located& user, Access& access) {
    for (const char* way : {"auth-provider", "username"}) {
      if (const Located* found = user.Find(way); found != nullptr && !found->is_null())
        return found->Refuse(way, " is not supported; use a token, a client certificate or exec");
    }
    access.credentials.token = TextIn(user, "token");
    access.token_file = PathIn(user, "tokenFile");
    ASSIGN_OR_RETURN(access.credentials.certificate, PemIn(user, "client-certificate"));
    ASSIGN_OR_RETURN(access.credentials.key, PemIn(user, "client-key"));
    if (const std::string other = TextIn(user, "as"); !other.empty())
      access.headers.push_back("Impersonate-User: " + other);
    for (const Located& group : ListIn(user, "as-groups"))
      access.headers.push_back("Impersonate-Group: " + group.text);
    return absl::OkStatus();
  }

  static Value ClusterInfo(const Located& cluster, const Access& access) {
    Value info = MakeObject(
        {{"server", Value::Text(access.server)},
         {"tls-server-name", Value::Text(access.tls_server_name)},
         {"insecure-skip-tls-verify", Value::Bool(!access.verifies)},
         {"certificate-authority-data", Value::Text(absl::Base64Escape(access.authorities))},
         {"proxy-url", Value::Text(access.proxy)}});
    for (const Located& each : ListIn(cluster, "extensions")) {
      if (TextIn(each, "name") == "client.authentication.k8s.io/exec")
        info.Set(Value::Text("config"), FieldOf(each.ToValue(), "extension"));
    }
    return info;
  }

  static absl::StatusOr<LoginCommand> ReadLogin(const Located& exec, const Located& cluster,
                                                const Access& access) {
    const std::string program = TextIn(exec, "command");
    if (program.empty()) return exec.Refuse("exec needs a command");
    LoginCommand login{.install_hint = TextIn(exec, "installHint")};
    login.arguments.push_back(program.find('/') == program.npos ? program
                                                                : PathIn(exec, "command"));
    for (const Located& argument : ListIn(exec, "args")) login.arguments.push_back(argument.text);
    for (const Located& each : ListIn(exec, "env"))
      login.environment.push_back(Cat(TextIn(each, "name"), "=", TextIn(each, "value")));

    Value request = MakeObject({{"interactive", Value::Bool(false)}});
    if (TextIn(exec, "provideClusterInfo") == "true")
      request.Set(Value::Text("cluster"), ClusterInfo(cluster, access));
    login.environment.push_back(
        "KUBERNETES_EXEC_INFO=" +
        ToJson(MakeObject({{"apiVersion", Value::Text(TextIn(exec, "apiVersion"))},
                           {"kind", Value::Text("ExecCredential")},
                           {"spec", request}})));
    return login;
  }

  std::vector<Located> files_;
};

absl::StatusOr<Access> FromFiles(const std::vector<std::string>& paths,
                                 const std::string& context) {
  Kubeconfig config;
  for (const std::string& path : paths) RETURN_IF_ERROR(config.Add(path));
  return config.AccessOf(context);
}

absl::StatusOr<Access> FromWithinCluster(const std::string& folder) {
  std::string host = Variable("KUBERNETES_SERVICE_HOST");
  const std::string port = Variable("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty())
    return Invalid("a service account needs KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT");
  if (host.find(':') != host.npos) host = Cat("[", host, "]");
  Access access{.server = Cat("https://", host, ":", port), .token_file = folder + "/token"};
  ASSIGN_OR_RETURN(access.authorities, ReadWholeFile(folder + "/ca.crt"));
  return access;
}

}  // namespace

absl::StatusOr<Access> FindAccess(const AccessSettings& settings) {
  if (!settings.kubeconfig.empty()) return FromFiles({settings.kubeconfig}, settings.context);
  if (!settings.service_account.empty()) return FromWithinCluster(settings.service_account);
  std::string listed = Variable("KUBECONFIG");
  if (listed.empty() && settings.context.empty() && !Variable("KUBERNETES_SERVICE_HOST").empty())
    return FromWithinCluster("/var/run/secrets/kubernetes.io/serviceaccount");
  if (listed.empty()) listed = Variable("HOME") + "/.kube/config";

  std::vector<std::string> paths = absl::StrSplit(listed, ':', absl::SkipEmpty());
  std::erase_if(paths, [](const std::string& path) {
    std::error_code unused;
    return !std::filesystem::exists(path, unused);
  });
  if (paths.empty())
    return Invalid("there is no kubeconfig at ", listed, "; name one in KUBECONFIG");
  return FromFiles(paths, settings.context);
}

}  // namespace freshet::kubernetes
