#include "pipeline/durable/parcel.h"

#include "dbsp/value/shape.h"

namespace freshet::durable {
namespace {

std::string TextIn(const Value& object, std::string_view name) {
  return std::string(FieldOf(object, name).as_text());
}

Value StoredError(const Error& error) {
  return MakeObject({{"kind", Value::Int(static_cast<int64_t>(error.kind))},
                     {"stage", Value::Text(error.stage)},
                     {"of_stage", Value::Bool(error.is_of_stage)},
                     {"operator", Value::Text(error.op)},
                     {"key", error.key},
                     {"message", Value::Text(error.message)},
                     {"file", Value::Text(error.file)},
                     {"line", Value::Int(error.line)},
                     {"record", error.record}});
}

Error ErrorFrom(const Value& stored, int64_t copies) {
  return {.kind = static_cast<ErrorKind>(FieldOf(stored, "kind").as_int()),
          .stage = TextIn(stored, "stage"),
          .is_of_stage = FieldOf(stored, "of_stage").as_bool(),
          .op = TextIn(stored, "operator"),
          .key = FieldOf(stored, "key"),
          .message = TextIn(stored, "message"),
          .file = TextIn(stored, "file"),
          .line = FieldOf(stored, "line").as_int(),
          .record = FieldOf(stored, "record"),
          .copies = copies};
}

// One flat list, of each delta's key, document and copies.
Value StoredDeltas(std::span<const Delta> deltas) {
  Value list = Value::BlankList(3 * deltas.size());
  auto item = list.Edit().begin();
  for (const Delta& delta : deltas) {
    *item++ = delta.key;
    *item++ = delta.doc;
    *item++ = Value::Int(delta.copies);
  }
  return list;
}

std::vector<Delta> DeltasFrom(const Value& stored) {
  std::vector<Delta> deltas;
  for (size_t i = 0; i < stored.items().size(); i += 3)
    deltas.push_back({stored[i], stored[i + 1], stored[i + 2].as_int()});
  return deltas;
}

Value StoredStep(const StepResult& step) {
  std::vector<Value> views;
  const auto add = [&](const ViewChange& change) {
    views.push_back(
        Value::List({Value::Text(change.view), Value::Bool(change.keyed),
                     StoredDeltas(change.deltas.deletes), StoredDeltas(change.deltas.upserts)}));
  };
  std::ranges::for_each(step.views, add);
  add(ErrorsAsView(step));
  return Value::List({Value::Int(step.step), Value::Of(step.clock), Value::List(views)});
}

StepResult StepFrom(const Value& stored) {
  StepResult step{.step = stored[0].as_int(), .clock = stored[1].as_timestamp()};
  for (const Value& view : stored[2].items()) {
    step.views.push_back({std::string(view[0].as_text()),
                          view[1].as_bool(),
                          {DeltasFrom(view[2]), DeltasFrom(view[3])}});
  }
  SetErrors(step.views.back().deltas, step);
  step.views.pop_back();
  return step;
}

Value StoredRecord(const Record& record) {
  const Change& change = record.change;
  return Value::List({Value::Int(record.kind), Value::Bool(record.more), Value::Text(record.raw),
                      Value::Text(record.problem), Value::Int(change.op), change.doc,
                      Value::Bool(change.keyed), change.key});
}

// Its text lies in the stored form.
Record RecordFrom(const Value& stored) {
  return {.kind = static_cast<Record::Kind>(stored[0].as_int()),
          .more = stored[1].as_bool(),
          .change = {.op = static_cast<Change::Op>(stored[4].as_int()),
                     .keyed = stored[6].as_bool(),
                     .doc = stored[5],
                     .key = stored[7]},
          .raw = stored[2].as_text(),
          .problem = std::string(stored[3].as_text())};
}

absl::Status DeliverStored(const Value& item, std::span<const Outlet> outlets, Dispatcher& sinks) {
  if (const Value* error = item.Find("rejected"))
    return sinks.WriteRejected(FieldOf(item, "step").as_int(), ErrorFrom(*error, 1));
  const auto outlet = std::ranges::find(outlets, TextIn(item, "to"), &Outlet::stage);
  if (outlet == outlets.end()) return absl::OkStatus();
  std::vector<Record> records;
  std::ranges::transform(FieldOf(item, "records").items(), std::back_inserter(records), RecordFrom);
  return sinks.WriteRecords(outlet - outlets.begin(), records,
                            static_cast<Carries>(FieldOf(item, "carries").as_int()));
}

}  // namespace

ViewChange ErrorsAsView(const StepResult& step) {
  ViewChange change{kErrorsChannel};
  for (const Error& error : step.resolved)
    change.deltas.deletes.push_back({kNull, StoredError(error), error.copies});
  for (const Error& error : step.errors)
    change.deltas.upserts.push_back({kNull, StoredError(error), error.copies});
  return change;
}

void SetErrors(const Deltas& deltas, StepResult& step) {
  step.resolved.clear();
  step.errors.clear();
  for (const Delta& delta : deltas.deletes)
    step.resolved.push_back(ErrorFrom(delta.doc, delta.copies));
  for (const Delta& delta : deltas.upserts)
    step.errors.push_back(ErrorFrom(delta.doc, delta.copies));
}

void Parcel::AddRejection(int64_t in_step, const Error& error) {
  before_step.push_back(
      MakeObject({{"rejected", StoredError(error)}, {"step", Value::Int(in_step)}}));
}

void Parcel::AddRecords(const std::string& stage, std::span<const Record> records,
                        Carries carries) {
  Value list = Value::BlankList(records.size());
  std::ranges::transform(records, list.Edit().begin(), StoredRecord);
  before_step.push_back(MakeObject({{"to", Value::Text(stage)},
                                    {"carries", Value::Int(static_cast<int64_t>(carries))},
                                    {"records", std::move(list)}}));
}

absl::Status Parcel::Deliver(std::span<const Outlet> outlets, Dispatcher& sinks) {
  for (const Value& item : before_step) RETURN_IF_ERROR(DeliverStored(item, outlets, sinks));
  if (!step) return absl::OkStatus();
  sinks.CountErrors(*step);
  for (const Outlet& outlet : outlets) {
    const auto own = in_place_of_step.find(outlet.stage);
    RETURN_IF_ERROR(sinks.WriteTo(outlet, own == in_place_of_step.end() ? *step : own->second));
  }
  return absl::OkStatus();
}

dbsp::Posting Parcel::ToPosting() const {
  ObjectBuilder others;
  for (const auto& [stage, own] : in_place_of_step) others.Set(Value::Text(stage), StoredStep(own));
  return {Value::Int(number), Value::List({Value::List(before_step),
                                           step ? StoredStep(*step) : kNull, others.Finish()})};
}

Parcel Parcel::From(const dbsp::Posting& entry) {
  const Value& stored = entry.value;
  Parcel parcel{.number = entry.key.as_int()};
  parcel.before_step.assign(stored[0].items().begin(), stored[0].items().end());
  if (!stored[1].is_null()) parcel.step = StepFrom(stored[1]);
  for (size_t i = 0; i < stored[2].items().size(); ++i)
    parcel.in_place_of_step.emplace(stored[2].shape().names()[i].as_text(), StepFrom(stored[2][i]));
  return parcel;
}

void Parcel::AddToLog(Archive& archive) const {
  const dbsp::Posting entry = ToPosting();
  archive.Post({Collection::kLog}, {&entry, 1});
}

void Parcel::EraseFromLog(Archive& archive) const {
  archive.Set({Collection::kLog}, Value::Int(number), kNull);
}

absl::StatusOr<std::vector<Parcel>> Parcel::ReadLog(Archive& archive) {
  std::vector<Parcel> parcels;
  RETURN_IF_ERROR(archive.Read({Collection::kLog}, [&](const dbsp::Posting& entry) {
    parcels.push_back(From(entry));
    return absl::OkStatus();
  }));
  return parcels;
}

}  // namespace freshet::durable
