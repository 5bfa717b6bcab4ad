#include "pipeline/sql/usage.h"

#include <algorithm>

namespace freshet::sql {

Usage::Usage(const Relation& root, const ExprPtr& document) {
  std::vector<const Relation*> all = {&root};
  for (size_t i = 0; i < all.size(); ++i) {
    for (const RelationPtr& input : all[i]->inputs) {
      if (++readers_[input.get()] == 1) all.push_back(input.get());
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Relation::height);
  MarkRead(document);
  for (const Relation* relation : all) {
    for (const Relation::OuterRead& read : relation->outer_reads)
      MarkRead(expr::MakePath(read.symbol));
  }
  for (const Relation* relation : all) {
    reads_above_.try_emplace(relation, reads_.size());
    if (relation->As<Relation::Union>() != nullptr) {  // Its inputs must keep the same symbols.
      for (const RelationPtr& input : relation->inputs) reads_above_[input.get()] = reads_.size();
    } else if (relation->As<Relation::Project>() != nullptr) {
      for (const Definition& each : Needed(*relation)) MarkRead(each.value);
    } else {
      for (const ExprPtr& each : relation->Expressions()) MarkRead(each);
    }
  }
}

void Usage::MarkRead(const ExprPtr& expr) {
  for (const Path& symbol : expr::PathsRead(*expr)) {
    first_read_.try_emplace(RootOf(symbol), reads_.size());
    reads_.push_back(symbol);
  }
}

bool Usage::IsReadTwice(const Relation& relation) const {
  const auto readers = readers_.find(&relation);
  return readers != readers_.end() && readers->second > 1;
}

std::span<const Path> Usage::ReadAbove(const Relation& relation) const {
  return std::span(reads_).first(reads_above_.at(&relation));
}

bool Usage::IsReadAbove(const Relation& relation, const Path& symbol) const {
  const auto first = first_read_.find(RootOf(symbol));
  return first != first_read_.end() && first->second < reads_above_.at(&relation);
}

std::vector<Definition> Usage::Needed(const Relation& project) const {
  std::vector<Definition> definitions = project.As<Relation::Project>()->definitions;
  std::erase_if(definitions,
                [&](const Definition& each) { return !IsReadAbove(project, each.symbol); });
  return definitions;
}

}  // namespace freshet::sql
