// Planning and running analyzed queries. All of these honour `context.dry_run`.
#pragma once

#include <string_view>

#include "jobs/context.h"
#include "plan/planner.h"
#include "sql/statement.h"

namespace tarn::jobs {

// The schema that a query's rows have as a result: unnamed columns are f0_, f1_..., and repeated
// names get a suffix. For a table or a view, `named` makes either of those an error instead.
Result<Schema> ResultSchema(const sql::Query& query, bool named = false);

// Changes what a statement's reads count as, before they are checked and billed.
using AdjustUses = std::function<Status(std::vector<plan::TableUse>& uses)>;

// Prunes, enforces the byte limits, and streams the rows to `sink`. `statistics`, if given,
// receives the query plan.
Result<Cost> StreamQuery(Context& context, const sql::RelationPtr& relation, const BatchSink& sink,
                         JsonObject* statistics = nullptr, const AdjustUses& adjust = {});

// A SELECT statement, with the result cache and the job's destination table. `text` is its SQL.
Result<Outcome> RunSelect(Context& context, const sql::Query& query, std::string_view text);

// The value of an expression that refers to no outer column; a NULL if a dry run cannot fold it.
// What its subqueries cost is added to `cost`.
Result<Value> Evaluate(Context& context, const sql::ExprPtr& expr, Cost& cost);

}  // namespace tarn::jobs
