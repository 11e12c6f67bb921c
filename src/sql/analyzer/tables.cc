#include "sql/analyzer/tables.h"

#include "sql/analyzer/build.h"
#include "sql/analyzer/ctes.h"
#include "sql/analyzer/expression.h"
#include "sql/analyzer/query.h"
#include "sql/syntax/parser.h"

namespace tarn::sql {
namespace {

constexpr int kMaxViewDepth = 16;

Result<Output> ExpandView(const Source& user, const TableBinding& view) {
  if (user.view_depth + 1 >= kMaxViewDepth) {
    return QueryError("View {} refers to itself, or views are nested more than {} levels deep",
                      view.view_name, kMaxViewDepth - 1);
  }
  Source source = user.Stored(view.view_environment.get());
  ++source.view_depth;
  user.analysis.Expand(view.view_query);
  TARN_TRY(const ast::QueryPtr query, ParseQuery(view.view_query));
  TARN_TRY(Output output, ResolveQuery({.source = source, .root = Scope::Root::kTopLevel}, *query));
  output = Flatten(user.analysis, std::move(output));
  output.value_table = false;
  if (view.view_columns.empty()) return output;
  if (view.view_columns.size() != output.names.size()) {
    return QueryError("The view lists {} columns but its query has {}", view.view_columns.size(),
                      output.names.size());
  }
  output.names = view.view_columns;
  return output;
}

// The rows of a table that its reader may see, as they may see them.
Result<Rows> ScanProtected(const Source& reader, const TableBinding& binding) {
  Rows rows = ScanTable(reader.analysis, binding.table, "");
  if (binding.row_filter.empty() && binding.masks.empty()) return rows;
  // The reader's temporary functions and time zone must not change what a policy means.
  const Source source = reader.Stored(binding.view_environment.get());
  const Analysis::ZoneOf zone(source.analysis, source.environment, kUtc);
  if (!binding.row_filter.empty()) {
    TARN_TRY(ExprPtr filter, ResolveStored(source, rows.names, binding.row_filter, TypeKind::kBool,
                                           "Row access policy"));
    rows.relation = Where(rows.relation, std::move(filter), true);
  }
  std::vector<Computed> masked;
  for (const auto& [field, sql] : binding.masks) {
    TARN_TRY(ExprPtr mask, ResolveStored(source, rows.names, sql, binding.table->schema[field].type,
                                         "Data masking rule"));
    masked.push_back(source.analysis.NewComputed(std::move(mask)));
  }
  for (size_t i = 0; i < masked.size(); ++i) {
    rows.names.columns[binding.masks[i].first].value = MakeRef(masked[i].column);
  }
  rows.relation = Extend(rows.relation, std::move(masked));
  return rows;
}

Result<std::optional<Timestamp>> ResolveAsOf(const Scope& scope, const ast::ExprPtr& expr) {
  if (!expr) return std::nullopt;
  // This clause is one of BigQuery's two whose default zone is not UTC.
  const Analysis::ZoneOf zone(scope.analysis(), scope.analysis().environment(),
                              "America/Los_Angeles");
  TARN_TRY(const Value time,
           ResolveConstant(scope, *expr, TypeKind::kTimestamp, "FOR SYSTEM_TIME AS OF"));
  if (time.is_null()) return SqlError(expr->at, "FOR SYSTEM_TIME AS OF must not be NULL");
  return std::optional(Timestamp{time.integer()});
}

}  // namespace

std::string DefaultAlias(const ast::Path& path) {
  return tarn::Join(std::span(path.parts).last(path.last_identifier_parts), ".");
}

Result<Rows> ResolveTable(const Scope& scope, const ast::TableName& table, std::string_view alias) {
  const ast::Path& path = table.path;
  if (path.parts.size() == path.last_identifier_parts) {
    TARN_TRY(const std::optional<Output> cte, ReferToCte(scope, DefaultAlias(path), path.at));
    if (cte && table.system_time) {
      return SqlError(table.system_time->at, "FOR SYSTEM_TIME AS OF cannot be used with a CTE");
    }
    if (cte) return RowsOf(*cte, alias);
  }
  TARN_CHECK(CheckSpelling(scope, path));
  TARN_TRY(const std::optional<Timestamp> as_of, ResolveAsOf(scope, table.system_time));
  TARN_TRY(const TableBinding binding, scope.source.environment.FindTable(path.parts, as_of));
  if (binding.table) {
    TARN_TRY(Rows rows, ScanProtected(scope.source, binding));
    rows.names.SetAlias(alias);
    return rows;
  }
  const Result<Output> view = ExpandView(scope.source, binding);
  if (view.ok()) return RowsOf(*view, alias);
  if (!view.Is(Reason::kInvalidQuery) || scope.source.view_depth > 0) return view.error();
  return SqlError(path.at, "{}; failed to parse view '{}'", view.error().message,
                  binding.view_name);
}

Result<Rows> ResolveChanges(const Scope& scope, const ast::Path& path, const ChangeRange& range) {
  TARN_CHECK(CheckSpelling(scope, path));
  TARN_TRY(const TableBinding binding, scope.source.environment.FindChanges(path.parts, range));
  return ScanProtected(scope.source, binding);
}

Rows ScanTable(Analysis& analysis, const TablePtr& table, std::string_view alias) {
  TableScan scan{table};
  std::vector<ColumnDef> columns;
  Names names;
  names.columns.reserve(table->schema.size());
  for (size_t i = 0; i < table->schema.size(); ++i) {
    scan.fields.push_back(i);
    columns.push_back(analysis.NewColumn(table->schema[i].type));
    if (i == table->row_id) continue;
    names.columns.push_back(
        {table->schema[i].name, MakeRef(columns[i]), i >= table->visible_columns});
  }
  names.SetAlias(alias);
  return {MakeRelation(std::move(columns), std::move(scan)), std::move(names)};
}

Result<Rows> ResolveSample(const Scope& scope, const Rows& input, const ast::Sample& sample) {
  const SourceLocation at = sample.method.at;
  if (!EqualsIgnoreCase(sample.method.name, "SYSTEM") || !sample.percent || sample.seed) {
    return SqlError(at, "TABLESAMPLE must have the form SYSTEM (n PERCENT)");
  }
  TARN_TRY(const Value size, ResolveConstant(scope, *sample.size, TypeKind::kFloat64, "PERCENT"));
  const double percent = size.is_null() ? -1 : size.cell().As<double>();
  if (!(percent >= 0 && percent <= 100)) {
    return SqlError(sample.size->at, "PERCENT value must be in the range [0, 100]");
  }
  const auto* scan = input.relation->As<TableScan>();
  if (scan == nullptr || scan->sample_percent) {
    return SqlError(at,
                    "TABLESAMPLE can only be applied directly to a base table that has no row "
                    "access policy");
  }
  TableScan sampled = *scan;
  sampled.sample_percent = percent;
  scope.analysis().NoteNondeterminism();
  return Rows{MakeRelation(input.relation->columns, std::move(sampled)), input.names};
}

Result<ExprPtr> ResolveStored(const Source& source, const Names& names, std::string_view sql,
                              const Type& type, std::string_view what) {
  const Source stored = source.Stored(nullptr);
  const Scope scope{.source = stored, .names = &names, .clause = what};
  TARN_TRY(const ast::ExprPtr expr, ParseExpression(sql));
  TARN_TRY(const Operand value, Resolve(scope, *expr));
  return Expect(scope, value, type, what);
}

}  // namespace tarn::sql
