#include "connectors/postgres/catalog.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "connectors/formats/lenient.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/text_list.h"

namespace freshet::postgres {
namespace {

// $1 is a JSON list of [name in the spec, name on the server], and $2 one of publications. It takes
// no lock on a table, so it never waits for one that is being altered. `attached` shows a partition
// that has been away, and may have changed unseen.
constexpr const char* kDescription = R"(
WITH RECURSIVE wanted AS (
  SELECT n, pair, coalesce(
    to_regclass(quote_ident(name)),
    to_regclass(quote_ident(substring(name, '^(.+?)\.')) || '.' ||
                quote_ident(substring(name, '^[^.]+\.(.+)$'))))::oid AS oid
  FROM json_array_elements($1::json) WITH ORDINALITY AS list (pair, n),
    LATERAL (SELECT pair ->> 1 AS name) AS named
), tree AS (
  SELECT n, oid FROM wanted
  UNION ALL
  SELECT n, inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid
  WHERE (SELECT relispartition FROM pg_class WHERE oid = inhrelid)
), relations AS (
  SELECT n, c.oid, relkind, jsonb_build_object(
    'oid', c.oid::bigint, 'kind', relkind, 'logged', relkind = 'r' AND relpersistence = 'p',
    'name', relnamespace::regnamespace || '.' || quote_ident(relname), 'identity', relreplident,
    'attached', (SELECT max(xmin::text) FROM pg_inherits WHERE inhrelid = c.oid AND relispartition),
    'columns', (
      SELECT jsonb_agg(jsonb_build_array(attname, atttypid::bigint, atttypmod, attgenerated <> '',
                                         attnum) ORDER BY attnum)
      FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
    'keys', (
      SELECT jsonb_agg(jsonb_build_array(indisprimary, indisreplident, (
        SELECT jsonb_agg(attname ORDER BY place)
        FROM unnest(indkey) WITH ORDINALITY AS part (number, place)
          JOIN pg_attribute ON attrelid = c.oid AND attnum = number
        WHERE place <= indnkeyatts)) ORDER BY indisprimary)
      FROM pg_index
      WHERE indrelid = c.oid AND indisvalid AND indimmediate AND (indisprimary OR indisreplident)),
    'published', (
      SELECT jsonb_agg(r.oid ORDER BY r.oid)
      FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
      WHERE prrelid = c.oid AND $2::jsonb ? pubname)) AS facts
  FROM tree JOIN pg_class c USING (oid)
), description AS (
  SELECT jsonb_agg(jsonb_build_object(
    'wanted', pair,
    'table', (SELECT facts FROM relations r WHERE r.n = w.n AND r.oid = w.oid),
    'readable', has_table_privilege(w.oid, 'SELECT'),
    'parts', (SELECT jsonb_agg(facts ORDER BY oid) FROM relations WHERE n = w.n AND relkind <> 'p')
  ) ORDER BY n) AS tables
  FROM wanted w
)
SELECT md5(concat(tables, (
  SELECT jsonb_agg(jsonb_build_array(oid, pubinsert, pubupdate, pubdelete, pubtruncate, pubviaroot)
                   ORDER BY oid)
  FROM pg_publication WHERE $2::jsonb ? pubname))))";

std::span<const Value> ListAt(const Value& object, std::string_view field) {
  return ItemsOf(FieldOf(object, field));
}

std::string TextAt(const Value& object, std::string_view field) {
  return std::string(FieldOf(object, field).as_text());
}

enum KeyFlag : uint8_t { kIsPrimary, kIsChosenIdentity };

Names KeyWith(KeyFlag flag, const Value& relation) {
  Names names;
  for (const Value& key : ListAt(relation, "keys")) {
    if (!key[flag].as_bool()) continue;
    for (const Value& name : key[2].items()) names.emplace_back(name.as_text());
  }
  return names;
}

Part PartFrom(const Value& relation, const std::vector<SourceColumn>& columns) {
  const std::string identity = TextAt(relation, "identity");
  Part part{.oid = static_cast<uint32_t>(FieldOf(relation, "oid").as_int()),
            .sql_name = TextAt(relation, "name"),
            .is_logged = FieldOf(relation, "logged").as_bool(),
            .has_full_identity = identity == "f"};
  for (const Value& column : ListAt(relation, "columns")) {
    const auto own = std::ranges::find(columns, column[0].as_text(), &SourceColumn::name);
    if (own == columns.end()) continue;
    part.columns.push_back(own - columns.begin());
    if (part.has_full_identity) part.identity.push_back(own->name);
  }
  if (identity == "d") part.identity = KeyWith(kIsPrimary, relation);
  if (identity == "i") part.identity = KeyWith(kIsChosenIdentity, relation);
  return part;
}

bool IsKeyOfColumns(const std::vector<expr::Path>& key, const Names& columns) {
  const auto is_in_key = [&](const std::string& column) {
    const Value row = MakeObject({{column, kNull}});
    return std::ranges::any_of(
        key, [&](const expr::Path& part) { return part.IsPlain() && part.First(row) == &row[0]; });
  };
  return key.size() == columns.size() && std::ranges::all_of(columns, is_in_key);
}

template <class... Parts>
absl::Status Unfit(const Parts&... parts) {
  return absl::FailedPreconditionError(Cat(parts...));
}

absl::Status CheckPart(const Part& part, const SourceTable& table) {
  if (!part.is_logged)
    return Unfit(part.sql_name, " is unlogged or foreign, so its changes are not in the log");
  if (part.has_full_identity || (table.wanted.only_inserts && !table.HasIdentity()))
    return absl::OkStatus();
  const std::string name = Quote(table.wanted.spec->name);
  const std::string fix = Cat("run ALTER TABLE ", part.sql_name, " REPLICA IDENTITY FULL");
  if (part.identity.empty()) {
    return Unfit(part.sql_name,
                 " has no primary key or other replica identity, so the log cannot tell its "
                 "updates and deletes. Give it one, or ",
                 fix, "; if it only gets inserts, give table ", name, " `append_only: true`");
  }
  if (table.wanted.spec->append_only || IsKeyOfColumns(table.wanted.spec->key, part.identity))
    return absl::OkStatus();
  return Unfit("the log finds a row of ", part.sql_name, " by [",
               absl::StrJoin(part.identity, ", "), "], which is not the key of table ", name,
               "; give it that key, or ", fix);
}

}  // namespace

std::string SourceTable::InFrom() const {
  const bool is_partitioned = parts.size() != 1 || parts[0].sql_name != sql_name;
  return is_partitioned ? sql_name : "ONLY " + sql_name;
}

bool SourceTable::HasIdentity() const {
  return std::ranges::none_of(parts, [](const Part& part) { return part.identity.empty(); });
}

Names SourceTable::Key() const {
  const auto indexed = std::ranges::find(parts, false, &Part::has_full_identity);
  if (indexed != parts.end()) return indexed->identity;
  return std::ranges::find_first_of(primary_key, generated) == primary_key.end() ? primary_key
                                                                                 : Names();
}

bool SourceTable::IsKeyedAsInCatalog() const { return IsKeyOfColumns(wanted.spec->key, Key()); }

absl::Status SourceTable::Check(const std::string& role) const {
  if (!is_readable)
    return Unfit("a right is missing; run GRANT SELECT ON ", sql_name, " TO ", role);
  if (const Names key = Key(); std::ranges::find_first_of(key, generated) != key.end()) {
    return Unfit("the key of ", sql_name, " has a generated column, which the log lacks; run ",
                 "ALTER TABLE ", sql_name, " REPLICA IDENTITY FULL");
  }
  for (const Part& part : parts) RETURN_IF_ERROR(CheckPart(part, *this));
  return absl::OkStatus();
}

CatalogReader::CatalogReader(Connection& sql, std::vector<Wanted> wanted, const Names& publications)
    : sql_(&sql), wanted_(std::move(wanted)) {
  std::ranges::sort(wanted_, {}, [](const Wanted& each) { return each.spec->name; });
  std::vector<Value> pairs;
  pairs.reserve(wanted_.size());
  for (const Wanted& each : wanted_)
    pairs.push_back(Value::List({Value::Text(each.spec->name), Value::Text(each.name())}));
  parameters_ = {ToJson(Value::List(pairs)), ToJson(TextList(publications))};
}

absl::StatusOr<std::string> CatalogReader::ReadSignature() {
  return sql_->Ask(Cat(kDescription, " FROM description"), parameters_);
}

absl::StatusOr<Catalog> CatalogReader::Read() {
  const absl::StatusOr<Rows> rows =
      sql_->Query(Cat(kDescription, ", tables FROM description"), parameters_);
  RETURN_IF_ERROR(WithFix(rows.status(), Cat("GRANT USAGE on it to ", sql_->role())));
  ASSIGN_OR_RETURN(const Value described, ParseJson((*rows)[0][1]));
  Catalog catalog{.signature = (*rows)[0][0]};
  for (size_t i = 0; i < wanted_.size(); ++i) {
    ASSIGN_OR_RETURN(catalog.tables.emplace_back(), TableFrom(wanted_[i], described[i]));
  }
  return catalog;
}

absl::StatusOr<SourceTable> CatalogReader::TableFrom(const Wanted& wanted, const Value& described) {
  const Value& relation = FieldOf(described, "table");
  if (relation.is_null()) {
    ASSIGN_OR_RETURN(const Names known, ReadableTables(*sql_));
    return Unfit("the database", HasNo("table", wanted.name(), known));
  }
  SourceTable table{.wanted = wanted,
                    .sql_name = TextAt(relation, "name"),
                    .is_readable = Identical(FieldOf(described, "readable"), Value::Bool(true)),
                    .primary_key = KeyWith(kIsPrimary, relation)};
  if (const std::string kind = TextAt(relation, "kind"); kind != "r" && kind != "p")
    return Unfit(table.sql_name, " is not a table, so it has no log; follow those that it reads");
  for (const Value& column : ListAt(relation, "columns")) {
    const std::string name(column[0].as_text());
    if (column[3].as_bool()) {
      table.generated.push_back(name);
      continue;
    }
    ASSIGN_OR_RETURN(const CellType type, CellType::Of(column[1].as_int(), *sql_));
    table.columns.push_back({name, static_cast<uint32_t>(column[1].as_int()),
                             static_cast<int32_t>(column[2].as_int()), type});
  }
  for (const Value& part : ListAt(described, "parts"))
    table.parts.push_back(PartFrom(part, table.columns));
  return table;
}

absl::Status CheckServer(Connection& sql) {
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query("SELECT current_setting('server_version_num')::int >= 130000,"
                             " pg_is_in_recovery(), current_setting('wal_level')"));
  const Names& facts = rows[0];
  if (facts[0] != "t") return Unfit("following a database takes PostgreSQL 13 or later");
  if (facts[1] == "t") return Unfit("the server is a standby; give the url of its primary");
  if (facts[2] == "logical") return absl::OkStatus();
  return Unfit("the server's wal_level is ", facts[2],
               "; run ALTER SYSTEM SET wal_level = logical, and restart it");
}

absl::StatusOr<Names> ReadableTables(Connection& sql) {
  constexpr const char* kTables = R"(
SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname || '.' END || relname
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p') AND relpersistence = 'p' AND NOT relispartition
  AND nspname NOT IN ('pg_catalog', 'information_schema') AND relname <> '_freshet_steps'
  AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
  AND NOT row_security_active(c.oid)
ORDER BY 1)";
  ASSIGN_OR_RETURN(const Rows rows, sql.Query(kTables));
  Names names;
  for (const Names& row : rows) names.push_back(row[0]);
  return names;
}

}  // namespace freshet::postgres
