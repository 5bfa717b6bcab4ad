#include "api/freshet/engine.h"

#include <algorithm>

#include "api/translation.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "pipeline/engine.h"
#include "pipeline/plugins/in_process.h"

namespace freshet::v1 {
namespace {

absl::StatusOr<EngineOptions> InnerOptions(const Options& options) {
  constexpr int kMostWorkers = 1024;
  constexpr int64_t kHighestLimit = 1'000'000'000;
  if (options.workers < 1 || options.workers > kMostWorkers)
    return Invalid("workers must be from 1 to ", kMostWorkers);
  const auto [lowest, highest] =
      std::minmax({options.max_expansion, options.max_rounds, options.max_recursive_rows});
  if (lowest < 1 || highest > kHighestLimit)
    return Invalid("max_expansion, max_rounds and max_recursive_rows must be from 1 to ",
                   kHighestLimit);
  ASSIGN_OR_RETURN(ClockSource clock, ClockSource::Parse(options.clock));
  return EngineOptions{.views = options.views,
                       .workers = static_cast<size_t>(options.workers),
                       .complete_changes = true,
                       .clock = std::move(clock),
                       .seed = options.seed,
                       .max_expansion = options.max_expansion,
                       .recursion = {options.max_rounds, options.max_recursive_rows}};
}

// An exception must not leave a step half done.
absl::StatusOr<std::vector<std::string>> Call(const Transformer& transformer, const Value& doc) {
  try {
    return transformer(ToJson(doc));
  } catch (const std::exception& failure) {
    return Invalid("it threw: ", failure.what());
  } catch (...) {
    return Invalid("it threw");
  }
}

void AppendRecords(const std::vector<Error>& errors, std::vector<std::string>& records) {
  for (const Error& error : errors)
    records.insert(records.end(), error.copies, ToJson(error.ToValue()));
}

}  // namespace

struct Engine::Impl {
  std::unique_ptr<freshet::Engine> engine;
  std::vector<WideColumns> wide_columns;  // By table.
  JsonReader reader;

  static absl::StatusOr<Engine> Start(Spec spec, const Options& options) {
    ASSIGN_OR_RETURN(EngineOptions inner, InnerOptions(options));
    auto impl = std::make_unique<Impl>();
    ASSIGN_OR_RETURN(impl->engine, freshet::Engine::Create(std::move(spec), std::move(inner)));
    for (const Intake& table : impl->engine->tables())
      impl->wide_columns.emplace_back(table.spec());
    return Engine(std::move(impl));
  }

  absl::StatusOr<freshet::Change> Address(const Change& change) {
    if (change.op == Change::kClock) return api::ToInner(change, reader);
    const std::optional<uint32_t> table = engine->FindTable(change.table);
    if (!table) return Invalid(UnknownName("table", change.table, engine->spec().TableNames()));
    ASSIGN_OR_RETURN(freshet::Change inner, api::ToInner(change, reader, wide_columns[*table]));
    inner.table = *table;
    return inner;
  }
};

Engine::Engine(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

absl::StatusOr<Engine> Engine::FromFile(const std::string& path, const Options& options) {
  ASSIGN_OR_RETURN(Spec spec, Spec::Load(path));
  return Impl::Start(std::move(spec), options);
}

absl::StatusOr<Engine> Engine::FromText(const std::string& spec, const Options& options,
                                        const std::string& name) {
  ASSIGN_OR_RETURN(Spec parsed, Spec::Parse(spec, name));
  return Impl::Start(std::move(parsed), options);
}

absl::StatusOr<Step> Engine::Apply(const Change& change) { return Apply(std::span(&change, 1)); }

absl::StatusOr<Step> Engine::Apply(std::initializer_list<Change> changes) {
  return Apply(std::span(changes));
}

absl::StatusOr<Step> Engine::Apply(std::span<const Change> changes) {
  std::vector<freshet::Change> readable;
  std::vector<Error> unreadable;
  for (const Change& change : changes) {
    if (absl::StatusOr<freshet::Change> inner = impl_->Address(change); inner.ok()) {
      readable.push_back(*std::move(inner));
    } else {
      unreadable.push_back({.kind = ErrorKind::kInvalidDocument,
                            .stage = change.table,
                            .message = MessageOf(inner.status()),
                            .record = Value::Text(change.doc)});
    }
  }
  ASSIGN_OR_RETURN(const StepResult result, impl_->engine->Apply(std::move(readable)));

  Step step{.number = result.step};
  for (const ViewChange& view : result.views) api::AppendDeltas(view, step.deltas);
  AppendRecords(unreadable, step.errors);
  AppendRecords(result.errors, step.errors);
  AppendRecords(result.resolved, step.resolved);
  if (step.number == 1) step.warnings = impl_->engine->warnings();
  for (const auto& [view, key] : result.shared_keys)
    step.warnings.push_back(SharedKeyWarning(view, key));
  return step;
}

absl::StatusOr<std::vector<std::string>> Engine::Read(const std::string& view) const {
  const std::vector<std::string> known = impl_->engine->spec().ViewNames();
  if (std::ranges::count(known, view) == 0)
    return absl::NotFoundError(UnknownName("view", view, known));
  if (!impl_->engine->Reports(view))
    return absl::NotFoundError(Cat("view ", Quote(view), " is not among the options' views"));
  ASSIGN_OR_RETURN(const dbsp::ZSet rows, impl_->engine->Read(view));
  std::vector<std::string> docs;
  for (const auto& [doc, copies] : rows) docs.insert(docs.end(), copies, ToJson(doc));
  return docs;
}

std::vector<std::string> Engine::Errors() const {
  std::vector<std::string> records;
  AppendRecords(impl_->engine->HeldErrors(), records);
  return records;
}

std::string Engine::Explain() const { return impl_->engine->Explain(); }

absl::Status RegisterTransformer(const std::string& name, Transformer transformer) {
  if (name.empty() || !transformer) return Invalid("a transformer needs a name and a function");
  const TransformFunction function = [transformer = std::move(transformer)](
                                         const Value& doc,
                                         std::vector<Value>& outputs) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<std::string> texts, Call(transformer, doc));
    for (const std::string& text : texts) {
      ASSIGN_OR_RETURN(outputs.emplace_back(), ParseJson(text));
    }
    return absl::OkStatus();
  };
  return freshet::RegisterTransformer(
      {name, [function](const Settings& /*none*/) { return TransformFunction(function); }});
}

}  // namespace freshet::v1
