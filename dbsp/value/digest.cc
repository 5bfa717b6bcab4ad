#include "dbsp/value/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace freshet {
namespace {

std::string BytesOf(XXH128_hash_t hash) {
  XXH128_canonical_t bytes;
  XXH128_canonicalFromHash(&bytes, hash);
  return {std::begin(bytes.digest), std::end(bytes.digest)};
}

}  // namespace

std::string DigestOf(std::string_view bytes) {
  return BytesOf(XXH3_128bits(bytes.data(), bytes.size()));
}

struct RunningDigest::State {
  XXH3_state_t hash;
};

RunningDigest::RunningDigest() : state_(std::make_unique<State>()) {
  XXH3_128bits_reset(&state_->hash);
}

RunningDigest::~RunningDigest() = default;

void RunningDigest::Add(std::string_view bytes) {
  XXH3_128bits_update(&state_->hash, bytes.data(), bytes.size());
}

std::string RunningDigest::SoFar() const { return BytesOf(XXH3_128bits_digest(&state_->hash)); }

}  // namespace freshet
