#include "expr/json/stencil_tree.h"

#include <algorithm>

namespace freshet::stencil {
namespace {

// Names that are really data would otherwise grow the tree for ever.
constexpr size_t kMostGaps = 1000;
constexpr size_t kMostBranches = 8;
constexpr int kDeepest = 32;

constexpr std::string_view kSpace = " \t\r\n";

// Walks a text that is known to be valid. Each method gives false where it has to give up, and what
// it has added until then leads nowhere.
class Learner {
 public:
  Learner(Tree& tree, std::string_view text) : tree_(tree), text_(text) {}

  bool LearnValue(Hole& hole, int depth) {
    const char first = Skip(kSpace);
    if (first != '{' && first != '[') return SkipScalar();
    if (depth == kDeepest) return false;
    if (first == '{') return LearnObject(hole, depth + 1);
    if (hole.item == nullptr) hole.item = std::make_unique<Hole>(Hole{hole.kept});
    for (++at_; Skip(", \t\r\n") != ']';) {
      if (!LearnValue(*hole.item, depth + 1)) return false;
    }
    ++at_;
    return true;
  }

 private:
  char Skip(std::string_view bytes) { return text_[at_ = text_.find_first_not_of(bytes, at_)]; }

  // False for text with an escape.
  bool SkipScalar() {
    if (text_[at_] != '"') {
      at_ = text_.find_first_of(",]} \t\r\n", at_);
      return true;
    }
    at_ = text_.find_first_of("\"\\", at_ + 1) + 1;
    return text_[at_ - 1] == '"';
  }

  // For the bytes from `start` up to here.
  Gap* GapAmong(std::vector<Gap>& gaps, size_t start) {
    const std::string_view bytes = text_.substr(start, at_ - start);
    if (const auto known = std::ranges::find(gaps, bytes, &Gap::bytes); known != gaps.end())
      return &*known;
    if (gaps.size() == kMostBranches || tree_.gaps == kMostGaps) return nullptr;
    ++tree_.gaps;
    Gap& gap = gaps.emplace_back();
    gap.bytes = bytes;
    std::memcpy(&gap.start, bytes.data(), std::min(bytes.size(), sizeof(Block)));
    return &gap;
  }

  bool IsEnvelope(const Hole& hole) const { return &hole == &tree_.root && tree_.has_envelope(); }

  size_t PartNamed(std::string_view name) const {
    const auto& parts = tree_.envelope.parts;
    return std::ranges::find(parts, name, [](const auto& part) { return part.first; }) -
           parts.begin();
  }

  const Projection* KeptOf(const Hole& object, const Value& name) const {
    if (IsEnvelope(object)) {
      const size_t part = PartNamed(name.as_text());
      return part < tree_.envelope.parts.size() ? tree_.envelope.parts[part].second : nullptr;
    }
    return object.kept == nullptr || object.kept->all() ? object.kept : object.kept->ForField(name);
  }

  bool LearnObject(Hole& hole, int depth) {
    std::vector<Gap>* gaps = &hole.object_starts;
    std::vector<Value> built;  // Names.
    size_t start = at_++;
    while (Skip(", \t\r\n") != '}') {
      const size_t name_start = at_ + 1;
      if (!SkipScalar()) return false;
      const Value name = Value::Text(text_.substr(name_start, at_ - 1 - name_start));
      at_ = text_.find(':', at_) + 1;
      if (IsEnvelope(hole) && std::ranges::count(tree_.envelope.fixed, name.as_text()) != 0) {
        if (Hole unused; !LearnValue(unused, kDeepest)) return false;
        continue;
      }
      Gap* gap = GapAmong(*gaps, start);
      if (gap == nullptr) return false;
      gap->hole.kept = KeptOf(hole, name);
      if (gap->hole.kept != nullptr) built.push_back(name);
      if (!LearnValue(gap->hole, depth)) return false;
      gaps = &gap->next;
      start = at_;
    }
    ++at_;
    Shape::Ref shape = hole.kept == nullptr ? nullptr : ShapeOf(*hole.kept, built);
    if (hole.kept != nullptr && shape == nullptr) return false;
    Gap* last = GapAmong(*gaps, start);
    if (last == nullptr || std::exchange(last->ends_object, true)) return last != nullptr;
    for (const Value& name : built)
      last->slots.push_back(shape == nullptr ? PartNamed(name.as_text()) : shape->SlotOf(name));
    last->shape = std::move(shape);
    return true;
  }

  // As a Projection gives it; null if that depends on the values, or a name stands twice.
  static Shape::Ref ShapeOf(const Projection& kept, std::span<const Value> built) {
    Shape::Ref own = Shape::Of(built);
    if (own->repeats_a_name()) return nullptr;
    if (kept.all()) return own;
    const auto is_other = [&](const Value& name) { return kept.IsOtherSpelling(name.as_text()); };
    if (std::ranges::none_of(built, is_other)) {
      kept.shape().Retain();
      return Shape::Ref(&kept.shape());
    }
    std::vector<Value> present;
    for (const Value& name : kept.shape().names())
      present.push_back(own->SlotOf(name) < own->size() ? name : kNull);
    return kept.MayLackASpelling(present) ? std::move(own) : nullptr;
  }

  Tree& tree_;
  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

void Tree::Learn(std::string_view text) { Learner(*this, text).LearnValue(root, 0); }

}  // namespace freshet::stencil
