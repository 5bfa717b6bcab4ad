// Reads JSON texts that are laid out like earlier ones, several times faster than a parser.
//
// A stream's lines mostly differ only in their values. A stencil learns what lies between the
// values from texts that the parser has accepted. To read is then to compare those bytes, and to
// look at plain values in the holes. Whatever else it meets, it does not judge: that text is the
// parser's.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "expr/json/careful_reader.h"
#include "expr/json/fields.h"

namespace freshet {

// One thread at a time. Projections must outlive it.
class Stencil {
 public:
  // The members of an object around what is wanted. Others are checked, and left out.
  struct Envelope {
    std::vector<std::pair<std::string_view, const Projection*>> parts;
    std::vector<std::string_view> fixed;  // A text fits only if these are as they were learnt.
  };

  explicit Stencil(const Projection& whole);  // The text is its one part.
  explicit Stencil(Envelope envelope);
  Stencil(Stencil&& other) noexcept;
  Stencil& operator=(Stencil&& other) noexcept;
  ~Stencil();

  // The text must be valid. What is too unusual, or more than there is room for, is not learnt.
  void Learn(std::string_view text);
  // If the text fits, it is valid, and each part that it has is set as a JsonReader would give it.
  // It must be padded as for one.
  bool Read(std::string_view text, std::span<Value> parts,
            Fractions fractions = Fractions::kDouble);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace freshet
