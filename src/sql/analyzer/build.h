// Building the pieces of the typed tree that many constructs are made of. Nothing here can fail:
// callers pass parts whose types already fit.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sql/tree_walk.h"

namespace tarn::sql {

inline constexpr std::string_view kUtc = "UTC";

ExprPtr NullOf(const Type& type);
ExprPtr BoolOf(bool value);
ExprPtr Int64Of(int64_t value);
// An ARRAY or a STRUCT of `parts`; a literal if they all are.
ExprPtr Nest(const Type& type, std::vector<ExprPtr> parts);
// A STRUCT with no field names.
ExprPtr Tuple(std::vector<ExprPtr> parts);
ExprPtr FieldOf(const ExprPtr& structure, size_t index);

ExprPtr Not(ExprPtr condition);
ExprPtr IsNull(ExprPtr value);
ExprPtr Equal(ExprPtr left, ExprPtr right);
// These skip null pointers, and give one if nothing is left.
ExprPtr And(std::vector<ExprPtr> conditions);
ExprPtr Or(std::vector<ExprPtr> conditions);
// CASE of `when, then, ..., else`.
ExprPtr Choose(std::vector<ExprPtr> branches);

// True for a literal, a column or a field of one: what costs nothing to write twice.
bool IsSimple(const Expr& expr);
// The ids of the columns that `expr`, with its subqueries, refers to, in order and each once.
std::vector<int> ReferencedIds(const ExprPtr& expr);
// True if any of `columns` is among those.
bool RefersTo(const ExprPtr& expr, std::span<const ColumnDef> columns);

RelationPtr OneRow();
// `input` with more columns; `input` itself if there are none.
RelationPtr Extend(RelationPtr input, std::vector<Computed> computed);
// Only the computed columns.
RelationPtr Compute(RelationPtr input, std::vector<Computed> computed);
// Only these of its columns.
RelationPtr Narrow(const RelationPtr& input, std::vector<ColumnDef> columns);
// `input` itself if `condition` is a null pointer.
RelationPtr Where(RelationPtr input, ExprPtr condition, bool barrier = false);
// These output all the columns that they are given or define.
RelationPtr Relate(Join join);
RelationPtr Relate(Unnest unnest);
RelationPtr Relate(Aggregate aggregate);
RelationPtr Relate(Window window);

}  // namespace tarn::sql
