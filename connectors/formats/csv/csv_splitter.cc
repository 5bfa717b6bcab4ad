#include "connectors/formats/csv/csv_splitter.h"

#include <algorithm>

#include "connectors/formats/destination.h"
#include "expr/json/writer.h"

namespace freshet {
namespace {

std::string_view WhyNoHeaderIn(std::string_view sample) {
  return sample.starts_with('{') || sample.starts_with('[')
             ? "this looks like JSON, but it is read as the format csv"
             : "there is no header; a quote may be left open, or header-line be past the end";
}

// Those that do not declare the column. If all do, the first still keeps how its cells are written.
std::vector<std::string> TablesThatSettle(const Targets& targets, const Value& column) {
  std::vector<std::string> tables;
  for (const Target& target : targets) {
    if (!DeclaredType(target.spec, column)) tables.push_back(target.spec->name);
  }
  if (tables.empty() && !targets.empty()) tables.push_back(targets[0].spec->name);
  return tables;
}

}  // namespace

absl::Status CsvSplitter::Cut(Batch& batch) {
  if (layout_ == nullptr) RETURN_IF_ERROR(Sample(batch));
  batch.layout = layout_;
  return layout_ == nullptr ? absl::OkStatus() : Splitter::Cut(batch);
}

void CsvSplitter::JumpTo(const Position& a_break) {
  Splitter::JumpTo(a_break);
  scanner_ = RowScanner(layout_->delimiter);
  after_return_ = false;
}

// The sample is the same however the chunks fall, unless a live input pauses within it.
absl::Status CsvSplitter::Sample(Batch& batch) {
  if (!SkipByteOrderMark()) return absl::OkStatus();
  const std::string_view sample = rest().substr(0, sample_size_);
  const bool is_full = rest().size() > sample_size_;
  if (!is_full && !ended_ && (paused_at_ != end_ || std::exchange(sampled_, end_) == end_))
    return absl::OkStatus();
  absl::StatusOr<CsvLayout> layout = CsvLayout::Of(sample, ended_ && !is_full, options_);
  if (!layout.ok()) return Invalid(batch.file, ":", MessageOf(layout.status()));
  if (!layout->has_rows && is_full && sample_size_ <= limit_.bytes) {
    sample_size_ *= 2;
    return Sample(batch);
  }
  if (!layout->has_rows && !is_full && !ended_) return absl::OkStatus();
  if (layout->columns.empty() &&
      (sample.find('"') != sample.npos || options_.header_line > 0 || is_full))
    return Invalid(batch.file, ": ", WhyNoHeaderIn(sample));

  if (layout->has_title) {
    batch.records.push_back({.kind = Record::kWarning,
                             .position = {layout->header_line},
                             .problem = "this line is read as the header, and those above it as a "
                                        "title; the setting header-line names another"});
  }
  for (CsvColumn& column : layout->columns) {
    if (const absl::Status agreed = AgreeWithEarlierFiles(column); !agreed.ok())
      return Invalid(batch.file, ": ", MessageOf(agreed));
    RETURN_IF_ERROR(Review(column, batch));
  }
  scanned_ = start_ += layout->columns.empty() ? sample.size() : layout->header_end;
  line_ = layout->header_line + std::ranges::count(layout->header, '\n');
  scanner_ = RowScanner(layout->delimiter);
  layout_ = std::make_shared<const CsvLayout>(*std::move(layout));
  return absl::OkStatus();
}

// A table's column has one type in all its files. Numbers compare by value, as times do, so each
// file may have its own kind of those.
absl::Status CsvSplitter::AgreeWithEarlierFiles(CsvColumn& column) const {
  const std::string name(column.name.as_text());
  const std::string* decisive = nullptr;
  const std::vector<std::string> tables = TablesThatSettle(targets_, column.name);
  for (const std::string& table : tables) {
    const auto earlier = options_.settled->find({table, name});
    if (earlier == options_.settled->end()) continue;
    const bool differs = FamilyOf(earlier->second.type) != FamilyOf(column.cells.type);
    if (decisive != nullptr && differs) {
      return Invalid("earlier files have given the column ", Quote(name), " one type in table ",
                     Quote(*decisive), " and another in ", Quote(table), "; declare it in one");
    }
    if (decisive == nullptr && (!column.is_sampled || differs))
      column = {column.name, earlier->second};
    decisive = &table;
  }
  if (decisive == nullptr && !column.is_sampled) return absl::OkStatus();
  for (const std::string& table : tables)
    options_.settled->try_emplace({table, name}, column.cells);
  return absl::OkStatus();
}

// What the sample leaves open is no matter where each table declares the column's type.
absl::Status CsvSplitter::Review(const CsvColumn& column, Batch& batch) const {
  const auto declares = [&](const Target& target) {
    return DeclaredType(target.spec, column.name).has_value();
  };
  const auto takes_text = [&](const Target& target) {
    return DeclaredType(target.spec, column.name) == Type::kText;
  };
  if (!column.doubt.empty() && !std::ranges::all_of(targets_, takes_text))
    return Invalid(batch.file, ":", column.doubt);
  if (!column.doubt.empty() && targets_.empty())
    batch.records.push_back({.kind = Record::kWarning, .problem = Cat("line ", column.doubt)});
  if (!column.note.empty() && (targets_.empty() || !std::ranges::all_of(targets_, declares)))
    batch.records.push_back({.kind = Record::kWarning, .problem = column.note});
  return absl::OkStatus();
}

bool CsvSplitter::SkipToRecord() {
  for (; start_ < end_; scanned_ = ++start_) {
    const char c = buffer_[start_];
    if (c == '\r' || (c == '\n' && !after_return_)) ++line_;
    after_return_ = c == '\r';
    if (c != '\r' && c != '\n') return true;
  }
  return false;
}

bool CsvSplitter::Scan() {
  scanned_ = start_ + scanner_.FindEnd(rest(), scanned_ - start_, line_);
  return scanned_ < end_;
}

}  // namespace freshet
