#include <absl/strings/str_format.h>

#include <filesystem>

#include "bench/suites/measure.h"
#include "bench/suites/process.h"
#include "cli/answers.h"
#include "cli/console.h"
#include "expr/located.h"

namespace freshet::cli {
namespace {

using suites::Figure;
using suites::Suite;
using suites::Workload;

// The suites that are named, or all, each with only the views that are asked for.
absl::StatusOr<std::vector<Suite>> ChooseSuites(const BenchArguments& arguments) {
  const std::vector<Suite> all = suites::AllSuites();
  std::vector<Suite> chosen;
  if (arguments.suites.empty()) chosen = all;
  for (const std::string& name : arguments.suites) {
    const auto suite = std::ranges::find(all, name, &Suite::name);
    if (suite == all.end()) {
      std::vector<std::string> names(all.size());
      std::ranges::transform(all, names.begin(), &Suite::name);
      return Invalid(UnknownName("suite", name, names));
    }
    chosen.push_back(*suite);
  }
  if (arguments.views.empty()) return chosen;

  std::vector<std::string> known;
  for (Suite& suite : chosen) {
    known.insert(known.end(), suite.views.begin(), suite.views.end());
    std::erase_if(suite.views, [&](const std::string& view) {
      return std::ranges::count(arguments.views, view) == 0;
    });
  }
  for (const std::string& view : arguments.views) {
    if (std::ranges::count(known, view) == 0) return Invalid(UnknownName("view", view, known));
  }
  std::erase_if(chosen, [](const Suite& suite) { return suite.views.empty(); });
  return chosen;
}

// Prints each view's figures as soon as they are known: a JSON line, or a row of its suite's table.
class FigurePrinter {
 public:
  explicit FigurePrinter(bool json) : json_(json) {}

  absl::Status Print(const std::string& suite, const std::string& view,
                     const std::vector<Figure>& figures) {
    std::string members;
    std::string heading = absl::StrFormat("%-20s", suite);
    std::string row = absl::StrFormat("  %-18s", view);
    for (const auto& [name, value, places] : figures) {
      const int width = std::max(8, static_cast<int>(name.size()));
      members += absl::StrFormat(R"(,"%s":%.*f)", name, places, value);
      heading += absl::StrFormat("  %*s", width, name);
      row += absl::StrFormat("  %*.*f", width, places, value);
    }
    if (json_)
      return PrintText(Cat(R"({"suite":")", suite, R"(","view":")", view, '"', members, "}\n"));
    if (heading != heading_) row = Cat(heading_.empty() ? "" : "\n", heading, "\n", row);
    heading_ = heading;
    return PrintText(row + "\n");
  }

 private:
  bool json_;
  std::string heading_;
};

class Bench {
 public:
  Bench(const BenchArguments& arguments, Console& console)
      : arguments_(arguments), console_(console), printer_(arguments.output == "json") {}

  absl::StatusOr<ExitStatus> Run() {
    ASSIGN_OR_RETURN(const std::vector<Suite> chosen, ChooseSuites(arguments_));
    const std::optional<std::string>& folder =
        arguments_.write ? arguments_.write : arguments_.from;
    if (folder) {
      const std::string flag = arguments_.write ? "--write" : "--from";
      if (chosen.size() != 1) return Invalid(flag, " takes one suite; name it");
      if (folder->empty()) return Invalid(flag, " needs the name of a folder");
      if (arguments_.from && !std::filesystem::is_directory(*folder))
        return Invalid("--from ", *folder, ": there is no such folder");
    }
    suites::CatchInterrupts();
    for (const Suite& suite : chosen) {
      const Workload whole{.size = arguments_.size.value_or(suite.default_size),
                           .seed = arguments_.seed,
                           .views = suite.views,
                           .folder = {folder.value_or("")}};
      for (const Workload& workload : suite.Split(whole))
        RETURN_IF_ERROR(arguments_.write ? Write(suite, workload) : RunWorkload(suite, workload));
    }
    return failed_ ? kFailed : kDone;
  }

 private:
  static absl::Status Write(const Suite& suite, const Workload& workload) {
    return suites::RunApart([&] { return suite.Write(workload); });
  }

  absl::Status RunWorkload(const Suite& suite, Workload workload) {
    return suites::WithTemporaryFolder([&](const std::string& scratch) {
      if (!arguments_.from) {
        workload.folder = {scratch};
        RETURN_IF_ERROR(Write(suite, workload));
      }
      for (const std::string& view : workload.views) {
        const suites::Trial trial{view, scratch + "/deltas.jsonl", arguments_.repeat,
                                  arguments_.workers};
        RETURN_IF_ERROR(Report(suite.name, view, suites::Measure(suite, workload, trial)));
      }
      return absl::OkStatus();
    });
  }

  // A view that fails does not keep the others from running.
  absl::Status Report(const std::string& suite, const std::string& view,
                      const absl::StatusOr<std::vector<Figure>>& figures) {
    if (figures.ok()) return printer_.Print(suite, view, *figures);
    if (absl::IsAborted(figures.status())) return figures.status();
    console_.Say(Cat(suite, " ", view, ": ", MessageOf(figures.status())));
    failed_ = true;
    return absl::OkStatus();
  }

  const BenchArguments& arguments_;
  Console& console_;
  FigurePrinter printer_;
  bool failed_ = false;
};

}  // namespace

absl::StatusOr<ExitStatus> BenchCommand(const BenchArguments& arguments, Console& console) {
  return Bench(arguments, console).Run();
}

}  // namespace freshet::cli
