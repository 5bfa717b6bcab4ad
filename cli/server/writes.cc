// A request's body is decoded and admitted on its own thread. Only then does the engine get it.

#include <absl/strings/ascii.h>

#include <algorithm>

#include "cli/server/service.h"
#include "connectors/formats/csv/key_types.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/runtime/admission.h"

namespace freshet::cli::server {
namespace {

constexpr size_t kMostUploadWarnings = 10;
constexpr size_t kSampledKeys = 1000;

absl::StatusOr<Format> FormatOf(const Request& request, Format format) {
  const std::string type = absl::AsciiStrToLower(request.header("Content-Type"));
  const bool is_csv = type.starts_with("text/csv") || type.starts_with("text/tab-separated-values");
  format.name = request.name.empty() ? "changes" : "json";
  format.name = request.Parameter("format").value_or(is_csv ? "csv" : format.name);
  if (std::ranges::count(Format::Names(), format.name) == 0)
    return Invalid(UnknownName("format", format.name, Format::Names()));
  if (request.name.empty() && !NamesTables(format.Decoding().gives))
    return Invalid(format.name, " does not name its tables; post it to /v1/tables/NAME");

  Located parameters{.kind = Located::kMap, .place = {"the URL"}};
  for (const auto& [name, text] : request.parameters) {
    Located& setting = parameters.At(Located::From(Value::Text(name), parameters.place));
    const Located value = Located::From(Value::Text(text), parameters.place);
    if (request.parameters.count(name) == 1) {
      setting = value;
    } else {
      setting.kind = Located::kList;
      setting.items.push_back(value);
    }
  }
  std::vector<std::string> known = Format::SettingsOf(format.name);
  known.emplace_back("format");
  RETURN_IF_ERROR(parameters.ExpectSettings(Cat("the format ", format.name), known));
  RETURN_IF_ERROR(format.Read(Settings(parameters)));
  return format;
}

// A table that takes all of its own source's changes does not take all requests' too.
std::string NameInRequests(const TableSpec& table) {
  return table.from == kEveryTable ? table.name : table.name_in_changes();
}

// One body's changes, for the tables as they are at one time.
class Upload {
 public:
  explicit Upload(Service& service)
      : intakes(service.doors.Current()), clock_(service.clock), rejections_(service.rejections) {}

  // With no table named, each change names its own.
  absl::Status Decode(std::string_view body, Format format, const std::string& table,
                      const std::vector<Value>& held_keys) {
    Targets targets;
    for (uint32_t i = 0; i < intakes->size(); ++i) {
      const TableSpec& spec = (*intakes)[i].spec();
      if (table.empty() || table == spec.name)
        targets.push_back({table.empty() ? NameInRequests(spec) : kEveryTable, i, &spec});
    }
    if (intakes->empty())
      return absl::NotFoundError("there is no table yet; PUT /v1/tables/NAME makes one");
    if (targets.empty()) return absl::NotFoundError(UnknownTable(table, &TableSpec::name));

    const bool is_one_line = !body.empty() && body.find_first_of("\r\n") == body.npos;
    if (is_one_line && format.name == "csv")
      return Invalid("the CSV has one line, so no rows; curl keeps line breaks with --data-binary");
    constexpr size_t kUsualRecordBytes = 128;
    changes.reserve(body.size() / kUsualRecordBytes);
    format.csv.settled = std::make_shared<CsvOptions::Settled>();
    SettleAsHeldKeys(format, targets, [&](uint32_t) { return held_keys; });
    Admission admission(format.Decoding(), targets, *intakes);
    const std::unique_ptr<Splitter> splitter = format.NewSplitter(targets);
    const Projection everything;
    Batch batch{.needed = std::vector(intakes->size(), &everything), .file = "body"};
    while (!batch.ends_stream) {
      constexpr size_t kChunk = size_t{64} << 10;
      const std::span<char> room = splitter->Room(std::min(body.size(), kChunk));
      body.remove_prefix(body.copy(room.data(), room.size()));
      splitter->Filled(room.size());
      batch.ends_stream = body.empty();
      if (batch.ends_stream) splitter->End();
      if (const absl::Status cut = splitter->Cut(batch); !cut.ok()) return Invalid(MessageOf(cut));
      if (!batch.records.empty()) admission.Apply(batch);
      for (Record& record : batch.records) RETURN_IF_ERROR(Take(record));
      batch.records.clear();
      batch.texts.clear();
    }
    return begun_at_ == 0 ? absl::OkStatus()
                          : Reject({.position = {begun_at_}}, "a begin with no commit");
  }

  const Doors::Intakes intakes;
  std::vector<Change> changes;
  std::vector<int64_t> lines;  // By change.
  std::vector<std::string> warnings;

 private:
  std::string UnknownTable(const std::string& name,
                           const std::function<std::string(const TableSpec&)>& name_of) const {
    std::vector<std::string> names;
    for (const Intake& intake : *intakes) names.push_back(name_of(intake.spec()));
    return UnknownName("table", name, names);
  }

