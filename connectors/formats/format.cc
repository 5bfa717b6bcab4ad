#include "connectors/formats/format.h"

#include "connectors/formats/cdc/decoders.h"
#include "connectors/formats/csv/csv_decoder.h"
#include "connectors/formats/csv/csv_splitter.h"
#include "connectors/formats/json_decoder.h"
#include "connectors/formats/json_splitter.h"
#include "pipeline/spec/operator/objects.h"

namespace freshet {
namespace {

absl::Status ReadCsvOptions(const Settings& settings, CsvOptions& csv) {
  if (const Located* delimiter = settings.Find("delimiter")) {
    const std::string text =
        delimiter->text == "tab" || delimiter->text == "\\t" ? "\t" : delimiter->text;
    if (text.size() != 1 || text.find_first_of("\"\r\n") == 0)
      return delimiter->Refuse("delimiter is one character, or the word tab");
    csv.delimiter = text[0];
  }
  std::string mark;
  RETURN_IF_ERROR(settings.ReadChoice("decimal-mark", {".", ","}, mark));
  csv.decimal_mark = mark[0];
  RETURN_IF_ERROR(settings.Read("date-format", csv.date_format));
  if (!csv.date_format.empty() && csv.date_format.find('%') == std::string::npos) {
    return settings.Find("date-format")
        ->Refuse("date-format is written as for strptime, such as %d/%m/%Y or %m/%d/%Y");
  }
  RETURN_IF_ERROR(settings.Read("null-text", csv.null_texts));
  RETURN_IF_ERROR(settings.ReadSize("header-line", csv.header_line));
  return settings.Read("all-text", csv.all_text);
}

// `public.orders` and `orders` may be one table.
std::string WithoutQualifier(const std::string& name) { return name.substr(name.rfind('.') + 1); }

}  // namespace

std::vector<std::string> Format::Names() {
  return {"changes", "json", "csv", "debezium", "maxwell", "canal", "wal2json", "k8s"};
}

std::vector<std::string> Format::SettingsOf(const std::string& name) {
  if (name == "csv")
    return {"delimiter", "decimal-mark", "date-format", "null-text", "header-line", "all-text"};
  if (name == "debezium") return {"decimals", "time-unit"};
  return {};
}

absl::Status Format::Read(const Settings& settings) {
  if (name == "csv") return ReadCsvOptions(settings, csv);
  RETURN_IF_ERROR(settings.ReadChoice("decimals", {"base64", "text"}, debezium.decimals));
  return settings.ReadChoice("time-unit", {"ms", "us", "ns"}, debezium.time_unit);
}

std::unique_ptr<Splitter> Format::NewSplitter(const Targets& targets) const {
  if (name.empty()) return std::make_unique<ChunkSplitter>();
  if (name == "csv") return std::make_unique<CsvSplitter>(max_size, csv, targets);
  return std::make_unique<JsonSplitter>(max_size);
}

Module Format::Decoding() const {
  if (name.empty()) return {.gives = Carries::kBytes};
  Module module{.gives = Carries::kChanges};
  const auto decode_with = [&](auto make) {
    module.transform = [make,
                        format = *this](const Targets& targets) -> std::unique_ptr<Transform> {
      return make(format, targets);
    };
    return module;
  };
  if (name == "json") module.gives = Carries::kDocuments;
  if (name == "csv") module.gives = Carries::kRows;
  if (name == "csv") return decode_with(NewCsvDecoder);
  if (name == "json" || name == "changes") return decode_with(NewJsonDecoder);
  if (name == "k8s") {
    module.key = kubernetes::ObjectKey();
    module.stem = KubernetesStem;
    return decode_with(NewKubernetesDecoder);
  }
  module.stem = WithoutQualifier;
  if (name == "maxwell") return decode_with(NewMaxwellDecoder);
  if (name == "canal") return decode_with(NewCanalDecoder);
  module.has_unchanged = module.has_partial_deletes = true;
  return decode_with(name == "debezium" ? NewDebeziumDecoder : NewWal2JsonDecoder);
}

}  // namespace freshet
