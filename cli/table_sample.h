// What some of a table's changes say of its fields and its key.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "expr/path/path.h"
#include "pipeline/change.h"

namespace freshet::cli {

class TableSample {
 public:
  struct Field {
    expr::Path path;
    std::map<Type, int64_t> counts;  // Of the values that are not null.
    Value example;

    int64_t present() const;
    std::string name() const;   // As a spec would write it.
    std::string types() const;  // The most frequent first.
  };

  void Add(const Change& change);

  int64_t rows() const { return std::ssize(rows_); }
  // In the order that they were met, with those of nested objects.
  const std::vector<Field>& fields() const { return fields_; }
  bool has_more_fields() const { return has_more_fields_; }
  // Empty if none is likely. In a stream of changes, an `id` that repeats may be a row that
  // changed.
  std::vector<const Field*> LikelyKey(const std::string& table, bool may_repeat) const;

 private:
  using Key = std::vector<const Field*>;

  void AddFields(const Value& object, const expr::Path& parent);
  Key Candidates(const std::string& table) const;
  Key KeyOfStream() const;
  Key KeyOfDeletes(const Key& candidates) const;
  bool IsUnique(const Key& key) const;

  std::vector<Change> rows_;
  std::vector<Value> deleted_;
  std::vector<Field> fields_;
  std::map<std::string, size_t> positions_;  // In `fields_`, by path.
  bool has_more_fields_ = false;
};

}  // namespace freshet::cli
