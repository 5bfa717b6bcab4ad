// The tables, views and plugins of a spec by name, for whoever looks up many of them.
#pragma once

#include <optional>
#include <string>

#include "pipeline/names.h"
#include "pipeline/spec/spec.h"

namespace freshet {

// The spec must outlive it, and may change only by getting tables and views after those it has.
class SpecIndex {
 public:
  explicit SpecIndex(const Spec& spec);

  // A new table or view. It can be named before the spec has it.
  void Add(const std::string& name) { names_.Add(name); }

  const NameIndex& names() const { return names_; }  // Without branches.
  const NameIndex& plugins() const { return plugins_; }
  // As NameIndex::Find(). A composite's name stands for its output, and goes first.
  std::optional<std::string> Find(const std::string& name, bool any_case) const;
  Heading HeadingOf(const std::string& name);  // The spec must have it by now.

 private:
  const Spec& spec_;
  NameIndex names_;
  NameIndex composites_;
  NameIndex plugins_;
  // The spec's own lists, as they were at the last HeadingOf().
  NameIndex tables_;
  NameIndex views_;
};

}  // namespace freshet
