// OPTIONS(...): one table says which member of a REST document each option is, in both directions.
#pragma once

#include <string>
#include <vector>

#include "jobs/context.h"
#include "sql/syntax/ast.h"

namespace tarn::jobs {

// What takes the options, and so which document they edit.
enum class OptionsOf {
  kSchema,
  kTable,
  kExternalTable,
  kSnapshot,
  kView,
  kMaterializedView,
  kColumn,  // a TableFieldSchema
  kFunction,
  kProcedure,
  kSearchIndex,
  kVectorIndex,
  kIndexColumn,
  kCapacity,
  kReservation,
  kAssignment,
  kFiles,  // LOAD DATA's FROM FILES: a JobConfigurationLoad
};

// Sets each option's member of `document`, and removes it for a NULL. An option that BigQuery does
// not have is `invalidQuery`, and one that Tarn does not is `notImplemented`.
Status ApplyOptions(Context& context, const std::vector<ast::Option>& options, OptionsOf owner,
                    JsonObject& document);

struct OptionText {
  std::string_view name;
  std::string type;
  std::string value;  // a SQL literal
};

// The options that `document` has set.
std::vector<OptionText> ReadOptions(OptionsOf owner, const JsonObject& document);

// An expression of DDL that must not read a table. Unless @@time_zone is set, a time without a zone
// is in America/Los_Angeles here, as in BigQuery.
Result<Value> EvaluateConstant(Context& context, const ast::Expr& expr,
                               const std::optional<Type>& type, std::string_view clause);

// As EvaluateConstant, but a bare name that is no variable is itself, as in `format = CSV`.
Result<Value> EvaluateOption(Context& context, const ast::Option& option,
                             const std::optional<Type>& type = {});

}  // namespace tarn::jobs
