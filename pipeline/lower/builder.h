// Lowers one view's logical plan to operators.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "dbsp/operators/chain.h"
#include "dbsp/operators/consult.h"
#include "dbsp/operators/pairing.h"
#include "dbsp/operators/partitioned.h"
#include "dbsp/operators/recursion/arm.h"
#include "pipeline/lower/blueprint.h"
#include "pipeline/lower/unique_key.h"
#include "pipeline/plan/join_order.h"
#include "pipeline/plan/plan.h"
#include "pipeline/state/ledgers.h"

namespace freshet {
class AnswerJournal;
class Plugins;
}  // namespace freshet

namespace freshet::lower {

// Expressions that give a row's key, by which errors name it. Empty if the rows have none.
using Identity = std::vector<expr::ExprPtr>;

// Rows on their way: a stream, and the stages that will be fused after it once it is clear where
// the run of them ends.
struct Flow {
  dbsp::StreamPtr source;
  Identity source_identity;
  Identity identity;  // After the stages.
  // The same for flows that hold the same rows and never fail; empty for others.
  std::string signature;
  std::vector<dbsp::Stage> stages;
  std::vector<std::string> stage_notes;
  UniqueKey unique;  // After the stages.
  // A flow in a recursion's loop has no source. These come before its stages, and have notes too.
  std::vector<dbsp::Hop> hops;

  bool is_in_loop() const { return source == nullptr; }

  static Flow From(dbsp::StreamPtr stream, const Identity& identity, std::string signature = "") {
    return {std::move(stream), identity, identity, std::move(signature)};
  }
};

using Relations = std::map<std::string, Flow>;  // What each table and view shows.

// What a view's calls of plugins are built with, and the operators that they become.
struct PluginCalls {
  Plugins& plugins;  // It has all that the plans name.
  AnswerJournal* journal = nullptr;
  std::vector<std::weak_ptr<dbsp::Consult>> operators;
};

class Builder {
 public:
  Builder(Blueprint& blueprint, const Relations& relations, PluginCalls& calls, Ledgers& ledgers,
          std::string view, bool find_keys)
      : blueprint_(blueprint),
        relations_(relations),
        calls_(calls),
        ledgers_(ledgers),
        view_(std::move(view)),
        find_keys_(find_keys) {}

  Flow Build(const plan::Plan& plan);
  // Ends the flow's run of stages, so that its source holds its rows.
  const dbsp::StreamPtr& Seal(Flow& flow);
  dbsp::KeyByPtr KeyBy(Flow flow, dbsp::FunctionPtr key, std::string note,
                       const plan::Origin& origin, dbsp::Keying::Count count = dbsp::Keying::kOne,
                       dbsp::FunctionPtr payload = nullptr);

  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  template <class Op, class... Arguments>
  std::shared_ptr<Op> Add(std::string kind, std::vector<std::string> details,
                          Arguments&&... arguments) {
    return blueprint_.Add<Op>({view_, std::move(kind), std::move(details)},
                              std::forward<Arguments>(arguments)...);
  }
  dbsp::Site SiteOf(const plan::Origin& origin, const Identity& identity) const;
  void AddStage(Flow& flow, dbsp::Stage::Kind kind, dbsp::FunctionPtr function,
                const std::string& note, const plan::Origin& origin) const;
  void AddRemembered(Flow& flow, dbsp::Stage::Kind kind, dbsp::FunctionPtr function,
                     const std::string& note, const plan::Origin& origin);

  // `arguments` describe a row, after its sort keys.
  Flow AddPartitioned(std::string kind, std::vector<std::string> details, const Flow& input,
                      const plan::Origin& origin, const plan::Arrangement& rows,
                      const std::vector<dbsp::FunctionPtr>& arguments,
                      std::function<std::unique_ptr<dbsp::Partition>()> make);

  Flow Lower(const plan::Scan& scan, const plan::Plan& plan);
  Flow Lower(const plan::Values& values, const plan::Plan& plan);
  Flow Lower(const plan::Select& select, const plan::Plan& plan);
  Flow Lower(const plan::ClockSelect& select, const plan::Plan& plan);
  Flow Lower(const plan::Project& project, const plan::Plan& plan);
  Flow Lower(const plan::Unwind& unwind, const plan::Plan& plan);
  Flow Lower(const plan::Repeat& repeat, const plan::Plan& plan);
  Flow Lower(const plan::Group& group, const plan::Plan& plan);
  Flow Lower(const plan::Gather& gather, const plan::Plan& plan);
  Flow Lower(const plan::Top& top, const plan::Plan& plan);
  Flow Lower(const plan::Window& window, const plan::Plan& plan);
  Flow Lower(const plan::Transform& transform, const plan::Plan& plan);
  Flow Lower(const plan::Distinct& distinct, const plan::Plan& plan);
  Flow Lower(const plan::Union& all, const plan::Plan& plan);
  Flow Lower(const plan::Join& join, const plan::Plan& plan);
  Flow LowerAsOf(const plan::Join& join, const plan::Join::Nearest& nearest,
                 const plan::Plan& plan);
  Flow Lower(const plan::Recursion& recursion, const plan::Plan& plan);
  static Flow Lower(const plan::Loop& loop, const plan::Plan& plan);

  friend class JoinBuilder;

  Blueprint& blueprint_;
  const Relations& relations_;
  PluginCalls& calls_;
  Ledgers& ledgers_;
  std::string view_;
  bool find_keys_;
  std::vector<std::string> warnings_;
};

// "$.a, $.b"
std::string ListText(const std::vector<expr::ExprPtr>& exprs);
std::string KeyText(const std::vector<expr::ExprPtr>& parts);  // The same, or "nothing".
std::string_view FoldName(dbsp::Fold fold);
Identity IdentityOf(const std::vector<expr::Path>& key);

}  // namespace freshet::lower
