// LOAD DATA and EXPORT DATA.
#include "jobs/ddl/ddl.h"
#include "jobs/ddl/definitions.h"
#include "jobs/ddl/table_shape.h"
#include "jobs/ddl/targets.h"
#include "jobs/query.h"
#include "jobs/query_environment.h"
#include "jobs/transfer/transfer.h"
#include "sql/analyzer/analyzer.h"
#include "values/schema_json.h"

namespace tarn::jobs {
namespace {

using catalog::TableName;

// The partition that `PARTITIONS(key = value)` names, by its id or by a value that it holds.
Result<std::string> PartitionId(Context& context, const TableName& name, const ast::Expr& clause) {
  using Kind = storage::Partitioning::Kind;
  TARN_TRY(const catalog::Table table, context.services.catalog.GetTable(context.caller, name));
  const storage::Partitioning& partitioning = table.definition->layout.partitioning;
  const Field key = partitioning.kind == Kind::kIngestionTime || partitioning.kind == Kind::kNone
                        ? MakeField("_PARTITIONTIME", TypeKind::kTimestamp)
                        : table.schema()[partitioning.field];
  const auto* equal = clause.As<ast::Binary>();
  const auto* column = equal != nullptr && equal->op == ast::Binary::Op::kEqual
                           ? equal->left->As<ast::Name>()
                           : nullptr;
  if (partitioning.kind == Kind::kNone || column == nullptr ||
      !EqualsIgnoreCase(column->name, key.name)) {
    return SqlError(clause.at, "PARTITIONS takes the table's partitioning column = a value");
  }
  if (const auto* id = equal->right->As<ast::Literal>(); id != nullptr && ParseInteger(id->text)) {
    return id->text;
  }
  TARN_TRY(const sql::ExprPtr expr,
           sql::AnalyzeExpression(*MakeEnvironment(context), *equal->right,
                                  {.type = key.type, .clause = "PARTITIONS"}));
  Cost cost;
  TARN_TRY(const Value value, Evaluate(context, expr, cost));
  return storage::PartitionOf(partitioning, value.cell());
}

// The schema that PARTITION BY and CLUSTER BY are read against. Where it is to be detected, each
// column is taken to have the type that its use implies, and the load checks that it does.
Schema ImpliedSchema(const ast::TableShape& shape) {
  Schema schema;
  if (shape.partition_by) {
    const auto* call = shape.partition_by->As<ast::Call>();
    const ast::Expr& key = call == nullptr || call->arguments.empty() ? *shape.partition_by
                                                                      : *call->arguments[0].value;
    const bool range =
        call != nullptr && EqualsIgnoreCase(call->function.ToString(), "RANGE_BUCKET");
    if (const auto* name = key.As<ast::Name>()) {
      schema.push_back(MakeField(name->name, call == nullptr ? TypeKind::kDate
                                             : range         ? TypeKind::kInt64
                                                             : TypeKind::kTimestamp));
    }
  }
  for (const ast::Identifier& column : shape.cluster_by) schema.push_back({.name = column.name});
  return schema;
}

// Adds the destination's schema and settings to a JobConfigurationLoad.
Status DescribeDestination(Context& context, const ast::LoadData& statement, const TableName& name,
                           std::string_view text, JsonObject& load) {
  catalog::TableDraft draft;
  if (statement.shape.columns.empty()) {
    draft.schema = ImpliedSchema(statement.shape);
  } else {
    TARN_TRY(draft.schema, DefineColumns(context, statement.shape.columns, text));
    TARN_CHECK(CompleteDraft(context, name, draft));
    load["schema"] = SchemaToJson(draft.schema);
  }
  TARN_CHECK(ApplyShape(context, statement.shape, name, draft));
  TARN_CHECK(ApplyOptions(context, statement.head.options, OptionsOf::kTable, draft.document));
  if (!draft.document.empty()) load["destinationTableProperties"] = std::move(draft.document);
  return Ok();
}

}  // namespace

Result<Outcome> RunLoadData(Context& context, const ast::LoadData& statement,
                            std::string_view text) {
  TARN_TRY(TableName name, statement.head.temporary
                               ? ResolveNewTable(context, statement.head)
                               : ResolveTableName(context, statement.head.name));
  JsonObject load;
  TARN_CHECK(ApplyOptions(context, statement.files, OptionsOf::kFiles, load));
  TARN_CHECK(ApplySourceClauses(context, statement.shape, load));
  load.erase("compression");  // a load detects it
  TARN_CHECK(DescribeDestination(context, statement, name, text, load));
  const bool overwrite = statement.overwrite || statement.overwrite_partition;
  load["writeDisposition"] = overwrite ? "WRITE_TRUNCATE" : "WRITE_APPEND";
  TARN_TRY(const auto existing, context.services.catalog.FindTable(context.caller, name));
  if (existing && (!overwrite || statement.partition)) load.erase("autodetect");
  Outcome outcome{.statement_type = "LOAD_DATA", .destination = name};
  if (statement.partition) {
    TARN_TRY(const std::string partition, PartitionId(context, name, *statement.partition));
    name.table += '$' + partition;
  }
  load["destinationTable"] = ToJson(name);
  if (context.dry_run) return outcome;
  TARN_TRY(Outcome loaded, RunLoad(context, load, nullptr));
  outcome.statistics["loadQueryStatistics"] = std::move(loaded.statistics);
  outcome.warnings = std::move(loaded.warnings);
  return outcome;
}

Result<Outcome> RunExportData(Context& context, const ast::ExportData& statement) {
  if (!statement.connection.empty()) return NotImplemented("EXPORT DATA WITH CONNECTION");
  std::map<std::string, Value> options;
  for (const ast::Option& option : statement.options) {
    TARN_TRY(Value value, EvaluateOption(context, option));
    if (!options.emplace(ToLower(option.name.name), std::move(value)).second) {
      return SqlError(option.name.at, "Duplicate option specified for '{}'", option.name.name);
    }
  }
  const auto environment = MakeEnvironment(context);
  TARN_TRY(const sql::Query query, sql::AnalyzeQuery(*environment, *statement.query));
  TARN_TRY(Outcome outcome, RunExport(context, options, query));
  outcome.statement_type = "EXPORT_DATA";
  return outcome;
}

}  // namespace tarn::jobs
