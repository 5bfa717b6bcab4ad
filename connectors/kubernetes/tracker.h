// Turns what is heard of one selection's objects into the changes that its tables should get.
//
// State: for each live object, its identity and what a predicate compares.
#pragma once

#include <map>

#include "connectors/kubernetes/selection.h"
#include "pipeline/change.h"

namespace freshet::kubernetes {

class Tracker {
 public:
  explicit Tracker(const Selection& selection) : selection_(selection) {}

  void NoteAlive(Value object, std::vector<Change>& changes);
  void NoteDeleted(const Value& object, std::vector<Change>& changes);

  // A list names all that is alive. It may be begun again before it ends.
  void BeginList() { ++lists_; }
  // Whether this version of it is known already, so that the list needs to say no more of it.
  bool NoteListed(const Value& object);
  void EndList(std::vector<Change>& changes);

 private:
  using Name = std::pair<std::string, std::string>;  // With its namespace first.
  struct Known {
    Value uid;
    Traits traits;
    uint64_t list = 0;  // The last that had it.
  };

  void Forget(const Name& name, std::vector<Change>& changes);

  const Selection& selection_;
  std::map<Name, Known> known_;
  uint64_t lists_ = 0;
};

}  // namespace freshet::kubernetes
