#include "pipeline/spec/secrets.h"

#include <re2/re2.h>

namespace freshet {
namespace {

bool IsEnvironmentReference(const std::string& text) {
  static const RE2 kReference(R"(\$\{\w+\})");
  return RE2::FullMatch(text, kReference);
}

// The pattern's groups are what comes before a secret, and the secret.
std::string MaskedWhere(const RE2& pattern, const std::string& text) {
  std::string masked;
  re2::StringPiece rest = text;
  for (std::string before, secret; RE2::Consume(&rest, pattern, &before, &secret);)
    masked += Cat(before, IsEnvironmentReference(secret) ? secret : kRedacted);
  return masked + std::string(rest);
}

}  // namespace

std::string WithoutPassword(const std::string& written) {
  static const RE2 kInUrl(R"((?s)([\w+]+://[^:/]*:)(.*))");
  static const RE2 kInQuery(R"((?s)(.*?[?&]\w*password=)([^&]*))");
  static const RE2 kInSettings(
      R"((?s)((?:|.*?\s)\w*password\s*=\s*)('(?:\\.|[^'])*'|(?:\\.|\S)+))");
  std::string text = MaskedWhere(kInSettings, MaskedWhere(kInQuery, written));
  if (const size_t at = text.rfind('@'); at != text.npos)
    text = MaskedWhere(kInUrl, text.substr(0, at)) + text.substr(at);
  return text;
}

Located WithoutSecrets(Located config) {
  static const RE2 kSecretName(
      R"((?i)password|passphrase|secret|token$|jaas|key\.pem|oauthbearer\.config)");
  for (size_t i = 0; i < config.items.size(); ++i) {
    Located& item = config.items[i];
    const bool is_secret = config.kind == Located::kMap &&
                           RE2::PartialMatch(config.keys[i].text, kSecretName) &&
                           !IsEnvironmentReference(item.text);
    item = is_secret ? Located::From(Value::Text(kRedacted), item.place) : WithoutSecrets(item);
  }
  if (!config.scalar.is_text()) return config;
  return Located::From(Value::Text(WithoutPassword(config.text)), config.place);
}

}  // namespace freshet
