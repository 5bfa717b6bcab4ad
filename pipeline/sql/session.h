// An engine that is told what to do in SQL, a statement at a time.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pipeline/engine.h"
#include "pipeline/sql/statements.h"

namespace freshet::sql {

struct Outcome {
  std::string summary;  // Such as `DELETE 2`.
  std::optional<Answer> answer;
  std::string plan;
  std::optional<StepResult> step;  // What it did to the views. In a transaction, COMMIT has all.
  std::vector<Error> errors;       // The rows that an answer leaves out.
  std::set<std::string> inputs;    // The tables and views that it has read, directly or not.
  std::vector<std::string> warnings;
};

bool IsModification(const Syntax& statement);  // INSERT, UPDATE or DELETE.

// A statement that fails changes nothing. In a transaction, it leaves only ROLLBACK open.
class Session {
 public:
  // The engine must be attachable and outlive the session. For transactions it needs `rolls_back`.
  explicit Session(Engine& engine, bool may_call_plugins = true)
      : engine_(engine), may_call_plugins_(may_call_plugins) {}
  bool in_transaction() const { return transaction_.has_value(); }
  void FailTransaction();

  absl::StatusOr<Outcome> Execute(const Syntax& statement);
  // What an INSERT, UPDATE or DELETE would do, admitted and not yet staged.
  absl::StatusOr<std::vector<Change>> ChangesFor(const Syntax& statement, Outcome& outcome);
  // The fields that the documents of a table or view have now.
  std::vector<std::string> FieldsOf(const std::string& name) const;

 private:
  struct Transaction {
    std::vector<Change> done;
    std::vector<Change> undo;  // To be applied last first.
    bool failed = false;
  };

  absl::Status Dispatch(const Syntax& statement, Outcome& outcome);
  Catalog CatalogForOnce() const;
  absl::StatusOr<StepResult> Widen(Spec wider, Outcome& outcome);
  absl::StatusOr<dbsp::ZSet> RunOnce(const Lowered& query, Outcome& outcome);

  absl::Status Select(const Syntax& statement, Outcome& outcome);
  absl::Status Explain(const Syntax& statement, Outcome& outcome);
  absl::Status Create(const Syntax& statement, Outcome& outcome);
  absl::Status Drop(const Syntax& statement, Outcome& outcome);
  absl::Status Modify(const Syntax& statement, Outcome& outcome);
  absl::StatusOr<std::vector<Change>> Admit(uint32_t table, const dbsp::ZSet& rows) const;
  absl::Status Transact(const Syntax& statement, Outcome& outcome);

  Engine& engine_;
  bool may_call_plugins_;
  std::optional<Transaction> transaction_;
};

}  // namespace freshet::sql
