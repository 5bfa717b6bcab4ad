#include "pipeline/reference/reference.h"

#include <algorithm>

#include "dbsp/operators/remember.h"
#include "dbsp/value/shape.h"
#include "pipeline/reference/operators.h"
#include "pipeline/reference/recursion.h"

namespace freshet {
namespace {

bool IsRowByRow(const plan::Plan& plan) {
  const bool linear = plan.As<plan::Select>() != nullptr || plan.As<plan::Project>() != nullptr ||
                      plan.As<plan::Unwind>() != nullptr;
  return linear && !plan.IsVolatile();
}

Value WithUnchanged(const Change& change, const Value& old) {
  Value doc = change.doc;
  if (change.unchanged.is_null() || old.is_null()) return doc;
  for (const Value& name : old.shape().names()) {
    const bool stays =
        change.unchanged.is_list()
            ? std::ranges::count(change.unchanged.items(), name.as_text(), &Value::as_text) != 0
            : change.doc.Find(name) == nullptr;
    if (stays && !old.Find(name)->is_null()) doc.Set(name, *old.Find(name));
  }
  return doc;
}

}  // namespace

void Reference::Apply(const Change& change) {
  TableContent& table = tables_[change.table];
  auto [moved_key, moved] = std::exchange(table.moved, {});
  if (change.op == Change::kTruncate) {
    table = {};
  } else if (!change.keyed && change.op == Change::kDelete) {
    const auto newest = std::find_if(table.bag.rbegin(), table.bag.rend(),
                                     [&](const Value& doc) { return Equal(doc, change.doc); });
    if (newest != table.bag.rend()) table.bag.erase(std::next(newest).base());
  } else if (!change.keyed) {
    table.bag.push_back(change.doc);
  } else if (change.op == Change::kDelete) {
    const bool repeats = !moved.is_null() && Equal(moved_key, change.key);
    if (change.moves) table.moved = {change.key, repeats ? moved : table.keyed[change.key]};
    table.keyed.erase(change.key);
  } else {
    Value& doc = table.keyed[change.key];
    const Value old = moved.is_null() || change.op != Change::kUpsert ? doc : moved;
    doc = WithUnchanged(change, old);
  }
}

std::map<std::string, Reference::Documents> Reference::Evaluate(const Spec& spec, Timestamp clock) {
  ++step_;
  for (uint32_t i = 0; i < spec.tables.size(); ++i) {
    if (const std::optional<Retention>& retention = spec.tables[i].retention) {
      const auto is_old = [&](const Value& doc) {
        const absl::StatusOr<Timestamp> time = retention->by.Read(doc);
        return time.ok() && time->micros + retention->micros <= clock.micros;
      };
      std::erase_if(tables_[i].bag, is_old);
      std::erase_if(tables_[i].keyed, [&](const auto& row) { return is_old(row.second); });
    }
    Documents& documents = shown_[spec.tables[i].name] = tables_[i].bag;
    for (const auto& [key, doc] : tables_[i].keyed) documents.push_back(doc);
  }
  context_.clock = clock;
  for (const ViewSpec& view : spec.views) {
    const Documents documents = Run(*view.plan);
    shown_[view.name] = view.key.empty() ? documents : Show(view, documents);
  }
  return std::exchange(shown_, {});
}

Reference::Documents Reference::Run(const plan::Plan& plan) {
  if (const auto* scan = plan.As<plan::Scan>()) return shown_.at(scan->name);
  if (plan.As<plan::Transform>() != nullptr) return RunTransform(plan);
  if (plan.As<plan::Loop>() != nullptr) return last_round_;
  if (plan.As<plan::Recursion>() != nullptr) return RunRecursion(plan);
  if (plan.IsVolatile()) return RunVolatile(plan);
  if (IsRowByRow(plan)) return RunRowByRow(plan);
  std::vector<Documents> inputs;
  inputs.reserve(plan.inputs.size());
  for (const plan::PlanPtr& input : plan.inputs) inputs.push_back(Run(*input));
  return reference::OnInputs(plan, inputs, context_);
}

// The limit on expansion counts all that one document becomes in a run of such operators.
Reference::Documents Reference::RunRowByRow(const plan::Plan& plan) {
  std::vector<const plan::Plan*> run;
  const plan::Plan* below = &plan;
  for (; IsRowByRow(*below); below = below->inputs[0].get()) run.insert(run.begin(), below);

  Documents out;
  for (const Value& start : Run(*below)) {
    Documents documents = {start};
    int64_t unwound = 0;
    for (const plan::Plan* node : run) {
      const auto* unwind = node->As<plan::Unwind>();
      for (const Value& doc : std::exchange(documents, {})) {
        const Value list =
            unwind == nullptr ? kNull : reference::ReadPath(unwind->path, doc, context_);
        if (list.is_list()) unwound += std::ssize(list.items());
        if (unwound > context_.max_expansion) break;
        const Documents results = reference::OnDocument(*node, doc, context_);
        documents.insert(documents.end(), results.begin(), results.end());
      }
    }
    if (unwound <= context_.max_expansion)
      out.insert(out.end(), documents.begin(), documents.end());
  }
  return out;
}

Reference::Documents Reference::RunVolatile(const plan::Plan& plan) {
  const Documents input = Run(*plan.inputs[0]);
  FirstSeen& seen = first_seen_[plan.origin.salt];
  const FirstSeen earlier = std::exchange(seen, {});
  Documents out;
  for (const Value& doc : input) {
    dbsp::Context context = context_;
    if (const auto found = earlier.find(doc); found != earlier.end()) context.clock = found->second;
    seen[doc] = context.clock;
    context.entropy = dbsp::EntropyFor(context.seed, plan.origin.salt, doc);
    std::ranges::copy(reference::OnDocument(plan, doc, context), std::back_inserter(out));
  }
  return out;
}

Reference::Documents Reference::RunTransform(const plan::Plan& plan) {
  using plan::Transform;
  Documents out;
  for (const Value& doc : Run(*plan.inputs[0])) {
    const AnswerJournal::Outputs* known =
        journal_ == nullptr ? nullptr : journal_->Find(plan.origin.salt, doc);
    if (known != nullptr && !known->has_value()) continue;
    const Documents outputs =
        known != nullptr ? **known : Documents{MakeObject({{"never asked about", doc}})};
    if (plan.As<Transform>()->argument == nullptr) {
      out.insert(out.end(), outputs.begin(), outputs.end());
    } else {
      out.push_back(
          MakeObject({{Transform::kRow, doc}, {Transform::kOutputs, Value::List(outputs)}}));
    }
  }
  return out;
}

Reference::Documents Reference::RunRecursion(const plan::Plan& plan) {
  const auto next = [&](const Documents& round) {
    const Documents outer = std::exchange(last_round_, round);
    Documents derived;
    for (const plan::PlanPtr& arm : std::span(plan.inputs).subspan(1))
      std::ranges::copy(Run(*arm), std::back_inserter(derived));
    last_round_ = outer;
    return derived;
  };
  return reference::Recursed(*plan.As<plan::Recursion>(), Run(*plan.inputs[0]), next,
                             context_.recursion);
}

Reference::Documents Reference::Show(const ViewSpec& view, const Documents& documents) {
  Standings& standings = standings_[view.name];
  Standings earlier = std::exchange(standings, {});
  for (const Value& doc : documents) ++standings[doc].copies;
  for (auto& [doc, standing] : standings)
    standing.step = standing.copies > earlier[doc].copies ? step_ : earlier[doc].step;

  // Added last, then greatest, then in its least spelling.
  const auto beats = [&](const Value& a, const Value& b) {
    if (standings[a].step != standings[b].step) return standings[a].step > standings[b].step;
    return Equal(a, b) ? CompareSpelled(a, b) < 0 : Compare(a, b) > 0;
  };
  std::map<Value, Value, ValueLess> winners;
  for (const Value& doc : documents) {
    Documents parts;
    for (const expr::Path& path : view.key)
      parts.push_back(reference::ReadPath(path, doc, context_));
    if (!view.null_is_a_key && std::ranges::all_of(parts, &Value::is_null)) continue;
    Value& winner = winners[Value::List(parts)];
    if (winner.is_null() || beats(doc, winner)) winner = doc;
  }
  Documents shown;
  for (const auto& [key, doc] : winners) shown.push_back(doc);
  return shown;
}

}  // namespace freshet
