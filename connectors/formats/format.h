// The input formats: their names and settings, and how each is cut up and decoded.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/formats/csv/cells.h"
#include "connectors/formats/splitter.h"
#include "expr/json/reader.h"
#include "pipeline/runtime/module.h"
#include "pipeline/spec/settings.h"

namespace freshet {

// What is unset is found from the first rows.
struct CsvOptions {
  std::optional<char> delimiter;
  char decimal_mark = 0;
  std::string date_format;
  std::vector<std::string> null_texts;
  size_t header_line = 0;
  bool all_text = false;
  // By table and column, what earlier files were read as. Copies of the options share it.
  using Settled = std::map<std::pair<std::string, std::string>, CellType>;
  std::shared_ptr<Settled> settled = std::make_shared<Settled>();
};

// For events that have no schema.
struct DebeziumOptions {
  std::string decimals;   // `base64` or `text`.
  std::string time_unit;  // `ms`, `us` or `ns`.
};

struct Format {
  std::string name;  // Empty for bare bytes.
  SizeLimit max_size;
  size_t max_depth = kDefaultMaxDepth;
  CsvOptions csv;
  DebeziumOptions debezium;

  static std::vector<std::string> Names();
  static std::vector<std::string> SettingsOf(const std::string& name);
  absl::Status Read(const Settings& settings);  // Those of its name.

  // Whether a record is whole only with the line end after it. JSON has its own brackets.
  bool needs_line_end() const { return name.empty() || name == "csv"; }
  // `targets` are all the tables that it will be decoded for.
  std::unique_ptr<Splitter> NewSplitter(const Targets& targets) const;
  // Of a stage that decodes the splitter's records.
  Module Decoding() const;
};

}  // namespace freshet
