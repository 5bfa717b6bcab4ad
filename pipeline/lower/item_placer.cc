#include "pipeline/lower/item_placer.h"

#include "dbsp/value/shape.h"

namespace freshet::lower {
namespace {

class ItemPlacer final : public dbsp::Placer {
 public:
  explicit ItemPlacer(const plan::Unwind& unwind) : unwind_(unwind) {
    if (unwind.index) index_names_ = unwind.index->LeadingNames();
    if (!unwind.path.IsPlain()) return;
    for (const Value& name : unwind.path.LeadingNames()) plain_steps_.emplace_back(name);
  }

  bool Place(const Value& row, const Value& item, int64_t index, Value& copy,
             dbsp::Context& context) const override {
    const bool renames = unwind_.numbers_name && metadata_.Find(row) != nullptr;
    // Only the item itself can simply be written over.
    if (plain_steps_.empty() || renames || unwind_.index) copy = row;
    Value* place = plain_steps_.empty() ? unwind_.path.Edit(copy) : &copy;
    for (const FieldReader& step : plain_steps_) {
      const size_t slot = step.Find(*place) - place->items().data();
      place = &place->Edit()[slot];
    }
    *place = item;
    if (renames) NumberName(copy, index);
    if (!unwind_.index || RecordIndex(copy, index_names_, index)) return true;
    context.failure =
        Cat("cannot record the index: ", unwind_.index->ToString(), " is not within objects");
    return false;
  }

 private:
  void NumberName(Value& copy, int64_t index) const {
    Value metadata = *metadata_.Find(copy);
    const Value* name = metadata.Find("name");
    if (name == nullptr || !name->is_text()) return;
    metadata.Set(Value::Text("name"), Value::Text(Cat(name->as_text(), "-", index)));
    copy.Set(metadata_.name(), std::move(metadata));
  }

  static bool RecordIndex(Value& object, std::span<const Value> names, int64_t index) {
    if (object.is_null()) object = MakeObject({});
    if (!object.is_object()) return false;
    Value field = Value::Int(index);
    if (names.size() > 1) {
      const Value* old = object.Find(names[0]);
      field = old == nullptr ? kNull : *old;
      if (!RecordIndex(field, names.subspan(1), index)) return false;
    }
    object.Set(names[0], std::move(field));
    return true;
  }

  plan::Unwind unwind_;
  std::vector<FieldReader> plain_steps_;  // Empty unless the path holds names only.
  std::vector<Value> index_names_;
  FieldReader metadata_{Value::Text("metadata")};
};

}  // namespace

std::shared_ptr<const dbsp::Placer> PlacerFor(const plan::Unwind& unwind) {
  return std::make_shared<ItemPlacer>(unwind);
}

}  // namespace freshet::lower
