// Values as stored bytes, with every type and spelling kept. docs/state.md gives the layout.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "dbsp/ledger.h"
#include "dbsp/value/shape.h"

namespace freshet::durable {

class Encoder {
 public:
  void Append(const Value& value, std::string& bytes);
  // A few bytes that are the same exactly for keys that are equal.
  void AppendKey(const Value& key, dbsp::KeyEquality equality, std::string& bytes);

 private:
  struct Names {
    std::optional<uint64_t> shape;
    std::string bytes;
  };

  const std::string& NamesOf(const Shape& shape);
  void AppendCanonical(const Value& value, std::string& bytes);

  std::array<Names, 64> names_;  // By the low bits of a shape's id.
};

class Decoder {
 public:
  // Takes one value from the start. nullopt if the bytes are not one.
  std::optional<Value> Take(std::string_view& bytes);

 private:
  class Reader;

  Value Read(Reader& reader);
  const Shape* ShapeOf(std::string_view names);

  std::map<std::string, Shape::Ref, std::less<>> shapes_;
};

}  // namespace freshet::durable
