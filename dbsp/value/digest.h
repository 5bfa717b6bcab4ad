// XXH3's 128 bits for some bytes, high byte first. Stored state depends on them.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace freshet {

std::string DigestOf(std::string_view bytes);

// The same, for bytes that come in pieces.
class RunningDigest {
 public:
  RunningDigest();
  ~RunningDigest();

  void Add(std::string_view bytes);
  std::string SoFar() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet
