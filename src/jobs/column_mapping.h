// Fitting rows of one schema to a table's, by name.
#pragma once

#include <optional>
#include <vector>

#include "jobs/context.h"
#include "sql/tree.h"

namespace tarn::jobs {

class ColumnMapping {
 public:
  // `to` has every field of `from`, of the same type, at every depth. Both must outlive this.
  static Result<ColumnMapping> Make(Context& context, const Schema& from, const Schema& to);

  // The batch with the columns of `to`. Those that `from` lacks get their default, or NULL.
  Result<Batch> Apply(const Batch& batch) const;

 private:
  ColumnMapping(Context& context, const Schema& to) : context_(context), to_(to) {}
  Result<Column> Default(size_t index, size_t rows) const;

  Context& context_;
  const Schema& to_;
  std::vector<std::optional<size_t>> sources_;
  std::vector<const Field*> source_fields_;
  std::vector<sql::ExprPtr> defaults_;
};

}  // namespace tarn::jobs
