// CompleteMaterializedView, of jobs/materialized_view.h: which queries can be materialized.
#include <algorithm>

#include "jobs/materialized_view.h"
#include "jobs/query.h"
#include "jobs/query_environment.h"
#include "sql/analyzer/analyzer.h"
#include "sql/tree_walk.h"

namespace tarn::jobs {
namespace {

std::string UnsupportedAggregate(const sql::Aggregate& aggregate) {
  const auto allowed = Split(
      "$count_star COUNT COUNTIF SUM AVG MIN MAX MIN_BY MAX_BY ANY_VALUE ARRAY_AGG LOGICAL_AND "
      "LOGICAL_OR "
      "BIT_AND BIT_OR BIT_XOR APPROX_COUNT_DISTINCT HLL_COUNT.INIT",
      ' ');
  for (const sql::AggregateCall& call : aggregate.calls) {
    if (std::ranges::count(allowed, call.function->name()) == 0)
      return Format("the aggregate {}", call.function->name());
    if (call.distinct) return Format("{} with DISTINCT", call.function->name());
  }
  return aggregate.grouping_sets.empty() ? "" : "grouping sets";
}

// What `relation` uses that cannot be maintained incrementally, or nothing. `at_top` holds while
// only bare columns stand between it and the view's output.
std::string Unsupported(const sql::Relation& relation, bool at_top) {
  if (relation.As<sql::Window>() != nullptr) return "analytic functions";
  if (relation.As<sql::Sort>() != nullptr || relation.As<sql::Limit>() != nullptr)
    return "ORDER BY or LIMIT";
  const auto* join = relation.As<sql::Join>();
  if (join != nullptr &&
      (join->kind == sql::Join::Kind::kRight || join->kind == sql::Join::Kind::kFull))
    return "RIGHT or FULL joins";
  const auto* set = relation.As<sql::SetOperation>();
  if (set != nullptr && (set->distinct || set->kind != sql::SetOperation::Kind::kUnion))
    return "set operations other than UNION ALL";
  const auto* project = relation.As<sql::Project>();
  std::string found;
  if (const auto* aggregate = relation.As<sql::Aggregate>()) {
    found = at_top ? UnsupportedAggregate(*aggregate) : "computing or filtering on an aggregate";
  }
  const bool passes = relation.As<sql::With>() != nullptr || set != nullptr ||
                      (project != nullptr &&
                       std::ranges::all_of(project->computed, [](const sql::Computed& computed) {
                         return computed.value->As<sql::ColumnRef>() != nullptr ||
                                computed.value->As<sql::Literal>() != nullptr;
                       }));
  sql::ForEachChild(relation, {[&](const sql::ExprPtr& expr) {
                                 sql::Walk(expr, {.relation = [&](const sql::RelationPtr&) {
                                             found = "subqueries in expressions";
                                           }});
                               },
                               [&](const sql::RelationPtr& input) {
                                 if (found.empty()) found = Unsupported(*input, at_top && passes);
                               }});
  return found;
}

}  // namespace

Status CompleteMaterializedView(Context& context, const catalog::TableName& name,
                                catalog::TableDraft& draft) {
  const JsonObject& settings = ObjectAt(draft.document, "materializedView");
  TARN_TRY(const sql::Query query,
           sql::AnalyzeQuery(*MakeDefinitionEnvironment(context, name.parent()),
                             StringAt(settings, "query")));
  std::vector<const sql::Table*> tables;
  bool unions = false;
  sql::Walk(query.relation, {.relation = [&](const sql::RelationPtr& relation) {
              if (const auto* scan = relation->As<sql::TableScan>())
                tables.push_back(scan->table.get());
              unions |= relation->As<sql::SetOperation>() != nullptr;
            }});
  if (tables.empty()) return QueryError("A materialized view must read at least one table.");
  if (!query.deterministic)
    return QueryError("Materialized views do not support non-deterministic functions.");
  if (BoolAt(settings, "allowNonIncrementalDefinition")) {
    if (StringAt(draft.document, "maxStaleness").empty() &&
        StringAt(settings, "maxStaleness").empty()) {
      return QueryError(
          "A materialized view with allow_non_incremental_definition must set max_staleness.");
    }
  } else {
    std::ranges::sort(tables);
    const bool self_join = !unions && std::ranges::adjacent_find(tables) != tables.end();
    if (const std::string feature = self_join ? "self-joins" : Unsupported(*query.relation, true);
        !feature.empty()) {
      return QueryError(
          "Incremental materialized views cannot use {}. Set allow_non_incremental_definition and "
          "max_staleness to allow it.",
          feature);
    }
  }
  TARN_TRY(draft.schema, ResultSchema(query, true));
  return Ok();
}

}  // namespace tarn::jobs
