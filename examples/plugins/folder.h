// A data source over the JSON, CSV and gzip files under `root`. Of a .jsonl file it gives
// documents, and takes up to `most_steps` of the work that it is offered. Other files it gives as
// bytes.
#pragma once

#include <freshet/library.h>
#include <strings.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <span>

#include "json.h"

namespace examples {

class Folder {
 public:
  explicit Folder(const freshet::sdk::Settings& settings)
      : root_(std::filesystem::canonical(settings.Get("root"))),
        most_steps_(std::stoul(settings.Get("most_steps", "100"))) {}

  static std::string Redact(std::string_view /*name*/, std::string_view value) {
    return std::string(value);
  }

  bool IsResource(std::string_view path) const {
    const std::filesystem::path kind = KindOf(path);
    return std::filesystem::is_regular_file(Within(path)) &&
           (kind == ".json" || kind == ".jsonl" || kind == ".csv");
  }

  void List(std::string_view prefix, const freshet::sdk::Next& next) const {
    const std::string folder = std::filesystem::path(prefix) / "";
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root_)) {
      const std::string path = entry.path().lexically_relative(root_);
      if (path.starts_with(folder) && IsResource(path)) next(path);
    }
  }

  freshet::sdk::Reader Read(freshet_read& read) const {
    const std::string_view path = freshet::sdk::View(read.path);
    auto file = std::make_shared<std::ifstream>(Within(path), std::ios::binary);
    if (!*file) throw std::runtime_error("cannot open the file");
    file->exceptions(std::ios::badbit);
    if (path.ends_with(".jsonl")) {
      read.steps_taken = std::min(read.step_count, most_steps_);
      return
          [file, steps = std::span(read.steps, read.steps_taken)](const freshet::sdk::Next& next) {
            std::string line;
            if (std::getline(*file, line) && Narrow(line, steps)) next(line);
            return file->good();
          };
    }
    read.form = KindOf(path) == ".csv" ? FRESHET_CSV : FRESHET_JSON;
    read.is_gzip = path.ends_with(".gz") ? 1 : 0;
    return
        [file, chunk = std::string(size_t{64} << 10, 0)](const freshet::sdk::Next& next) mutable {
          file->read(chunk.data(), std::ssize(chunk));
          next({chunk.data(), static_cast<size_t>(file->gcount())});
          return file->good();
        };
  }

 private:
  static std::filesystem::path KindOf(const std::filesystem::path& path) {
    return (path.extension() == ".gz" ? path.stem() : path).extension();
  }

  std::filesystem::path Within(const std::filesystem::path& path) const {
    if (path.is_absolute() || std::ranges::count(path, "..") != 0)
      throw std::invalid_argument("the path leaves the root");
    return root_ / path;
  }

  // Only text and integers are compared here. To keep a document is never wrong.
  static bool Fails(const rapidjson::Value& doc, const freshet_step& select) {
    const rapidjson::Document wanted = Parse(freshet::sdk::View(select.value));
    const rapidjson::Value* found = nullptr;  // Of two fields with one name, the last counts.
    for (const auto& member : doc.GetObject()) {
      if (TextOf(member.name) == freshet::sdk::View(select.field)) found = &member.value;
    }
    if (found == nullptr ||
        !((found->IsString() && wanted.IsString()) || (found->IsInt64() && wanted.IsInt64())))
      return false;
    const std::strong_ordering order = wanted.IsString() ? TextOf(*found) <=> TextOf(wanted)
                                                         : found->GetInt64() <=> wanted.GetInt64();
    const std::string_view op = freshet::sdk::View(select.op);
    if (op == "!=") return std::is_eq(order);
    return std::is_eq(order) ? !op.ends_with('=') : !op.starts_with(std::is_lt(order) ? '<' : '>');
  }

  // A double may not be written again with the digits that it had.
  static bool HasDouble(const rapidjson::Value& value) {
    if (value.IsArray()) return std::any_of(value.Begin(), value.End(), HasDouble);
    if (!value.IsObject()) return value.IsDouble();
    return std::any_of(value.MemberBegin(), value.MemberEnd(),
                       [](const auto& member) { return HasDouble(member.value); });
  }

  static void Project(rapidjson::Value& doc, const freshet_step& project) {
    for (auto member = doc.MemberBegin(); member - doc.MemberEnd() != 0;) {
      const auto is_it = [&](freshet_bytes name) {
        return strcasecmp(name.data, member->name.GetString()) == 0;
      };
      member = std::any_of(project.fields, project.fields + project.field_count, is_it)
                   ? member + 1
                   : doc.EraseMember(member);
    }
  }

  // False to drop the line. One that is no document goes on, for the engine to report.
  static bool Narrow(std::string& line, std::span<const freshet_step> steps) {
    rapidjson::Document doc;
    if (steps.empty() || doc.Parse(line.data(), line.size()).HasParseError() || !doc.IsObject())
      return true;
    for (const freshet_step& step : steps) {
      if (step.kind == FRESHET_SELECT && Fails(doc, step)) return false;
      if (step.kind == FRESHET_PROJECT) Project(doc, step);
    }
    if (!HasDouble(doc)) line = Print(doc);
    return true;
  }

  std::filesystem::path root_;
  size_t most_steps_;
};

}  // namespace examples
