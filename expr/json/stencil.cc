#include "expr/json/stencil.h"

#include <charconv>

#include "expr/json/reader.h"
#include "expr/json/stencil_tree.h"

namespace freshet {
namespace {

using stencil::Gap;
using stencil::Hole;

size_t CountDigits(const char* at) {
  const Block bytes = LoadBlock(at);
  return FirstMarked((bytes < '0') | (bytes > '9'));
}

// Of one to eight digits, by joining neighbours three times over.
uint64_t ValueOfDigits(const char* at, size_t count) {
  uint64_t word = 0;
  std::memcpy(&word, at, sizeof(word));
  word = (word << 8 * (8 - count) & 0x0F0F0F0F0F0F0F0F) * (1 + (10 << 8)) >> 8;
  word = (word & 0x00FF00FF00FF00FF) * (1 + (100 << 16)) >> 16;
  return (word & 0x0000FFFF0000FFFF) * (1 + (uint64_t{10'000} << 32)) >> 32;
}

// Lays a stencil over one text. Each method gives the position after what it has read, or null if
// that does not fit. A gap and its value may run on into the padding, and then nothing after them
// fits.
struct Overlay {
  const char* end;
  Fractions fractions;
  std::vector<Value>& built;  // The values of the objects and lists that are still open.

  [[gnu::always_inline]] const char* ReadValue(const Hole& hole, const char* at) {
    if (*at == ' ') ++at;
    if (*at == '"') return ReadText(hole, at + 1);
    return *at >= '1' && *at <= '9' ? ReadDigits(hole, at) : ReadOther(hole, at);
  }

  // To the first byte that is marked, or past the end.
  [[gnu::always_inline]] const char* Skip(const char* at, auto mark) const {
    size_t plain = 0;
    while ((plain = FirstMarked(mark(LoadBlock(at)))) == sizeof(Block) && at < end)
      at += sizeof(Block);
    return at + plain;
  }

  [[gnu::always_inline]] const char* ReadText(const Hole& hole, const char* start) {
    const char* at =
        Skip(start, [](Block bytes) { return (bytes == '"') | (bytes == '\\') | (bytes < ' '); });
    if (*at != '"') [[unlikely]] {
      if (at >= end) return nullptr;
      at = Skip(at, MarkSpecial);
      if (*at != '"' || !IsUtf8({start, at})) return nullptr;
    }
    if (at >= end) return nullptr;
    if (hole.kept != nullptr) built.push_back(Value::PaddedText({start, at}));
    return at + 1;
  }

  [[gnu::always_inline]] const char* ReadDigits(const Hole& hole, const char* at) {
    const size_t count = CountDigits(at);
    if (count == sizeof(Block) || at[count] == '.') return ReadNumber(hole, at);
    if (hole.kept != nullptr) {
      const uint64_t number = count <= 8 ? ValueOfDigits(at, count)
                                         : ValueOfDigits(at, count - 8) * 100'000'000 +
                                               ValueOfDigits(at + count - 8, 8);
      built.push_back(Value::Int(static_cast<int64_t>(number)));
    }
    return at + count;
  }

  // One with no exponent, whose whole part fits 64 bits.
  const char* ReadNumber(const Hole& hole, const char* at) {
    if (at >= end) return nullptr;
    int64_t whole = 0;
    auto [after, error] = std::from_chars(at, end, whole);
    const char* digits = at + (*at == '-' ? 1 : 0);
    if (error != std::errc() || (*digits == '0' && after != digits + 1)) return nullptr;
    Value number = Value::Int(whole);
    if (*after == '.') {
      const char* point = after;
      double real = 0;
      const auto read = std::from_chars(at, end, real, std::chars_format::fixed);
      after = read.ptr;
      if (read.ec != std::errc() || after <= point + 1) return nullptr;
      number = fractions == Fractions::kText ? Value::Text({at, after}) : Value::Double(real);
    }
    if (hole.kept != nullptr) built.push_back(std::move(number));
    return after;
  }

  const char* ReadWord(const Hole& hole, const char* at, std::string_view word, Value value) {
    if (std::string_view(at, word.size()) != word) return nullptr;
    if (hole.kept != nullptr) built.push_back(std::move(value));
    return at + word.size();
  }

  const char* ReadOther(const Hole& hole, const char* at) {
    if (*at == '{') return ReadObject(hole, at);
    if (*at == '[') return ReadList(hole, at + 1);
    if (*at == 'n') return ReadWord(hole, at, "null", kNull);
    if (*at == 't') return ReadWord(hole, at, "true", Value::Bool(true));
    if (*at == 'f') return ReadWord(hole, at, "false", Value::Bool(false));
    return ReadNumber(hole, at);
  }

  [[gnu::noinline]] const char* ReadList(const Hole& hole, const char* at) {
    if (hole.item == nullptr || at >= end) return nullptr;
    const size_t first = built.size();
    for (bool more = *at != ']'; more; at += more ? 1 : 0) {
      at = ReadValue(*hole.item, at);
      if (at == nullptr || at >= end) return nullptr;
      more = *at == ',';
    }
    if (*at != ']') return nullptr;
    if (hole.kept != nullptr) {
      Value list = Value::BlankList(built.size() - first);
      std::uninitialized_move(built.begin() + static_cast<int64_t>(first), built.end(),
                              list.Edit().begin());
      built.resize(first);
      built.push_back(std::move(list));
    }
    return at + 1;
  }

  [[gnu::always_inline]] bool Fits(const Gap& gap, const char* at) const {
    const size_t size = gap.bytes.size();
    const size_t same = FirstMarked(LoadBlock(at) != gap.start);
    return same >= size || (same == sizeof(Block) && end - at >= static_cast<int64_t>(size) &&
                            std::string_view(at, size) == gap.bytes);
  }

  // Moves `at` past an object, and gives its last gap; or null.
  [[gnu::always_inline]] const Gap* ReadMembers(const Hole& hole, const char*& at) {
    for (const std::vector<Gap>* gaps = &hole.object_starts; at != nullptr && at < end;) {
      auto gap = gaps->begin();
      while (gap != gaps->end() && !Fits(*gap, at)) ++gap;
      if (gap == gaps->end()) break;
      at += gap->bytes.size();
      if (gap->ends_object) return &*gap;
      at = ReadValue(gap->hole, at);
      gaps = &gap->next;
    }
    return nullptr;
  }

  void MoveToSlots(const Gap& last, std::span<Value> slots) {
    const size_t first = built.size() - last.slots.size();
    for (size_t i = 0; i < last.slots.size(); ++i)
      slots[last.slots[i]] = std::move(built[first + i]);
    built.resize(first);
  }

  [[gnu::noinline]] const char* ReadObject(const Hole& hole, const char* at) {
    const Gap* last = ReadMembers(hole, at);
    if (last == nullptr) return nullptr;
    if (hole.kept != nullptr) {
      Value object = Value::BlankObject(*last->shape);
      MoveToSlots(*last, object.Edit());
      built.push_back(std::move(object));
    }
    return at;
  }
};

}  // namespace

struct Stencil::Impl {
  stencil::Tree tree;
  std::vector<Value> built;
};

Stencil::Stencil(const Projection& whole) : impl_(std::make_unique<Impl>()) {
  impl_->tree.root.kept = &whole;
}
Stencil::Stencil(Envelope envelope) : impl_(std::make_unique<Impl>()) {
  impl_->tree.envelope = std::move(envelope);
}
Stencil::Stencil(Stencil&& other) noexcept = default;
Stencil& Stencil::operator=(Stencil&& other) noexcept = default;
Stencil::~Stencil() = default;

void Stencil::Learn(std::string_view text) { impl_->tree.Learn(text); }

bool Stencil::Read(std::string_view text, std::span<Value> parts, Fractions fractions) {
  auto& [tree, built] = *impl_;
  built.clear();
  const char* at = text.data();
  Overlay overlay{at + text.size(), fractions, built};
  if (!tree.has_envelope()) {
    if (overlay.ReadObject(tree.root, at) != overlay.end) return false;
    parts[0] = std::move(built[0]);
    return true;
  }
  const Gap* last = overlay.ReadMembers(tree.root, at);
  if (last == nullptr || at != overlay.end) return false;
  overlay.MoveToSlots(*last, parts);
  return true;
}

}  // namespace freshet
