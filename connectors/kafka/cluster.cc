#include "connectors/kafka/cluster.h"

#include <absl/strings/str_replace.h>

#include "expr/json/writer.h"
#include "pipeline/plugins/plugin.h"

namespace freshet::kafka {

std::string Cluster::Redacted(const std::string& text) const {
  std::vector<std::pair<std::string, std::string>> replacements;
  replacements.reserve(secrets.size());
  for (const std::string& secret : secrets) replacements.emplace_back(secret, kRedacted);
  return absl::StrReplaceAll(text, replacements);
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
