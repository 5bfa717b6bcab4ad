// The shell's own engine, with its tables in memory.

#include <absl/strings/ascii.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/database.h"
#include "cli/inputs.h"
#include "cli/job.h"
#include "cli/signals.h"
#include "connectors/file/line_sink.h"
#include "expr/sql_type.h"

namespace freshet::cli {
namespace {

// Passes on the deltas of the views that are watched.
class WatchedViews final : public Sink {
 public:
  std::set<std::string>& names() { return names_; }

  absl::Status Write(const StepResult& result) override {
    StepResult watched{.step = result.step};
    std::ranges::copy_if(result.views, std::back_inserter(watched.views),
                         [&](const ViewChange& change) { return names_.contains(change.view); });
    return lines_.Write(watched);
  }
  int64_t acknowledged_step() const override { return lines_.acknowledged_step(); }

 private:
  std::set<std::string> names_;
  LineSink lines_{Descriptor::CopyOf(STDOUT_FILENO), {}};
};

Spec WithoutStages(Spec spec) {
  spec.stages.clear();
  for (TableSpec& table : spec.tables) table.inputs.clear();
  return spec;
}

absl::Status AddFiles(const Arguments& arguments, Spec& spec) {
  for (const std::string& input : arguments.inputs) {
    if (InputArgument(input).path == "-")
      return Invalid("the shell reads statements from stdin, so an input must be a file");
  }
  RETURN_IF_ERROR(AddTablesOfInputs(arguments, spec));
  return arguments.inputs.empty() ? absl::OkStatus() : AddStagesOfInputs(arguments, spec);
}

bool IsSpecFile(const std::string& path) {
  const std::string extension =
      absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
  return !InputArgument(path).table && (extension == ".yaml" || extension == ".yml" ||
                                        extension == ".json" || extension == ".sql");
}

class LocalDatabase final : public Database {
 public:
  LocalDatabase(Job job, Arguments arguments, Console& console)
      : job_(std::move(job)),
        engine_(job_.engine()),
        session_(engine_),
        arguments_(std::move(arguments)),
        console_(console) {}

  absl::StatusOr<Loaded> Start() override {
    if (!engine_.spec().stages.empty()) return Run(job_);
    RETURN_IF_ERROR(StepAndShow());
    return Loaded{};
  }

  absl::StatusOr<Loaded> Load(const std::string& input) override {
    if (session_.in_transaction()) return Invalid("a file cannot be loaded within a transaction");
    Arguments one = arguments_;
    one.inputs = {input};
    Spec wider = WithoutStages(engine_.spec());
    RETURN_IF_ERROR(AddFiles(one, wider));
    ASSIGN_OR_RETURN(Job job, job_.WithStagesOf(wider));
    if (wider.tables.size() > engine_.tables().size()) {
      const std::string path = InputArgument(input).path;
      if (access(path.c_str(), R_OK) != 0) return SystemError(path);
      RETURN_IF_ERROR(engine_.Attach(WithoutStages(std::move(wider))).status());
    }
    return Run(job);
  }

  absl::StatusOr<sql::Outcome> Execute(const Statement& statement) override {
    if (!session_.in_transaction() && engine_.IsBehindClock()) RETURN_IF_ERROR(StepAndShow());
    ASSIGN_OR_RETURN(sql::Outcome outcome, session_.Execute(statement.syntax));
    words_.reset();
    const std::vector<std::string> views = engine_.spec().ViewNames();
    std::erase_if(watched_.names(),
                  [&](const std::string& name) { return std::ranges::count(views, name) == 0; });
    return outcome;
  }
  bool in_transaction() const override { return session_.in_transaction(); }
  void FailTransaction() override { session_.FailTransaction(); }

  absl::Status Watch(bool start, const std::string& view) override {
    if (view.empty()) {
      watched_.names().clear();
    } else {
      start ? void(watched_.names().insert(view)) : void(watched_.names().erase(view));
    }
    return absl::OkStatus();
  }

  absl::Status Show(const StepResult& step) override {
    console_.OnStep(step);
    return watched_.Write(step);
  }

  absl::StatusOr<std::vector<Relation>> Relations() override {
    const Spec& spec = engine_.spec();
    std::vector<Relation> relations;
    for (const std::string& name : spec.RelationNames()) {
      const ViewSpec* view = spec.FindView(name);
      Relation& relation = relations.emplace_back(Relation{name, view == nullptr});
      for (const expr::Path& part : view == nullptr ? spec.HeadingOf(name).key : view->key)
        relation.key.push_back(part.ToString());
    }
    return relations;
  }

  absl::StatusOr<int64_t> CountRows(const std::string& name) override {
    ASSIGN_OR_RETURN(const dbsp::ZSet content, engine_.Read(name));
    int64_t count = 0;
    for (const dbsp::Row& row : content) count += row.weight;
    return count;
  }

  absl::StatusOr<std::vector<Column>> ColumnsOf(const std::string& name) override {
    const Heading heading = engine_.spec().HeadingOf(name);
    std::vector<Column> columns;
    columns.reserve(heading.fields.size());
    for (const Heading::Field& field : heading.fields)
      columns.push_back({field.name, std::string(NameOf(field.type))});
    if (heading.open) AddUntyped(session_.FieldsOf(name), columns);
    return columns;
  }

  std::vector<std::string> Words() override {
    if (words_) return *words_;
    std::vector<std::string>& words = words_.emplace();
    for (const std::string& name : engine_.spec().RelationNames()) {
      words.push_back(name);
      std::ranges::transform(*ColumnsOf(name), std::back_inserter(words), &Column::name);
    }
    return words;
  }

 private:
  absl::Status StepAndShow() {
    ASSIGN_OR_RETURN(const StepResult step, engine_.Step());
    return Show(step);
  }

  absl::StatusOr<Loaded> Run(Job& job) {
    words_.reset();
    Console progress;  // Its clock starts now.
    ASSIGN_OR_RETURN(const RunSummary summary, job.Run(progress, &watched_));
    StopHandlingSignals();
    return Loaded{Cat("LOAD ", summary.changes, WasInterrupted() ? ", interrupted" : ""),
                  summary.rejected_records > 0};
  }

  Job job_;
  Engine& engine_;
  sql::Session session_;
  Arguments arguments_;
  Console& console_;
  WatchedViews watched_;
  std::optional<std::vector<std::string>> words_;  // Until the next change.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenLocalDatabase(Arguments arguments, Console& console) {
  Spec spec;
  if (!arguments.inputs.empty() && IsSpecFile(arguments.inputs[0])) {
    arguments.spec = arguments.inputs[0];
    ASSIGN_OR_RETURN(spec, Spec::Load(arguments.spec));
    arguments.inputs.erase(arguments.inputs.begin());
  }
  if (std::ranges::count(spec.stages, "stdin", &StageSpec::module) != 0) {
    console.OnWarning("the shell reads statements from stdin, so the spec's pipeline does not run");
    spec = WithoutStages(std::move(spec));
  }
  RETURN_IF_ERROR(AddFiles(arguments, spec));
  arguments.keys.clear();
  ASSIGN_OR_RETURN(Job job, Job::Start(std::move(spec), arguments,
                                       {.attachable = true, .rolls_back = true}, console));
  return std::make_unique<LocalDatabase>(std::move(job), std::move(arguments), console);
}

}  // namespace freshet::cli
