// The shell's side of `freshet serve`. Each statement and command is a request of its own.

#include <absl/strings/str_replace.h>

#include "cli/client.h"
#include "cli/database.h"
#include "cli/inputs.h"
#include "connectors/formats/format.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/runtime/descriptor.h"

namespace freshet::cli {
namespace {

std::string AsIdentifier(const std::string& name) {
  return Cat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

class RemoteDatabase final : public Database {
 public:
  RemoteDatabase(Client client, Arguments arguments, Console& console)
      : client_(std::move(client)), arguments_(std::move(arguments)), console_(console) {}

  // So that a wrong address or token is told before anything is typed.
  absl::StatusOr<Loaded> Start() override {
    RETURN_IF_ERROR(Refresh());
    return Loaded{};
  }

  absl::StatusOr<Loaded> Load(const std::string& written) override {
    if (in_refused_transaction_) return Invalid("a file cannot be loaded within a transaction");
    const InputArgument input(written);
    if (input.path.ends_with(".gz") || input.path.ends_with(".zst"))
      return Invalid(input.path, ": with --server, unpack a file before loading it");
    ASSIGN_OR_RETURN(const std::string body, ReadWholeFile(input.path));
    const std::string format = input.FormatUnder(arguments_.format);
    Client::Parameters parameters{{"format", format}};
    for (const auto& [setting, texts] : arguments_.settings) {
      if (setting != "encoding" && std::ranges::count(Format::SettingsOf(format), setting) == 0)
        continue;
      for (const std::string& text : texts) parameters.emplace(setting, text);
    }
    const auto warnings = client_.Write(input.table, parameters, body);
    if (!warnings.ok()) return Invalid(input.path, ": ", MessageOf(warnings.status()));
    for (const std::string& warning : *warnings) console_.OnWarning(Cat(input.path, ": ", warning));
    return Loaded{"LOAD"};
  }

  // With no transaction, what follows a BEGIN would take effect in spite of a ROLLBACK.
  absl::StatusOr<sql::Outcome> Execute(const Statement& statement) override {
    const bool controls = statement.syntax.Is("TransactionStmt");
    if (in_refused_transaction_ && !controls)
      return statement.syntax.Refuse("not run, since BEGIN was refused; end it with ROLLBACK");
    if (controls) {
      const std::string_view kind = statement.syntax.Choice("kind");
      if (kind == "TRANS_STMT_BEGIN" || kind == "TRANS_STMT_START") in_refused_transaction_ = true;
      if (kind == "TRANS_STMT_COMMIT" || kind == "TRANS_STMT_ROLLBACK") {
        if (std::exchange(in_refused_transaction_, false)) return sql::Outcome{"ROLLBACK"};
      }
    }
    return Ask({statement.text, statement.start});
  }
  bool in_transaction() const override { return in_refused_transaction_; }

  absl::Status Watch(bool /*start*/, const std::string& /*view*/) override {
    return Invalid("with --server, follow a view with `freshet query --server URL --watch`");
  }

  absl::StatusOr<std::vector<Relation>> Relations() override {
    RETURN_IF_ERROR(Refresh());
    std::vector<Relation> relations;
    relations.reserve(stages_.size());
    for (const Value& stage : stages_) {
      relations.push_back(
          {TextIn(stage, "name"), TextIn(stage, "role") == "table", TextsIn(stage, "key")});
    }
    return relations;
  }

  // The graph's count of a table may be old, and leaves copies out.
  absl::StatusOr<int64_t> CountRows(const std::string& name) override {
    const Value& stage = StageNamed(name);
    if (TextIn(stage, "role") == "view") return NumberIn(stage, "rows");
    ASSIGN_OR_RETURN(const sql::Outcome outcome,
                     Ask({"SELECT count(*) FROM " + AsIdentifier(name)}));
    return outcome.answer && !outcome.answer->rows.empty()
               ? NumberIn(outcome.answer->rows[0], "count")
               : 0;
  }

  absl::StatusOr<std::vector<Column>> ColumnsOf(const std::string& name) override {
    std::vector<Column> columns;
    for (const Value& column : ItemsIn(StageNamed(name), "columns"))
      columns.push_back({TextIn(column, "name"), TextIn(column, "type")});
    ASSIGN_OR_RETURN(const sql::Outcome outcome,
                     Ask({.sql = "TABLE " + AsIdentifier(name), .limit = 0}));
    if (outcome.answer) AddUntyped(outcome.answer->columns, columns);
    return columns;
  }

  // Others change the server too, so each completion asks anew. If that fails, the last names do.
  std::vector<std::string> Words() override {
    Refresh().IgnoreError();
    std::vector<std::string> words;
    for (const Value& stage : stages_) {
      words.push_back(TextIn(stage, "name"));
      for (const Value& column : ItemsIn(stage, "columns")) words.push_back(TextIn(column, "name"));
    }
    return words;
  }

 private:
  absl::StatusOr<sql::Outcome> Ask(const Client::Question& question) const {
    ASSIGN_OR_RETURN(std::optional<Client::Reply> reply, client_.Ask(question));
    return reply ? std::move(reply->outcome) : sql::Outcome{};
  }

  absl::Status Refresh() {
    ASSIGN_OR_RETURN(const Value graph, client_.Graph());
    stages_.clear();
    for (const std::string_view role : {"table", "view"}) {
      std::ranges::copy_if(ItemsIn(graph, "stages"), std::back_inserter(stages_),
                           [&](const Value& stage) { return TextIn(stage, "role") == role; });
    }
    return absl::OkStatus();
  }

  const Value& StageNamed(const std::string& name) const {
    const auto found = std::ranges::find_if(
        stages_, [&](const Value& stage) { return TextIn(stage, "name") == name; });
    return found == stages_.end() ? kNull : *found;
  }

  Client client_;
  Arguments arguments_;
  Console& console_;
  std::vector<Value> stages_;  // The tables and then the views, as of the last Refresh().
  bool in_refused_transaction_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenRemoteDatabase(const Arguments& arguments,
                                                             Console& console) {
  ASSIGN_OR_RETURN(Client client, Client::For(arguments));
  return std::make_unique<RemoteDatabase>(std::move(client), arguments, console);
}

}  // namespace freshet::cli
