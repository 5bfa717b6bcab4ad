#include "connectors/formats/csv/csv_decoder.h"

#include <algorithm>

#include "connectors/formats/csv/layout.h"
#include "connectors/formats/csv/rows.h"
#include "connectors/formats/destination.h"
#include "expr/json/writer.h"

namespace freshet {
namespace {

std::string_view HintFor(const CellType& cells, std::string_view cell) {
  const bool is_time = cells.type == Type::kDate || cells.type == Type::kTimestamp;
  if (is_time && (cells.is_declared || cells.is_of_held_keys))
    return "; the setting date-format says how dates are written";
  if (!is_time && NumberTypeOf(cell, cells.decimal_mark == ',' ? '.' : ',') &&
      cell.find(',') != cell.npos)
    return "; the setting decimal-mark says how numbers are written";
  if (cells.is_of_held_keys)
    return ", as the table's keys are; for another type, empty the table and declare the column";
  return cells.is_declared ? "" : ", as the first rows have; declare its type under columns";
}

class CsvDecoder final : public Transform {
 public:
  CsvDecoder(const Format& format, const Targets& targets)
      : options_(format.csv), table_(Destination::Of(targets)[0]) {}

  void Apply(Batch& batch) override {
    if (batch.layout == nullptr) return;  // No row comes before it.
    const Projection& needed = table_.NeededIn(batch.needed);
    if (batch.layout != layout_ || &needed != needed_) {
      layout_ = std::static_pointer_cast<const CsvLayout>(batch.layout);
      needed_ = &needed;
      Prepare();
    }
    const bool is_utf8 = IsUtf8(AllRows(batch));
    for (Record& record : batch.records) {
      if (record.kind != Record::kRaw) continue;
      const absl::Status status =
          is_utf8 || IsUtf8(record.raw) ? Decode(record) : Invalid(kNotUtf8);
      if (!status.ok()) MarkUnreadable(record, status);
    }
  }

 private:
  static constexpr size_t kUnread = SIZE_MAX;

  struct Reader {
    size_t column;
    CellType cells;
    size_t slot;  // In the document, or kUnread.
  };

  // The rows lie in one buffer, in order. Other records, such as a warning, may have no text.
  static std::string_view AllRows(const Batch& batch) {
    const auto is_row = [](const Record& record) { return record.kind == Record::kRaw; };
    const auto first = std::ranges::find_if(batch.records, is_row);
    if (first == batch.records.end()) return "";
    const auto last = std::find_if(batch.records.rbegin(), batch.records.rend(), is_row);
    return {first->raw.begin(), last->raw.end()};
  }

  CellType TypeOf(const CsvColumn& column) const {
    CellType cells = column.cells;
    if (const std::optional<Type> declared = DeclaredType(table_.spec, column.name)) {
      cells.type = *declared;
      cells.is_declared = true;
      cells.is_of_held_keys = false;
      if (options_.decimal_mark != 0) cells.decimal_mark = options_.decimal_mark;
      if (!options_.date_format.empty()) cells.date_format = options_.date_format;
    }
    return cells;
  }

  void Prepare() {
    parser_.emplace(layout_->delimiter);
    std::vector<Value> names;
    bool fits_projection = !needed_->all();
    for (const CsvColumn& column : layout_->columns) {
      if (needed_->all() || needed_->ForField(column.name) != nullptr) names.push_back(column.name);
      fits_projection &= needed_->all() || !needed_->IsOtherSpelling(column.name.as_text());
    }
    shape_ = fits_projection ? Shape::Fixed(needed_->shape().names()) : Shape::Fixed(names);
    readers_.clear();
    for (size_t i = 0; i < layout_->columns.size(); ++i) {
      const size_t slot = shape_->SlotOf(layout_->columns[i].name);
      Reader reader{i, TypeOf(layout_->columns[i]), slot == shape_->size() ? kUnread : slot};
      if (reader.slot != kUnread || reader.cells.type != Type::kText)
        readers_.push_back(std::move(reader));
    }
  }

  absl::Status Decode(Record& record) {
    if (!parser_->Parse(record.raw)) return Invalid("a quote in the row is never closed");
    const std::span<const Cell> cells = parser_->cells();
    const size_t width = parser_->width();
    // Files that were joined have a header at each start.
    if ((width == 0 && (cells.size() > 1 || cells.empty() || !cells[0])) || IsHeader(record.raw)) {
      record.kind = Record::kNothing;
      return absl::OkStatus();
    }
    if (width > layout_->columns.size() || cells.size() < layout_->columns.size())
      return WrongWidth(cells.size());
    Value doc = Value::BlankObject(*shape_);
    const std::span<Value> fields = doc.Edit();
    for (const Reader& reader : readers_) {
      const Cell& cell = cells[reader.column];
      if (IsNull(cell, reader.cells)) continue;
      if (reader.cells.type == Type::kText) {
        fields[reader.slot] = Value::PaddedText(*cell);
        continue;
      }
      if (reader.slot == kUnread && reader.cells.SurelyFits(*cell)) continue;
      std::optional<Value> value = reader.cells.ReadExactly(*cell);
      if (!value && table_.spec != nullptr) return Misfit(reader, *cell);
      if (reader.slot != kUnread)
        fields[reader.slot] = value ? *std::move(value) : Value::Text(*cell);
    }
    table_.Address(record, "");
    record.change.doc = std::move(doc);
    return absl::OkStatus();
  }

  bool IsHeader(std::string_view row) const {
    if (row.starts_with(kByteOrderMark)) row.remove_prefix(kByteOrderMark.size());
    return row == layout_->header && layout_->columns.size() > 1;
  }

  bool IsNull(const Cell& cell, const CellType& cells) const {
    return !cell || (cell->empty() && cells.type != Type::kText) ||
           std::ranges::find(options_.null_texts, *cell) != options_.null_texts.end();
  }

  absl::Status WrongWidth(size_t cells) const {
    const std::string row = Cat("the row has ", cells, cells == 1 ? " cell" : " cells");
    if (layout_->header_line == 0)
      return Invalid(row, ", and the setting columns has ", layout_->columns.size());
    return Invalid(row, ", and the header on line ", layout_->header_line, " has ",
                   layout_->columns.size(),
                   "; the settings delimiter and header-line say how the file is laid out");
  }

  absl::Status Misfit(const Reader& reader, std::string_view cell) const {
    const Type type = reader.cells.type;
    return Invalid("column ", Excerpt(layout_->columns[reader.column].name), ": ", Quote(cell),
                   " is not ", type == Type::kNull ? "JSON" : TypeName(type),
                   HintFor(reader.cells, cell));
  }

  CsvOptions options_;
  Destination table_;
  std::shared_ptr<const CsvLayout> layout_;
  const Projection* needed_ = nullptr;

  // For those two.
  std::optional<RowParser> parser_;
  Shape::Ref shape_;
  std::vector<Reader> readers_;
};

}  // namespace

std::unique_ptr<Transform> NewCsvDecoder(const Format& format, const Targets& targets) {
  return std::make_unique<CsvDecoder>(format, targets);
}

}  // namespace freshet
