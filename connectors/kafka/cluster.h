// How a stage reaches its brokers, and how it speaks of them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "expr/status.h"

namespace freshet::kafka {

using Properties = std::map<std::string, std::string>;  // Of librdkafka.

struct Cluster {
  std::string stage;
  std::string brokers;
  Properties properties;             // The user's.
  std::vector<std::string> secrets;  // Among their values.
  std::function<void(const std::string& notice)> notify;
  std::function<bool()> is_stopping;

  std::string Redacted(const std::string& text) const;
  // Whatever the user sees goes through one of these, which name the stage and hide its secrets.
  void Say(const std::string& notice) const;
  absl::Status Signed(const absl::Status& failure) const;
};

// Speaks once when the brokers stop answering, and once when they answer again.
class Outage {
 public:
  explicit Outage(const Cluster& cluster) : cluster_(cluster) {}

  void Begin(const absl::Status& cause);
  void End();

 private:
  const Cluster& cluster_;
  bool is_on_ = false;
};

}  // namespace freshet::kafka
