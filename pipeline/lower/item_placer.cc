#include "pipeline/lower/item_placer.h"

#include "dbsp/value/field_path.h"

namespace freshet::lower {
namespace {

class ItemPlacer final : public dbsp::Placer {
 public:
  explicit ItemPlacer(const plan::Unwind& unwind) : unwind_(unwind) {
    if (unwind.index) index_names_ = unwind.index->LeadingNames();
    if (unwind.path.IsPlain() && !unwind.path.is_root()) plain_.emplace(unwind.path.LeadingNames());
  }

  bool Place(const Value& row, const Value& item, int64_t index, Value& copy,
             dbsp::Context& context) const override {
    const bool renames = unwind_.numbers_name && metadata_.Find(row) != nullptr;
    // Only the item itself can simply be written over.
    if (!plain_ || renames || unwind_.index) copy = row;
    *(plain_ ? plain_->Edit(copy) : unwind_.path.Edit(copy)) = item;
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
  std::optional<FieldPath> plain_;  // If the path holds names only.
  std::vector<Value> index_names_;
  FieldReader metadata_{Value::Text("metadata")};
};

}  // namespace

std::shared_ptr<const dbsp::Placer> PlacerFor(const plan::Unwind& unwind) {
  return std::make_shared<ItemPlacer>(unwind);
}

}  // namespace freshet::lower
