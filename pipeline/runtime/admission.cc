#include "pipeline/runtime/admission.h"

#include <algorithm>

namespace freshet {
namespace {

using Records = std::vector<Record>;

// The end of the records that come from the same text as the first.
Records::iterator EndOfText(Records::iterator first) {
  while (first->more) ++first;
  return first + 1;
}

bool IsForTable(const Record& record) {
  return record.kind == Record::kChange || record.kind == Record::kRefused;
}

// The first refusal stands for the whole text.
void DropIfRefused(std::span<Record> text) {
  const auto refused = std::ranges::find(text, Record::kRefused, &Record::kind);
  if (refused == text.end()) return;
  for (Record& record : text) {
    if (&record != &*refused && IsForTable(record)) record.kind = Record::kNothing;
  }
}

// Both come from the same texts. Marks and reports are taken from `own` if it has them too.
void Interleave(Records& own, Records& other) {
  Records merged;
  for (auto a = own.begin(), b = other.begin(); a != own.end();) {
    const std::span<Record> first(a, EndOfText(a));
    const std::span<Record> second(b, EndOfText(b));
    a += std::ssize(first);
    b += std::ssize(second);
    const bool reported = first[0].kind == Record::kUnreadable;
    const bool known = std::ranges::any_of(second, IsForTable);
    const auto commit = std::ranges::find(first, Record::kCommit, &Record::kind);
    const auto take = [&](Record& record) { merged.emplace_back(std::move(record)).more = true; };
    const auto is_new_warning = [&](const Record& record) {
      return record.kind == Record::kWarning &&
             std::ranges::count(first, record.problem, &Record::problem) == 0;
    };
    for (Record& record : second) {
      if (is_new_warning(record)) take(record);
    }
    for (Record& record : std::span(first.begin(), commit)) {
      if (record.kind != Record::kUnknownTable || !known) take(record);
    }
    for (Record& record : second) {
      if (IsForTable(record) || (record.kind == Record::kUnreadable && !reported)) take(record);
    }
    std::for_each(commit, first.end(), take);
    merged.back().more = false;
  }
  own = std::move(merged);
}

}  // namespace

Admission::Admission(const Module& module, const Targets& targets, std::span<const Intake> intakes)
    : intakes_(intakes) {
  const auto overlap = [&](const Target& a, const Target& b) {
    return !NamesTables(module.gives) || a.name == kEveryTable || b.name == kEveryTable ||
           (module.stem ? module.stem(a.name) == module.stem(b.name) : a.name == b.name);
  };
  std::vector<Targets> shares;
  for (const Target& target : targets) {
    const auto free = std::ranges::find_if(shares, [&](const Targets& share) {
      return std::ranges::none_of(share, [&](const Target& each) { return overlap(each, target); });
    });
    (free == shares.end() ? shares.emplace_back() : *free).push_back(target);
  }
  for (const Targets& share : shares)
    decoders_.push_back(module.transform ? module.transform(share) : nullptr);
}

void Admission::Admit(Transform* decoder, Batch& batch) const {
  if (decoder != nullptr) decoder->Apply(batch);
  bool refused = false;
  for (Record& record : batch.records) {
    refused |= record.kind == Record::kRefused;
    if (record.kind != Record::kChange) continue;
    if (const absl::Status verdict = intakes_[record.change.table].Admit(record.change);
        !verdict.ok()) {
      record.kind = Record::kRefused;
      record.problem = MessageOf(verdict);
      refused = true;
    }
  }
  for (auto text = batch.records.begin(); refused && text != batch.records.end();
       text = EndOfText(text))
    DropIfRefused({text, EndOfText(text)});
}

// By halves, so that a record is not moved once for each decoder.
void Admission::AdmitByAll(std::span<const std::unique_ptr<Transform>> decoders,
                           Batch& batch) const {
  if (decoders.size() == 1) {
    Admit(decoders[0].get(), batch);
    return;
  }
  Batch again{.needed = batch.needed, .records = batch.records, .layout = batch.layout};
  AdmitByAll(decoders.first(decoders.size() / 2), batch);
  AdmitByAll(decoders.subspan(decoders.size() / 2), again);
  batch.texts.splice(batch.texts.end(), again.texts);
  Interleave(batch.records, again.records);
}

}  // namespace freshet
