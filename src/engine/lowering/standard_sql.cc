#include "engine/lowering/standard_sql.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "sql/tree_walk.h"
#include "values/column_builder.h"

namespace tarn::engine {
namespace {

// Well inside a double's range, whatever rounding does to the bounds.
constexpr double kSafeMagnitude = 1e300;

using Row = std::unordered_map<int, Value>;

// Adds the columns of `relation` to `row` if it is a SELECT of constants with no FROM clause.
bool FoldRow(const sql::Relation& relation, Row& row) {
  const auto* project = relation.As<sql::Project>();
  if (project == nullptr) return relation.As<sql::SingleRow>() != nullptr;
  if (!FoldRow(*project->input, row)) return false;
  const auto lookup = [&](int id) {
    const auto found = row.find(id);
    return found == row.end() ? std::nullopt : std::optional(found->second);
  };
  for (const auto& [column, expr] : project->computed) {
    const auto value = sql::Fold(*expr, lookup);
    if (!value.ok() || !*value) return false;
    row.emplace(column.id, **value);
  }
  return true;
}

}  // namespace

std::string FillTemplate(std::string_view text, std::span<const Term> arguments) {
  std::string sql = "(";
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '$') {
      sql += arguments[static_cast<size_t>(text[++i] - '0')].sql;
    } else {
      sql += text[i];
    }
  }
  return sql + ")";
}

std::optional<Term> BoundedArithmetic(std::string_view name, const Term& a, const Term& b) {
  if (!a.type.Is(TypeKind::kFloat64) || !b.type.Is(TypeKind::kFloat64)) return std::nullopt;
  const auto infix = [&](char op, double bound) -> std::optional<Term> {
    if (!(bound < kSafeMagnitude)) return std::nullopt;
    return Term(Format("({} {} {})", a.sql, op, b.sql), a.type).Bounded(bound);
  };
  if (name == "$add") return infix('+', a.bound + b.bound);
  if (name == "$subtract") return infix('-', a.bound + b.bound);
  if (name == "$multiply") return infix('*', a.bound * b.bound);
  if (name == "$divide" && b.constant && !b.MayBeNan()) return infix('/', a.bound / b.bound);
  return std::nullopt;
}

bool WantsBound(const Type& type) {
  return type.Is(TypeKind::kFloat64) || type.Is(TypeKind::kNumeric);
}

double BoundOfField(const plan::ScanTable& table, size_t field) {
  double bound = 0;
  for (const plan::Piece& piece : table.pieces) {
    const bool in_source =
        std::ranges::count(piece.constants, field, &std::pair<size_t, Value>::first) == 0;
    const auto statistics =
        in_source ? piece.source->Statistics(table.schema[field]) : std::nullopt;
    if (!statistics) return INFINITY;
    bound = std::max(bound, BoundOf(*statistics));
  }
  return bound;
}

std::string_view JoinSql(sql::Join::Kind kind) {
  constexpr std::string_view kOperators[] = {"JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"};
  return kOperators[static_cast<size_t>(kind)];
}

std::string CombineSql(const sql::SetOperation& node, std::span<const std::string> queries) {
  const std::string_view all = node.distinct ? "" : " ALL";
  if (node.kind == sql::SetOperation::Kind::kIntersect)
    return BalancedSql(queries, Format("INTERSECT{}", all));
  const std::string_view op = node.kind == sql::SetOperation::Kind::kUnion ? "UNION" : "EXCEPT";
  if (queries.size() == 1) return queries[0];
  return Format("({} {}{} {})", queries[0], op, all, BalancedSql(queries.subspan(1), "UNION ALL"));
}

std::optional<Batch> FoldUnion(std::span<const sql::ColumnDef> columns,
                               std::span<const sql::RelationPtr> inputs) {
  std::vector<ColumnBuilder> builders;
  for (const sql::ColumnDef& column : columns) builders.emplace_back(column.type, inputs.size());
  for (const sql::RelationPtr& input : inputs) {
    Row row;
    if (!FoldRow(*input, row)) return std::nullopt;
    for (size_t i = 0; i < columns.size(); ++i) {
      builders[i].AppendCell(row.at(input->columns[i].id).cell());
    }
  }
  Batch batch{.rows = inputs.size()};
  for (ColumnBuilder& builder : builders) batch.columns.push_back(builder.Finish());
  return batch;
}

std::string GroupingSetsSql(std::span<const std::vector<size_t>> indices,
                            std::span<const Term> keys) {
  std::vector<std::string> sets;
  for (const std::vector<size_t>& set : indices) {
    std::vector<Term> members;
    for (const size_t index : set) members.push_back(keys[index]);
    sets.push_back("(" + ListSql(members) + ")");
  }
  return Format("GROUPING SETS ({})", Join(sets, ", "));
}

bool HasOffset(const sql::FrameBound& bound) {
  return bound.kind == sql::FrameBound::Kind::kPreceding ||
         bound.kind == sql::FrameBound::Kind::kFollowing;
}

std::string BoundSql(const sql::FrameBound& bound, std::string_view offset) {
  constexpr std::string_view kWords[] = {"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW",
                                         " FOLLOWING", "UNBOUNDED FOLLOWING"};
  return Format("{}{}", HasOffset(bound) ? offset : "", kWords[static_cast<size_t>(bound.kind)]);
}

}  // namespace tarn::engine
