// Which relations of a query are read twice, and which symbols are read above each.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "pipeline/sql/relation.h"

namespace freshet::sql {

// It goes by height, so what is read beside a relation may count as read above it.
class Usage {
 public:
  // `document` is what is made of each row of the root.
  Usage(const Relation& root, const ExprPtr& document);

  bool IsReadTwice(const Relation& relation) const;
  std::span<const Path> ReadAbove(const Relation& relation) const;
  // Whether that holds any symbol with the same root.
  bool IsReadAbove(const Relation& relation, const Path& symbol) const;
  // The definitions of a Project that are read above it.
  std::vector<Definition> Needed(const Relation& project) const;

 private:
  void MarkRead(const ExprPtr& expr);

  std::map<const Relation*, int> readers_;
  std::vector<Path> reads_;                        // From the top down.
  std::map<const Relation*, size_t> reads_above_;  // How many of those.
  std::map<std::string, size_t> first_read_;       // By root: a position in those.
};

}  // namespace freshet::sql
