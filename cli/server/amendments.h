// What requests have changed of the spec. With stored state, each is committed with its step, and
// goes over the spec at later starts, unless the spec's own entry has been edited since.
#pragma once

#include <set>

#include "pipeline/durable/archive.h"
#include "pipeline/plugins/plugin.h"
#include "pipeline/spec/spec.h"

namespace freshet::cli::server {

struct Amendment {
  // The numbers are stored, and durable/forms.cc names the last.
  enum Kind : uint8_t { kTable, kView, kStatement, kDrop, kActivation, kDeactivation };

  Kind kind = kDrop;
  std::string name;
  std::string text;                  // An entry in YAML, or a CREATE.
  std::string label = "definition";  // What a message calls the text.

  bool is_of_plugin() const { return kind >= kActivation; }
  // Of one that defines. It reads no file and no variable.
  absl::StatusOr<Entry> EntryIn(const Spec& spec) const;
};

// The same for two entries that define the same. Empty for none.
std::string TextOf(const Entry* entry);

class Amendments {
 public:
  explicit Amendments(Spec in_file) : in_file_(std::move(in_file)) {}

  // The spec with those that are stored.
  absl::StatusOr<Spec> Restore(durable::Archive& archive, const Notify& notify);
  void NoteIn(Ledgers& ledgers);

  void Add(const Amendment& amendment);  // Before its step is delivered.
  // Refuses a name under which the state has rows that are of no table now.
  absl::Status CheckNoRowsLieUnder(const std::string& name) const;

 private:
  std::string InFile(const Amendment& amendment) const;
  absl::StatusOr<Spec> Apply(std::span<const Amendment> amendments) const;

  Spec in_file_;
  std::set<std::string> orphans_;
  dbsp::Ledger::Page* page_ = nullptr;  // By [is of a plugin, name]: [kind, text, InFile()].
};

}  // namespace freshet::cli::server
