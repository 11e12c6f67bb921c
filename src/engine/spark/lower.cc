#include "engine/spark/lower.h"

#include <algorithm>

#include "engine/spark/lowerer.h"
#include "sql/tree_walk.h"

namespace tarn::engine::spark {
namespace {

constexpr size_t kLongestSql = 1 << 20;
// Each of Spark's tasks reserves room for this many rows of a sorted LIMIT.
constexpr int64_t kLargestLimit = 10'000'000;

}  // namespace

Result<Query> Lower(const sql::RelationPtr& relation, std::string_view prefix) {
  return Lowerer(prefix).Run(relation);
}

Result<Query> Lowerer::Run(const sql::RelationPtr& relation) && {
  CheckOperator(*relation);
  TARN_CHECK(failure_);
  Select rows = Relation(relation);
  rows.RestoreOrder();
  std::string sql = std::move(rows).Render(NamesOf(relation->columns));
  Bound(sql);
  TARN_CHECK(failure_);
  return Query{std::move(sql), std::move(inputs_)};
}

Term Lowerer::Refuse(std::string_view what, const Type& type) {
  Fail(MakeError(Reason::kNotImplemented, "it uses {}", what));
  return {"NULL", type};
}

bool Lowerer::Fits(const Type& type) {
  const std::optional<std::string> part = UnfitPart(type);
  if (part) Refuse(*part);
  return !part;
}

void Lowerer::CheckOperator(const sql::Relation& relation) {
  for (const sql::ColumnDef& column : relation.columns) Fits(column.type);
  if (const auto* filter = relation.As<sql::Filter>(); filter != nullptr && filter->barrier) return;
  if (const auto* limit = relation.As<sql::Limit>()) {
    if (limit->count.value_or(INT64_MAX) > kLargestLimit - limit->offset) {
      Refuse(Format("a LIMIT and OFFSET that reach past {} rows", kLargestLimit));
    }
  } else if (const auto* with = relation.As<sql::With>()) {
    const auto recurses = [](const sql::Cte& cte) { return cte.step != nullptr; };
    if (std::ranges::any_of(with->ctes, recurses)) Refuse("WITH RECURSIVE");
  }
  sql::Visitor below;
  below.relation = [&](const sql::RelationPtr& input) { CheckOperator(*input); };
  below.expr = [&](const sql::ExprPtr& expr) { sql::ForEachChild(*expr, below); };
  sql::ForEachChild(relation, below);
}

void Lowerer::Bound(std::string& sql) {
  if (sql.size() > kLongestSql) sql = Refuse("more than a megabyte of Spark SQL").sql;
}

Name Lowerer::NewName() {
  depths_.push_back(depth_);
  return {static_cast<int>(depths_.size()) - 1};
}

Term Lowerer::NewColumn(Select& rows, const Term& value) {
  const Name name = NewName();
  rows.Compute(name, value.sql);
  return Term::Of(name, value.type).Bounded(value.bound);
}

}  // namespace tarn::engine::spark
