// A plan, and where in its documents each symbol lies.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "pipeline/sql/relation.h"

namespace freshet::sql {

// Readable names for the fields of one document, each given once.
class FieldNames {
 public:
  std::string For(std::string_view wanted);
  std::string For(const Path& symbol);

 private:
  std::set<std::string> taken_;
};

struct Layout {
  plan::PlanPtr plan;
  std::vector<Definition> places;   // Each value is a path.
  std::vector<Definition> binding;  // In a correlated query: the outer values that a row is for.
  std::string name = "subquery";    // For its side of a join.

  // The same expression, reading the plan's documents.
  ExprPtr Locate(const ExprPtr& symbolic) const;
  std::vector<ExprPtr> Locate(std::vector<ExprPtr> symbolic) const;
  // Those of the symbols that have a place here, each once.
  std::vector<Definition> PlacesOf(std::span<const Path> symbols) const;
  std::vector<ExprPtr> BoundValues() const;

  // For a plan that holds this one's documents in a field.
  void MoveUnder(std::string_view field);
  void Add(plan::Plan::Node node, const plan::Origin& origin) {
    plan = plan::Make(std::move(node), {plan}, origin);
  }
  // The tests read the plan's documents.
  void AddTests(std::vector<ExprPtr> tests, bool lenient, const plan::Origin& origin);
};

// Joins two plans with no test yet, as one node where it can. The result has the binding of `left`,
// and that of `right` is moved to where it now lies.
Layout SideBySide(Relation::Join::Kind kind, Layout left, Layout& right, FieldNames& aliases,
                  const plan::Origin& origin);
// Gives the side that was just added its test, which reads the joined documents.
void SetJoinTest(Relation::Join::Kind kind, std::vector<ExprPtr> tests, Layout& joined);

}  // namespace freshet::sql
