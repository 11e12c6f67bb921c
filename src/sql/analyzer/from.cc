#include "sql/analyzer/from.h"

#include <algorithm>

#include "sql/analyzer/build.h"
#include "sql/analyzer/coercion.h"
#include "sql/analyzer/expression.h"
#include "sql/analyzer/match_recognize.h"
#include "sql/analyzer/overloads.h"
#include "sql/analyzer/pivot.h"
#include "sql/analyzer/query.h"
#include "sql/analyzer/table_functions.h"
#include "sql/analyzer/tables.h"

namespace tarn::sql {
namespace {

using JoinKind = ast::Join::Kind;

// ---- Arrays ----

// The value that a table name leads to, if it is in truth a path from a name in scope.
Result<ExprPtr> ResolvePath(const Scope& scope, const ast::Path& path) {
  if (path.parts.size() < 2 || path.last_identifier_parts > 1) return ExprPtr();
  const Result<Meaning> first = LookUp(scope, path.parts[0], path.at);
  if (!first.ok()) return ExprPtr();
  ExprPtr value = first->value;
  size_t next = 1;
  if (first->range != nullptr) {
    // A dataset may share its name with an alias.
    const Result<ExprPtr> column = AccessField(scope, *first->range, {path.at, path.parts[next++]});
    if (!column.ok()) return ExprPtr();
    value = *column;
  } else if (!value || !value->type.Is(TypeKind::kStruct)) {
    return ExprPtr();
  }
  if (first->calls != nullptr) first->calls->NoteUse({value, path.ToString(), path.at});
  for (; next < path.parts.size(); ++next) {
    TARN_TRY(value, AccessField(scope, value, {path.at, path.parts[next]}));
  }
  return value;
}

// The array that `item` unnests, or a null pointer if it is some other kind of item.
Result<ExprPtr> ResolveArray(const Scope& scope, const ast::FromItem& item) {
  ExprPtr array;
  if (const auto* table = std::get_if<ast::TableName>(&item.node)) {
    TARN_TRY(array, ResolvePath(scope, table->path));
  } else if (const auto* unnest = std::get_if<ast::Unnest>(&item.node)) {
    TARN_TRY(const Operand operand, Resolve(scope, *unnest->array));
    TARN_TRY(array, Coerce(operand, operand.untyped() ? Type::Array({}) : operand.type(), kUtc));
  }
  if (!array || array->type.Is(TypeKind::kArray)) return array;
  return SqlError(item.at,
                  "Values referenced in UNNEST must be arrays. UNNEST contains expression "
                  "of type {}",
                  array->type.ToString());
}

std::string AliasOf(const ast::FromItem& item) {
  const auto* table = std::get_if<ast::TableName>(&item.node);
  return table != nullptr && item.alias.empty() ? DefaultAlias(table->path) : item.alias.name;
}

// An Unnest that lacks its input, and the names that it brings.
struct Elements {
  Unnest node;
  Names names;
};

Elements ElementsOf(Analysis& analysis, const ast::FromItem& item, const ExprPtr& array) {
  Elements elements{{.array = array, .element = analysis.NewColumn(array->type.element())}};
  elements.names = Names::OfValueTable(MakeRef(elements.node.element), AliasOf(item));
  if (item.with_offset) {
    elements.node.offset = analysis.NewColumn(TypeKind::kInt64);
    elements.names.columns.push_back({item.offset_alias.empty() ? "offset" : item.offset_alias.name,
                                      MakeRef(*elements.node.offset)});
    elements.names.row = nullptr;
  }
  return elements;
}

Rows Standalone(Elements elements) {
  elements.node.input = OneRow();
  return {Relate(std::move(elements.node)), std::move(elements.names)};
}

// ---- Joins ----

// What USING calls `name` on one side. It is then no longer a name of that side alone.
Result<ExprPtr> TakeUsingColumn(Names& side, const ast::Identifier& name, std::string_view which) {
  const RangeVariable* range = side.FindRange(name.name);
  ExprPtr value = range != nullptr ? range->row : nullptr;
  if (value) {
    side.ranges.erase(side.ranges.begin() + (range - side.ranges.data()));
  } else {
    const Result<const NamedColumn*> column = FindColumn(side.columns, name.name, name.at);
    if (!column.ok() || *column == nullptr) {
      return SqlError(name.at, "Column {} in USING clause {} on {} side of join", name.name,
                      column.ok() ? "not found" : "is ambiguous", which);
    }
    value = (*column)->value;
  }
  std::erase_if(side.columns, [&](const NamedColumn& column) {
    return EqualsIgnoreCase(column.name, name.name);
  });
  return value;
}

// How two sides are matched, and what can be named afterwards.
struct Matching {
  ExprPtr condition;
  Names names;
  std::vector<Computed> merged;  // the USING columns of a FULL JOIN
};

Result<Matching> ResolveUsing(const Scope& scope, const ast::Join& join, Names left, Names right) {
  Analysis& analysis = scope.analysis();
  Matching matching;
  std::vector<ExprPtr> conditions;
  Names shared;
  for (const ast::Identifier& name : join.using_columns) {
    std::array<Operand, 2> pair = {Operand{.at = name.at}, Operand{.at = name.at}};
    TARN_TRY(pair[0].expr, TakeUsingColumn(left, name, "left"));
    TARN_TRY(pair[1].expr, TakeUsingColumn(right, name, "right"));
    const Result<ExprPtr> equal = CallOperator(analysis, "$equal", "=", pair[0], pair[1]);
    if (!equal.ok()) {
      return SqlError(name.at,
                      "Column {} in USING has incompatible types on either side of the join: {}",
                      name.name, DescribeTypes(pair));
    }
    conditions.push_back(*equal);
    ExprPtr value = pair[join.kind == JoinKind::kRight ? 1 : 0].expr;
    if (join.kind == JoinKind::kFull) {
      TARN_TRY(value, CallFunction(analysis, "COALESCE", pair, {name.at, "function", "COALESCE"}));
      value = MakeRef(matching.merged.emplace_back(analysis.NewComputed(value)).column);
    }
    shared.columns.push_back({name.name, std::move(value)});
  }
  matching.condition = And(std::move(conditions));
  TARN_TRY(shared, MergeNames(std::move(shared), left, join.at));
  TARN_TRY(matching.names, MergeNames(std::move(shared), right, join.right->at));
  return matching;
}

Result<Matching> ResolveMatching(const Scope& scope, const ast::Join& join, Names left,
                                 const Names& right) {
  if (!join.using_columns.empty()) return ResolveUsing(scope, join, std::move(left), right);
  Matching matching;
  TARN_TRY(matching.names, MergeNames(std::move(left), right, join.right->at));
  TARN_TRY(matching.condition,
           ResolveCondition(scope.Inner(matching.names, "JOIN ON clause"), join.on));
  return matching;
}

std::string_view NameOf(JoinKind kind) {
  constexpr std::string_view kNames[] = {"Comma join", "CROSS JOIN", "INNER JOIN",
                                         "LEFT JOIN",  "RIGHT JOIN", "FULL JOIN"};
  return kNames[static_cast<size_t>(kind)];
}

bool HasCondition(const ast::Join& join) { return join.on || !join.using_columns.empty(); }

Result<Rows> JoinRows(const Scope& scope, const ast::Join& join, Rows left, const Rows& right) {
  const bool cross = join.kind == JoinKind::kComma || join.kind == JoinKind::kCross;
  if (!cross && !HasCondition(join)) {
    return SqlError(join.at, "{} must have an immediately following ON or USING clause",
                    NameOf(join.kind));
  }
  TARN_TRY(Matching matching, ResolveMatching(scope, join, std::move(left.names), right.names));
  const Join::Kind kind = join.kind == JoinKind::kLeft    ? Join::Kind::kLeft
                          : join.kind == JoinKind::kRight ? Join::Kind::kRight
                          : join.kind == JoinKind::kFull  ? Join::Kind::kFull
                                                          : Join::Kind::kInner;
  RelationPtr joined = Relate(sql::Join{kind, left.relation, right.relation, matching.condition});
  return Rows{Extend(std::move(joined), std::move(matching.merged)), std::move(matching.names)};
}

Result<Rows> JoinArray(const Scope& scope, const ast::Join& join, Rows left, const ExprPtr& array) {
  Elements elements = ElementsOf(scope.analysis(), *join.right, array);
  const bool keeps_right = join.kind == JoinKind::kRight || join.kind == JoinKind::kFull;
  if (keeps_right && RefersTo(array, left.relation->columns)) {
    return SqlError(join.right->at, "A correlated array scan is not allowed with {}",
                    NameOf(join.kind));
  }
  // The elements of a constant array are a table like any other, and so can be hashed.
  if (keeps_right || (HasCondition(join) && ReferencedIds(array).empty())) {
    return JoinRows(scope, join, std::move(left), Standalone(std::move(elements)));
  }
  TARN_TRY(Matching matching, ResolveMatching(scope, join, std::move(left.names), elements.names));
  elements.node.input = left.relation;
  elements.node.condition = matching.condition;
  elements.node.outer = join.kind == JoinKind::kLeft;
  return Rows{Relate(std::move(elements.node)), std::move(matching.names)};
}

Status CheckOuterJoinAfterComma(const ast::Join& join) {
  if (join.kind != JoinKind::kRight && join.kind != JoinKind::kFull) return Ok();
  for (const auto* before = std::get_if<ast::Join>(&join.left->node); before != nullptr;
       before = std::get_if<ast::Join>(&before->left->node)) {
    if (before->kind != JoinKind::kComma) continue;
    return SqlError(join.at, "{} must be parenthesized when following a comma join",
                    NameOf(join.kind));
  }
  return Ok();
}

// Any item but an array.
Result<Rows> ResolveRelation(const Scope& scope, const ast::FromItem& item) {
  const Analysis::Level level(scope.analysis());
  TARN_CHECK(scope.analysis().CheckLimits());
  if (item.with_offset) return SqlError(item.at, "WITH OFFSET can only be used with array scans");
  if (const auto* table = std::get_if<ast::TableName>(&item.node)) {
    return ResolveTable(scope, *table, AliasOf(item));
  }
  if (const auto* join = std::get_if<ast::Join>(&item.node)) {
    TARN_CHECK(CheckOuterJoinAfterComma(*join));
    TARN_TRY(Rows left, ResolveFrom(scope, *join->left));
    return ResolveJoin(scope, std::move(left), *join);
  }
  if (const auto* operated = std::get_if<ast::OperatedTable>(&item.node)) {
    TARN_TRY(const Rows input, ResolveFrom(scope, *operated->input));
    return ResolveTableOperator(scope, input, operated->op);
  }
  const auto* call = std::get_if<ast::TableCall>(&item.node);
  TARN_TRY(const Output output,
           call != nullptr ? ResolveTableCall(scope, *call, nullptr)
                           : ResolveQuery(scope, *std::get<ast::TableSubquery>(item.node).query));
  return RowsOf(output, item.alias.name);
}

}  // namespace

Result<Rows> ResolveFrom(const Scope& scope, const ast::FromItem& item) {
  const Names none;
  TARN_TRY(const ExprPtr array, ResolveArray(scope.Inner(none, "UNNEST"), item));
  if (array) return Standalone(ElementsOf(scope.analysis(), item, array));
  return ResolveRelation(scope, item);
}

Result<Rows> ResolveJoin(const Scope& scope, Rows left, const ast::Join& join) {
  scope.analysis().Grow(left.relation->columns.size());
  if (join.kind <= JoinKind::kCross && HasCondition(join)) {
    return SqlError(join.at, "{} cannot have an ON or USING clause", NameOf(join.kind));
  }
  TARN_TRY(const ExprPtr array, ResolveArray(scope.Inner(left.names, "UNNEST"), *join.right));
  if (array) return JoinArray(scope, join, std::move(left), array);
  TARN_TRY(const Rows right, ResolveRelation(scope, *join.right));
  return JoinRows(scope, join, std::move(left), right);
}

Result<Rows> ResolveTableOperator(const Scope& scope, const Rows& input,
                                  const ast::TableOperator& op) {
  if (const auto* pivot = std::get_if<ast::Pivot>(&op.node)) {
    return ResolvePivot(scope, input, *pivot, op.at);
  }
  if (const auto* unpivot = std::get_if<ast::Unpivot>(&op.node)) {
    return ResolveUnpivot(scope, input, *unpivot, op.at);
  }
  if (const auto* sample = std::get_if<ast::Sample>(&op.node)) {
    return ResolveSample(scope, input, *sample);
  }
  return ResolveMatchRecognize(scope, input, std::get<ast::MatchRecognize>(op.node));
}

Result<Names> MergeNames(Names left, const Names& right, SourceLocation at) {
  for (const RangeVariable& range : right.ranges) {
    if (left.FindRange(range.name) != nullptr) {
      return SqlError(at, "Duplicate table alias {} in the same FROM clause", range.name);
    }
    left.ranges.push_back(range);
  }
  left.columns.insert(left.columns.end(), right.columns.begin(), right.columns.end());
  left.row = nullptr;
  return left;
}

}  // namespace tarn::sql
