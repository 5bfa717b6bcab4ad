// Finds out where a cluster is and how to log in to it.
#pragma once

#include <string>
#include <vector>

#include "expr/status.h"

namespace freshet::kubernetes {

// What a stage says of that. Each may be empty.
struct AccessSettings {
  std::string kubeconfig;
  std::string context;
  std::string service_account;  // A folder.
};

// Secret. The certificate and its key are PEM.
struct Credentials {
  std::string token;
  std::string certificate;
  std::string key;
};

// A program that prints an ExecCredential.
struct LoginCommand {
  std::vector<std::string> arguments;    // The program first. Empty if there is none.
  std::vector<std::string> environment;  // As NAME=VALUE.
  std::string install_hint;
};

struct Access {
  std::string server;       // Scheme, host and port, and perhaps a path.
  std::string authorities;  // PEM. Empty for the system's.
  std::string tls_server_name;
  std::string proxy;
  bool verifies = true;

  Credentials credentials;
  std::string token_file;  // Its content changes over time.
  LoginCommand login;
  std::vector<std::string> headers;  // For acting as another user.
};

// From the first there is of: the stage's settings, $KUBECONFIG, the pod's service account, and
// ~/.kube/config. No failure quotes a secret.
absl::StatusOr<Access> FindAccess(const AccessSettings& settings);

}  // namespace freshet::kubernetes
