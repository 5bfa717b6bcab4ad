#include "dbsp/bag.h"

#include <algorithm>

namespace freshet::dbsp {

void Bag::Add(Row&& row) {
  if (row.weight == 0) return;
  if (Row* one = std::get_if<Row>(&form_)) {
    if (one->weight == 0) {
      *one = std::move(row);
    } else if (!Identical(one->doc, row.doc)) {
      TaggedRows two;
      for (Row* each : {one, &row}) two.Append(std::move(*each), Hash(each->doc));
      form_ = std::move(two);
    } else if (AddWeight(one->weight, row.weight) == 0) {
      *one = {};
    }
    return;
  }
  if (Table* table = many()) {
    const uint64_t hash = Hash(row.doc);
    Row& found = table->FindOrAdd(row.doc, hash);
    if (AddWeight(found.weight, row.weight) == 0) table->Erase(found, hash);
  } else {
    AddToFew(std::get<TaggedRows>(form_), std::move(row));
  }
  if (rows().size() == 1) form_ = Row(rows()[0]);
}

void Bag::AddToFew(TaggedRows& few, Row&& row) {
  constexpr size_t kMostRows = 60;
  const uint64_t hash = Hash(row.doc);
  if (Row* found = few.Find(row.doc, hash)) {
    if (AddWeight(found->weight, row.weight) == 0) few.Erase(*found);
    return;
  }
  if (few.rows().size() < kMostRows) return few.Append(std::move(row), hash);
  auto table = std::make_unique<Table>();
  for (const Row& each : few.rows()) each.doc.Prefetch();
  for (const Row& each : few.rows())
    table->FindOrAdd(each.doc, Hash(each.doc)).weight = each.weight;
  table->FindOrAdd(row.doc, hash).weight = row.weight;
  form_ = std::move(table);
}

size_t Bag::bytes() const {
  if (few() != nullptr) return few()->bytes();
  return many() == nullptr ? 0 : sizeof(Table) + many()->bytes();
}

const Value& Spellings::Least() const {
  return std::ranges::min_element(bag_.rows(), SpelledLess(), &Row::doc)->doc;
}

}  // namespace freshet::dbsp
