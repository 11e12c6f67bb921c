#include "jobs/column_mapping.h"

#include "engine/engine.h"
#include "jobs/query_environment.h"
#include "sql/analyzer/analyzer.h"
#include "sql/tree_walk.h"
#include "values/column_builder.h"

namespace tarn::jobs {
namespace {

Column Nulls(const Type& type, size_t rows) { return Repeat(Value::Null(type).cell(), rows); }

// `column`, whose struct fields `from` names, with those of `to`.
Column Rearrange(Column column, const Schema& from, const Schema& to, const Type& type) {
  if (to.empty()) return column.WithType(type);
  if (type.Is(TypeKind::kArray)) {
    column.children[0] = Rearrange(column.children[0], from, to, type.element());
  } else {
    std::vector<Column> children;
    for (const Field& field : to) {
      const std::optional<size_t> index = FindField(from, field.name);
      children.push_back(
          index ? Rearrange(column.children[*index], from[*index].fields, field.fields, field.type)
                : Nulls(field.type, column.size));
    }
    column.children = std::move(children);
  }
  column.type = type;
  return column;
}

}  // namespace

Result<ColumnMapping> ColumnMapping::Make(Context& context, const Schema& from, const Schema& to) {
  ColumnMapping mapping(context, to);
  for (size_t i = 0; i < to.size(); ++i) {
    const Field& field = to[i];
    const bool in_place = i < from.size() && from[i].name == field.name;
    const std::optional<size_t> source = in_place ? i : FindField(from, field.name);
    mapping.sources_.push_back(source);
    mapping.source_fields_.push_back(source ? &from[*source] : nullptr);
    sql::ExprPtr& fallback = mapping.defaults_.emplace_back();
    if (source || field.default_expression.empty()) continue;
    TARN_TRY(fallback, sql::AnalyzeExpression(*MakeEnvironment(context), field.default_expression,
                                              {.type = field.type, .clause = "a default value"}));
  }
  return mapping;
}

Result<Column> ColumnMapping::Default(size_t index, size_t rows) const {
  const sql::ExprPtr& expr = defaults_[index];
  if (!expr) return Nulls(to_[index].type, rows);
  TARN_TRY(const std::optional<Value> constant, sql::Fold(*expr));
  if (constant) return Repeat(constant->cell(), rows);
  const sql::ColumnDef row{sql::kFirstPlanColumnId, TypeKind::kBool};
  const sql::ColumnDef value{sql::kFirstPlanColumnId + 1, expr->type};
  const auto each_row = sql::MakeRelation({row}, sql::Values{{rows, {Nulls(row.type, rows)}}});
  ColumnBuilder values(expr->type, rows);
  TARN_CHECK(context_.services.engine.Run(
      sql::MakeRelation({value}, sql::Project{each_row, {{value, expr}}}),
      {.cancellation = &context_.cancellation}, [&](const Batch& batch) {
        values.AppendColumn(batch.columns[0]);
        return Ok();
      }));
  return values.Finish();
}

Result<Batch> ColumnMapping::Apply(const Batch& batch) const {
  Batch mapped{.rows = batch.rows};
  for (size_t i = 0; i < to_.size(); ++i) {
    if (sources_[i]) {
      mapped.columns.push_back(Rearrange(batch.columns[*sources_[i]], source_fields_[i]->fields,
                                         to_[i].fields, to_[i].type));
    } else {
      TARN_TRY(mapped.columns.emplace_back(), Default(i, batch.rows));
    }
  }
  return mapped;
}

}  // namespace tarn::jobs
