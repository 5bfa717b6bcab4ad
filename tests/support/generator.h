// Random documents, expressions and views. Their values come from a few small sets, so keys
// collide, joins match, equal numbers are spelled differently, and some expressions fail.
#pragma once

#include <random>
#include <string>
#include <vector>

namespace freshet::test {

// How many seeds a property test tries: `usual`, times FRESHET_TEST_SCALE.
int Seeds(int usual);

// All results are JSON text.
class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  int Below(int bound) { return static_cast<int>(random_() % bound); }
  bool OneIn(int chances) { return Below(chances) == 0; }

  std::string Document();
  std::string AnyValue(int depth = 2);
  std::string Expression();
  // A view's settings. It reads some of `inputs`.
  std::string View(const std::vector<std::string>& inputs);

 private:
  // Picks one pattern, and replaces each <name> in it by a random piece of that kind.
  std::string Pick(const std::vector<std::string_view>& patterns);
  std::string Piece(std::string_view kind);
  std::string Root();
  std::string Join(const std::vector<std::string>& aliases);
  std::string Ops();

  std::mt19937_64 random_;
  std::vector<std::string> aliases_;  // Of the join that expressions now read.
  std::string left_;                  // Roots of the two sides of a link.
  std::string right_;
  int depth_ = 0;
};

}  // namespace freshet::test
