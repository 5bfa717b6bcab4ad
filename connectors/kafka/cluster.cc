#include "connectors/kafka/cluster.h"

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "expr/json/writer.h"
#include "pipeline/plugins/plugin.h"

namespace freshet::kafka {

std::string Cluster::Redacted(const std::string& text) const {
  static const RE2 kSecret(R"(password|secret|passphrase|key\.pem|jaas|oauthbearer\.config)");
  std::vector<std::pair<std::string, std::string>> secrets;
  for (const auto& [name, value] : properties) {
    if (RE2::PartialMatch(name, kSecret)) secrets.emplace_back(value, kRedacted);
  }
  return absl::StrReplaceAll(text, secrets);
}

void Cluster::Say(const std::string& notice) const {
  notify(MessageOf(Signed(absl::UnknownError(notice))));
}

absl::Status Cluster::Signed(const absl::Status& failure) const {
  return {failure.code(), Cat("stage ", Quote(stage), ": ", Redacted(MessageOf(failure)))};
}

void Outage::Begin(const absl::Status& cause) {
  if (std::exchange(is_on_, true)) return;
  cluster_.Say(Cat("waiting for Kafka at ", cluster_.brokers, ": ", MessageOf(cause)));
}

void Outage::End() {
  if (std::exchange(is_on_, false)) cluster_.Say("Kafka answers again");
}

}  // namespace freshet::kafka
