#include "pipeline/lower/plugin_advisor.h"

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"

namespace freshet::lower {
namespace {

Value StoredForm(const std::vector<Payload>& payloads) {
  Value list = Value::BlankList(payloads.size());
  for (size_t i = 0; i < payloads.size(); ++i)
    list.Edit()[i] = Value::List({payloads[i].value, Value::Bool(payloads[i].is_bytes)});
  return list;
}

Value StoredForm(const Answer& answer) {
  return Value::List({Value::Bool(answer.verdict == Answer::kDone), StoredForm(answer.outputs),
                      StoredForm(answer.rejects), Value::Text(answer.problem)});
}

Answer StoredAnswer(const Value& stored) {
  Answer answer = Answer::Not(stored[0].as_bool() ? Answer::kDone : Answer::kRefused,
                              std::string(stored[3].as_text()));
  for (const Value& each : stored[1].items())
    answer.outputs.push_back({each[0], each[1].as_bool()});
  for (const Value& each : stored[2].items())
    answer.rejects.push_back({each[0], each[1].as_bool()});
  return answer;
}

}  // namespace

std::vector<dbsp::Reply> PluginAdvisor::ReplyTo(std::span<const Value> docs, dbsp::Context& context,
                                                dbsp::Ledger::Page* page) {
  const bool is_active = setup_.plugin.is_active();
  std::vector<Answer> answers(docs.size());
  std::vector<size_t> open;
  for (size_t i = 0; i < docs.size(); ++i) {
    const Value& stored = page == nullptr ? kNull : page->Recall(docs[i]);
    if (stored.is_null()) {
      open.push_back(i);
    } else {
      answers[i] = StoredAnswer(stored);
    }
  }
  AskPlugin(docs, open, is_active, answers, context);
  std::vector<dbsp::Reply> replies;
  replies.reserve(docs.size());
  for (size_t i = 0; i < docs.size(); ++i) replies.push_back(ReplyOf(docs[i], answers[i], context));
  for (const size_t i : open) {
    replies[i].is_provisional = !is_active || answers[i].may_retry();
    if (page != nullptr && !replies[i].is_provisional) page->Note(docs[i], StoredForm(answers[i]));
  }
  return replies;
}

void PluginAdvisor::AskPlugin(std::span<const Value> docs, std::span<const size_t> open,
                              bool is_active, std::span<Answer> answers,
                              dbsp::Context& context) const {
  std::vector<Request> requests;
  std::vector<Answer*> asking;
  for (const size_t i : open) {
    Value scratch;
    const Value* argument =
        setup_.argument == nullptr ? &docs[i] : setup_.argument->Call(docs[i], scratch, context);
    if (argument == nullptr) answers[i] = Answer::Not(Answer::kRefused, context.failure);
    if (argument == nullptr || argument->is_null()) continue;
    if (is_active) {
      requests.push_back({{*argument}});
      asking.push_back(&answers[i]);
    } else {
      answers[i].outputs = {{*argument}};
    }
  }
  if (requests.empty()) return;
  std::vector<Answer> given = setup_.plugin.Ask(setup_.view, requests);
  for (size_t i = 0; i < given.size(); ++i) *asking[i] = std::move(given[i]);
}

absl::StatusOr<Value> PluginAdvisor::DocumentsIn(std::span<Payload> outputs,
                                                 const dbsp::Context& context) const {
  if (std::ssize(outputs) > context.max_expansion) return Invalid(context.ExpansionFailure());
  Value list = Value::BlankList(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    absl::StatusOr<Value> doc = outputs[i].Document();
    if (!doc.ok())
      return setup_.plugin.Signed(Invalid("its output is not JSON: ", MessageOf(doc.status())));
    if (setup_.argument == nullptr && !doc->is_object())
      return setup_.plugin.Signed(
          Invalid("its output is ", TypeName(doc->type()), ", not an object"));
    list.Edit()[i] = *std::move(doc);
  }
  return list;
}

dbsp::Reply PluginAdvisor::ReplyOf(const Value& doc, Answer& answer, dbsp::Context& context) const {
  absl::StatusOr<Value> outputs = answer.verdict == Answer::kDone
                                      ? DocumentsIn(answer.outputs, context)
                                      : Invalid(answer.problem);
  if (setup_.journal != nullptr) {
    setup_.journal->Note(setup_.salt, doc,
                         outputs.ok()
                             ? AnswerJournal::Outputs(std::in_place, outputs->items().begin(),
                                                      outputs->items().end())
                             : std::nullopt);
  }
  std::vector<Value> faults;
  const auto add_fault = [&](const Value& record, std::string problem) {
    context.failure = std::move(problem);
    faults.push_back(dbsp::MakeFault(setup_.site, doc, record, context));
  };
  for (const Payload& reject : answer.rejects) add_fault(reject.ForErrors(), answer.problem);
  dbsp::Reply reply;
  if (!outputs.ok()) {
    add_fault(doc, MessageOf(outputs.status()));
  } else if (setup_.argument == nullptr) {
    reply.rows = *std::move(outputs);
  } else {
    reply.rows = Value::List(
        {MakeObject({{plan::Transform::kRow, doc}, {plan::Transform::kOutputs, *outputs}})});
  }
  if (!faults.empty()) reply.faults = Value::List(faults);
  return reply;
}

}  // namespace freshet::lower
