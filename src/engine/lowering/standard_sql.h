// Pieces of SQL that every dialect spells alike, and the bounds that let it do without guards.
#pragma once

#include "engine/lowering/term.h"

namespace tarn::engine {

// `text` in parentheses, with the arguments in place of $0 to $9.
std::string FillTemplate(std::string_view text, std::span<const Term> arguments);

// Bare FLOAT64 arithmetic, where the operands' bounds show that it cannot fail.
std::optional<Term> BoundedArithmetic(std::string_view name, const Term& a, const Term& b);
// Bounds matter only where they can spare a guard.
bool WantsBound(const Type& type);
// The Term::bound of a column throughout the table's pieces.
double BoundOfField(const plan::ScanTable& table, size_t field);

std::string_view JoinSql(sql::Join::Kind kind);
// `queries` are those of the node's inputs, each in parentheses.
std::string CombineSql(const sql::SetOperation& node, std::span<const std::string> queries);
// The rows of a UNION ALL of `inputs`, if each is one constant row.
std::optional<Batch> FoldUnion(std::span<const sql::ColumnDef> columns,
                               std::span<const sql::RelationPtr> inputs);
// Each set is a list of `indices` into `keys`.
std::string GroupingSetsSql(std::span<const std::vector<size_t>> indices,
                            std::span<const Term> keys);

bool HasOffset(const sql::FrameBound& bound);
std::string BoundSql(const sql::FrameBound& bound, std::string_view offset);

}  // namespace tarn::engine
