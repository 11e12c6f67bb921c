// Answering an aggregation from stored partial aggregates: what a materialized view is.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plan/predicate.h"
#include "plan/scan_table.h"
#include "sql/tree.h"

namespace tarn::plan {

// The id that a Summary's expressions give the table's column at `field`, and back.
inline int SummaryColumn(size_t field) { return -1 - static_cast<int>(field); }
inline size_t SummaryField(int id) { return static_cast<size_t>(-1 - id); }

// An Aggregate over filters and projections of one table, with the projections inlined.
struct Summary {
  std::shared_ptr<const ScanTable> table;
  Conjuncts filters;
  std::vector<sql::ExprPtr> keys;
  std::vector<sql::AggregateCall> calls;
};

// Nothing unless `aggregate` has that form, with no subquery, volatile call or row policy in it.
std::optional<Summary> Summarize(const sql::Aggregate& aggregate);

// A view's aggregation in a form whose results over parts of the table can be merged.
class Rollup {
 public:
  // Aggregates that cannot be merged are left out: a query that needs one does not match.
  explicit Rollup(const Summary& view);

  // The columns of a partial result: the keys, then the partial aggregates.
  const Schema& schema() const { return schema_; }
  // The partial result over `rows`, which has the view's table's columns. Ids count from `next_id`.
  sql::RelationPtr Partial(const std::shared_ptr<const ScanTable>& rows, int& next_id) const;

  // What `aggregate`, summarized as `query`, gives; but computed from `partials`, whose columns are
  // schema()'s. An error says why the view does not hold the answer.
  Result<sql::RelationPtr> Answer(const sql::Relation& aggregate, const Summary& query,
                                  const sql::RelationPtr& partials, int& next_id) const;

 private:
  Summary view_;  // its calls are the partial aggregates
  Schema schema_;
};

}  // namespace tarn::plan
