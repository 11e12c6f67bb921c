#include "sql/analyzer/threshold.h"

#include <algorithm>

#include "sql/analyzer/build.h"
#include "sql/analyzer/coercion.h"
#include "sql/analyzer/expression.h"
#include "sql/analyzer/overloads.h"

namespace tarn::sql {
namespace {

// The others could give away a single row's value.
constexpr std::string_view kAllowed[] = {"$count_star", "APPROX_COUNT_DISTINCT",
                                         "AVG",         "COUNT",
                                         "COUNTIF",     "COVAR_POP",
                                         "COVAR_SAMP",  "LOGICAL_AND",
                                         "LOGICAL_OR",  "STDDEV_POP",
                                         "STDDEV_SAMP", "SUM",
                                         "VAR_POP",     "VAR_SAMP"};

struct Options {
  std::optional<int64_t> threshold;
  ExprPtr unit;
};

Result<Options> ResolveOptions(const Scope& scope, std::span<const ast::Option> written) {
  Options options;
  for (const auto& [name, value] : written) {
    if (EqualsIgnoreCase(name.name, "threshold") && !options.threshold) {
      TARN_TRY(options.threshold, ResolveCount(scope, *value, "threshold"));
    } else if (EqualsIgnoreCase(name.name, "privacy_unit_column") && !options.unit) {
      TARN_TRY(const Operand unit,
               Resolve(scope.Inner(*scope.names, "privacy_unit_column"), *value));
      if (unit.constant() != nullptr || !IsSimple(*unit.expr) ||
          !SupportsScalarGrouping(unit.type())) {
        return SqlError(unit.at, "privacy_unit_column must be a column of a groupable type");
      }
      options.unit = unit.expr;
    } else {
      return SqlError(name.at, "Unknown or repeated option of AGGREGATION_THRESHOLD: {}",
                      name.name);
    }
  }
  return options;
}

}  // namespace

Result<ExprPtr> ResolveThreshold(const Scope& scope, const ast::Select& select) {
  const SourceLocation at = select.privacy.at;
  TARN_TRY(const Options options, ResolveOptions(scope, select.privacy_options));
  if (options.threshold.value_or(0) < 1 || !options.unit) {
    return SqlError(at,
                    "AGGREGATION_THRESHOLD needs a positive threshold and a privacy_unit_column");
  }
  std::vector<AggregateCall>& calls = scope.calls->aggregates;
  if (calls.empty() && !select.group_by) {
    return SqlError(at, "SELECT WITH AGGREGATION_THRESHOLD needs GROUP BY or aggregation");
  }
  for (const AggregateCall& call : calls) {
    if (std::ranges::count(kAllowed, call.function->name()) != 0) continue;
    return SqlError(at, "Aggregate function {} cannot be used with AGGREGATION_THRESHOLD",
                    call.function->name());
  }
  calls.push_back({.column = scope.analysis().NewColumn(TypeKind::kInt64),
                   .function = FindFunction("COUNT").front(),
                   .arguments = {options.unit},
                   .distinct = true});
  return CallOperator(scope.analysis(), "$greater_or_equal",
                      ">=", {MakeRef(calls.back().column), at}, {Int64Of(*options.threshold), at});
}

}  // namespace tarn::sql
