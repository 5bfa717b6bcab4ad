// What a stencil knows: a tree with a path for each order of fields that it has seen.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "expr/json/block.h"
#include "expr/json/stencil.h"

namespace freshet::stencil {

struct Gap;

// Where a value stands. Any scalar fits; an object or a list only if one was seen here.
struct Hole {
  const Projection* kept = nullptr;  // Null if the value is not built.
  std::vector<Gap> object_starts;
  std::unique_ptr<Hole> item;
};

// The bytes of an object before a value, between two, or after the last: `,"total":`.
struct Gap {
  Block start{};  // Of the bytes.
  std::string bytes;
  Hole hole;
  std::vector<Gap> next;

  // For the last of an object, in place of those two.
  bool ends_object = false;
  Shape::Ref shape;
  std::vector<uint32_t> slots;  // For each value that was built.
};

struct Tree {
  Hole root;
  Stencil::Envelope envelope;
  size_t gaps = 0;

  bool has_envelope() const { return root.kept == nullptr; }
  void Learn(std::string_view text);
};

}  // namespace freshet::stencil
