// `@top: {by: ..., order: ..., limit: N}`.

#include "expr/syntax.h"
#include "pipeline/spec/ops.h"
#include "pipeline/spec/written.h"

namespace freshet {
namespace {

absl::StatusOr<expr::ExprPtr> TopExpression(const Located& written, const OpsScope& scope) {
  ASSIGN_OR_RETURN(expr::ExprPtr parsed, expr::Parse(written, scope.functions));
  if (expr::IsVolatile(*parsed))
    return written.Refuse("@top cannot use @now or @rnd; @project them before it");
  if (parsed->kind == expr::Expr::kLiteral)
    return written.Refuse(
        "a constant is the same for all documents; write a path, such as $.total");
  return parsed;
}

// An expression, `{asc: expression}` or `{desc: expression}`. Null is the least value.
absl::Status AddSortKey(const Located& written, plan::Arrangement& rows, const OpsScope& scope) {
  const bool directed = written.kind == Located::kMap &&
                        (written.keys.size() != 1 || !written.keys[0].text.starts_with('@'));
  if (directed) {
    RETURN_IF_ERROR(written.ExpectSettings("a sort key", {"desc", "asc"}));
    if (written.keys.size() != 1) return written.Refuse("a sort key has one of asc and desc");
  }
  const bool descending = written.Find("desc") != nullptr;
  ASSIGN_OR_RETURN(rows.keys.emplace_back(),
                   TopExpression(directed ? written.items[0] : written, scope));
  rows.ordering.push_back({descending, !descending});
  return absl::OkStatus();
}

absl::StatusOr<int64_t> CountOf(const Located* written) {
  if (written == nullptr) return 0;
  const Value& count = written->scalar;
  if (!count.is_int() || count.as_int() < 0 || count.as_int() > INT64_MAX / 2)
    return written->Refuse("limit and offset are whole numbers, 0 or more");
  return count.as_int();
}

}  // namespace

absl::StatusOr<plan::Top> ParseTop(const Located& argument, const OpsScope& scope) {
  RETURN_IF_ERROR(argument.ExpectSettings("@top", {"order", "limit", "by", "offset", "ties"}));
  const Located* order = argument.Find("order");
  if (order == nullptr || argument.Find("limit") == nullptr)
    return argument.Refuse("@top needs order and limit");
  plan::Top top;
  for (const Located& key : order->AsItems()) RETURN_IF_ERROR(AddSortKey(key, top.rows, scope));
  for (const Located& part : ListIn(argument, "by")) {
    ASSIGN_OR_RETURN(top.rows.partition.emplace_back(), TopExpression(part, scope));
  }
  ASSIGN_OR_RETURN(const int64_t offset, CountOf(argument.Find("offset")));
  ASSIGN_OR_RETURN(const int64_t limit, CountOf(argument.Find("limit")));
  ASSIGN_OR_RETURN(const bool ties, FlagIn(argument, "ties"));
  top.Limit(offset, limit, ties);
  return top;
}

}  // namespace freshet
