// Sums of changes, with O(1) updates.
#pragma once

#include <memory>
#include <span>
#include <variant>

#include "dbsp/hash_table.h"
#include "dbsp/tagged_rows.h"
#include "dbsp/zset.h"

namespace freshet::dbsp {

// A consolidated Z-set. One document lies within it, a few in a block, and many in a hash table.
class Bag {
 public:
  void Add(const Value& doc, Weight weight) {
    Row* one = std::get_if<Row>(&form_);
    if (one != nullptr && one->weight > 0 && weight > 0 && one->doc.SameBits(doc))
      return void(AddWeight(one->weight, weight));
    Add({doc, weight});
  }
  void Add(Row&& row);

  bool empty() const { return rows().empty(); }
  std::span<const Row> rows() const {
    if (const Row* one = std::get_if<Row>(&form_)) return {one, one->weight == 0 ? 0U : 1U};
    return few() != nullptr ? few()->rows() : many()->entries();
  }
  size_t bytes() const;

  // The stages of prefetching for an Add(), in order. The last matters if the document is there.
  void PrefetchStart() const {
    if (few() != nullptr) few()->Prefetch();
    if (const char* table = reinterpret_cast<const char*>(many())) {
      for (const size_t offset : {size_t{0}, sizeof(Table) / 2, sizeof(Table) - 1})
        PrefetchLine(table + offset);
    }
  }
  void PrefetchBucket(const Value& doc) const {
    if (many() == nullptr) return;
    many()->PrefetchBucket(Hash(doc));
    PrefetchLine(rows().data() + rows().size());
  }
  const Row* Guess(const Value& doc) const {
    if (few() != nullptr) return few()->Guess(Hash(doc));
    return many() != nullptr ? many()->Guess(Hash(doc)) : rows().data();
  }

 private:
  using Table = HashTable<Row, IsIdentical, &Row::doc>;

  const TaggedRows* few() const { return std::get_if<TaggedRows>(&form_); }
  Table* many() const {
    const auto* table = std::get_if<std::unique_ptr<Table>>(&form_);
    return table == nullptr ? nullptr : table->get();
  }
  void AddToFew(TaggedRows& few, Row&& row);

  std::variant<Row, TaggedRows, std::unique_ptr<Table>> form_;
};

// The ways in which the copies of one value are spelled. There is nearly always just one.
class Spellings {
 public:
  void Add(const Value& spelling, Weight weight) {
    AddWeight(copies_, weight);
    bag_.Add(spelling, weight);
  }
  Weight copies() const { return copies_; }
  bool empty() const { return bag_.empty(); }
  const Value& Least() const;  // There must be one.

 private:
  Bag bag_;
  Weight copies_ = 0;
};

}  // namespace freshet::dbsp