  // Marks that have an id are a database's, whose transaction may span several requests.
  absl::Status Take(Record& record) {
    const bool is_plain_mark = record.change.key.is_null();
    switch (record.kind) {
      case Record::kClock:
        if (const absl::Status verdict = clock_.Admit(record.change.doc); !verdict.ok())
          return Reject(record, MessageOf(verdict));
        [[fallthrough]];
      case Record::kChange:
        changes.push_back(std::move(record.change));
        lines.push_back(record.position.line);
        break;
      case Record::kBegin:
        if (is_plain_mark && std::exchange(begun_at_, record.position.line) != 0)
          return Reject(record, "a begin within a transaction");
        break;
      case Record::kCommit:
        if (is_plain_mark && std::exchange(begun_at_, 0) == 0)
          return Reject(record, "a commit with no begin");
        break;
      case Record::kRefused:
      case Record::kUnreadable:
        return Reject(record, record.problem);
      case Record::kUnknownTable:
        return Reject(record, UnknownTable(record.problem, NameInRequests));
      case Record::kWarning:
        if (warnings.size() < kMostUploadWarnings) warnings.push_back(record.problem);
        break;
      default:
        break;
    }
    return absl::OkStatus();
  }

  absl::Status Reject(const Record& record, const std::string& cause) const {
    const int64_t line = record.position.line;
    const bool has_table = record.kind == Record::kRefused;
    const std::string table = has_table ? (*intakes)[record.change.table].spec().name : "";
    rejections_.AddOfRequest({.kind = ErrorKind::kInvalidDocument,
                              .stage = table,
                              .message = cause,
                              .file = "request",
                              .line = line,
                              .record = Value::Text(record.raw)});
    return Refusal(400,
                   Cat("line ", line, has_table ? Cat(", table ", Quote(table)) : "", ": ", cause),
                   MakeObject({{"line", Value::Int(line)}}));
  }

  const ClockSource& clock_;
  Rejections& rejections_;
  int64_t begun_at_ = 0;
};

// The engine is not asked unless the format needs them.
absl::StatusOr<std::vector<Value>> SampleOfKeys(Service& service, const Format& format,
                                                const std::string& table) {
  const auto needs_them = [&](const Intake& intake) {
    return intake.spec().name == table && InfersKeyTypes(format, intake.spec());
  };
  if (std::ranges::none_of(*service.doors.Current(), needs_them)) return std::vector<Value>();
  return service.Ask<std::vector<Value>>([&](Floor& floor) {
    const std::optional<uint32_t> found = floor.engine().FindTable(table);
    return found ? floor.engine().Keys(*found, kSampledKeys) : std::vector<Value>();
  });
}

// Gives the number of rows that come too late, by the clock before the upload.
absl::StatusOr<int64_t> CheckAgainstClock(Floor& floor, Upload& upload) {
  int64_t late_rows = 0;
  for (size_t i = 0; i < upload.changes.size(); ++i) {
    Change& change = upload.changes[i];
    std::optional<std::string> warning;
    if (change.op == Change::kClock) {
      warning = floor.engine().WarningIfPast(change.doc.as_timestamp());
    } else if (std::optional<Error> late = floor.engine().TurnAwayIfLate(change)) {
      late->file = "request";
      late->line = upload.lines[i];
      RETURN_IF_ERROR(floor.Reject(*late));
      warning = Cat("the row comes too late: ", late->message);
      ++late_rows;
    }
    if (warning && upload.warnings.size() < kMostUploadWarnings)
      upload.warnings.push_back(Cat("line ", upload.lines[i], ": ", *warning));
  }
  return late_rows;
}

// Gives the answer, or null if the tables have changed since the upload was decoded.
absl::StatusOr<Value> Commit(Service& service, Floor& floor, Upload& upload,
                             const Receipts::Claim& claim) {
  if (upload.intakes != service.doors.Current()) return kNull;
  const bool is_empty = upload.changes.empty();
  Value answer = MakeObject({{"step", Value::Int(floor.engine().steps() + (is_empty ? 0 : 1))}});
  ASSIGN_OR_RETURN(const int64_t late_rows, CheckAgainstClock(floor, upload));
  if (late_rows > 0) answer.Set(Value::Text("late"), Value::Int(late_rows));
  if (!upload.warnings.empty()) answer.Set(Value::Text("warnings"), TextList(upload.warnings));
  if (is_empty) return answer;
  service.receipts.Add(claim, answer);
  RETURN_IF_ERROR(floor.Submit(upload.changes));
  return answer;
}

}  // namespace

absl::StatusOr<Reply> PostChanges(Service& service, const Request& request) {
  ASSIGN_OR_RETURN(const Format format, FormatOf(request, service.format));
  const size_t most_bytes = service.settings.max_body;
  const Quota::Lease room = service.body_bytes.Take(
      std::min(request.body_size.value_or(most_bytes), most_bytes), std::chrono::seconds(10));
  if (room == nullptr)
    return absl::UnavailableError("other writes take up all the room for bodies");
  ASSIGN_OR_RETURN(const std::string body,
                   request.read_body(most_bytes, "--max-body raises this limit"));
  ASSIGN_OR_RETURN(const Receipts::Claim claim, Receipts::Claim::Of(request, body));
  Value answer;
  while (answer.is_null()) {
    Upload upload(service);
    ASSIGN_OR_RETURN(const std::vector<Value> keys, SampleOfKeys(service, format, request.name));
    const absl::Status decoded = upload.Decode(body, format, request.name, keys);
    if (claim.key.empty()) RETURN_IF_ERROR(decoded);
    // A body that the tables now refuse may have been applied before they changed.
    const auto commit = [&](Floor& floor) -> absl::StatusOr<Value> {
      RETURN_IF_ERROR(decoded);
      return Commit(service, floor, upload, claim);
    };
    ASSIGN_OR_RETURN(answer, service.WriteOnce(claim, commit));
  }
  return Reply::Json(answer);
}

}  // namespace freshet::cli::server
