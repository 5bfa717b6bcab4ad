// Puts a plan's documents to a plugin, and makes rows and faults of its answers.
#pragma once

#include "dbsp/operators/consult.h"
#include "pipeline/plan/plan.h"
#include "pipeline/plugins/journal.h"
#include "pipeline/plugins/plugin.h"

namespace freshet::lower {

class PluginAdvisor final : public dbsp::Advisor {
 public:
  struct Setup {
    Plugin& plugin;
    std::string view;
    dbsp::Site site;
    dbsp::FunctionPtr argument;  // As in a plan::Transform.
    uint64_t salt = 0;
    AnswerJournal* journal = nullptr;
  };

  explicit PluginAdvisor(Setup setup) : setup_(std::move(setup)) {}

  // While the plugin is inactive, each document passes as it is, provisionally.
  std::vector<dbsp::Reply> ReplyTo(std::span<const Value> docs, dbsp::Context& context,
                                   dbsp::Ledger::Page* page) override;
  uint64_t news() const override { return setup_.plugin.recoveries(); }

 private:
  // Of those that are `open`.
  void AskPlugin(std::span<const Value> docs, std::span<const size_t> open, bool is_active,
                 std::span<Answer> answers, dbsp::Context& context) const;
  dbsp::Reply ReplyOf(const Value& doc, Answer& answer, dbsp::Context& context) const;
  absl::StatusOr<Value> DocumentsIn(std::span<Payload> outputs, const dbsp::Context& context) const;

  Setup setup_;
};

}  // namespace freshet::lower
