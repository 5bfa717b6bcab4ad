// The credentials to send now. Any thread may ask.
#pragma once

#include <absl/time/time.h>

#include <functional>
#include <mutex>

#include "connectors/kubernetes/kubeconfig.h"

namespace freshet::kubernetes {

using StopTest = std::function<bool()>;

class Login {
 public:
  explicit Login(Access access) : access_(std::move(access)) {}

  const Access& access() const { return access_; }
  // Runs the login command if what it last gave has expired.
  absl::StatusOr<Credentials> Current(const StopTest& is_stopping);
  void Forget();  // The server has refused them.

 private:
  absl::Status Renew(const StopTest& is_stopping);

  const Access access_;
  std::mutex mutex_;
  Credentials issued_;
  absl::Time expiry_ = absl::InfinitePast();
};

}  // namespace freshet::kubernetes
