#include "sql/analyzer/operators.h"

#include <algorithm>
#include <array>

#include "sql/analyzer/build.h"
#include "sql/analyzer/coercion.h"
#include "sql/analyzer/expression.h"
#include "sql/analyzer/overloads.h"
#include "sql/analyzer/query.h"
#include "sql/analyzer/types.h"
#include "values/cast.h"
#include "values/date_part.h"

namespace tarn::sql {
namespace {

using Form = Operand::Form;
using enum TypeKind;

// The function of the catalogue that an operator calls, and how errors spell the operator.
struct Spelling {
  std::string_view function;
  std::string_view symbol;
  bool negated = false;
};

// These tables are in the order of the syntax tree's enumerations.
constexpr Spelling kUnary[] = {{"$not", "NOT"}, {"$negate", "-"}, {"", "+"}, {"$bitwise_not", "~"}};
constexpr Spelling kBinary[] = {
    {"$add", "+"},
    {"$subtract", "-"},
    {"$multiply", "*"},
    {"$divide", "/"},
    {"CONCAT", "||"},
    {"$bitwise_and", "&"},
    {"$bitwise_or", "|"},
    {"$bitwise_xor", "^"},
    {"$shift_left", "<<"},
    {"$shift_right", ">>"},
    {"$equal", "="},
    {"$not_equal", "!="},
    {"$less", "<"},
    {"$less_or_equal", "<="},
    {"$greater", ">"},
    {"$greater_or_equal", ">="},
    {"$like", "LIKE"},
    {"$like", "NOT LIKE", true},
    {"$is_distinct_from", "IS DISTINCT FROM"},
    {"$is_distinct_from", "IS NOT DISTINCT FROM", true},
};
constexpr Spelling kTests[] = {{"$is_null", "IS NULL"},
                               {"$is_true", "IS TRUE"},
                               {"$is_false", "IS FALSE"},
                               {"$is_null", "IS UNKNOWN"}};
constexpr Spelling kSubscripts[] = {{"$offset", "[]"},
                                    {"$offset", "[OFFSET()]"},
                                    {"$safe_offset", "[SAFE_OFFSET()]"},
                                    {"$ordinal", "[ORDINAL()]"},
                                    {"$safe_ordinal", "[SAFE_ORDINAL()]"}};

Result<ExprPtr> Apply(const Scope& scope, const Spelling& spelling,
                      std::span<const Operand> operands, SourceLocation at) {
  TARN_TRY(ExprPtr call, CallFunction(scope.analysis(), spelling.function, operands,
                                      {at, "operator", spelling.symbol}));
  return spelling.negated ? Not(std::move(call)) : call;
}

Result<Operand> PartCalled(std::string_view name, SourceLocation at) {
  const std::optional<DatePart> part = DatePartFromName(name);
  if (!part) return SqlError(at, "A valid date part name is required but found {}", name);
  return Operand{Int64Of(static_cast<int64_t>(*part)), at, Form::kPart};
}

Result<ExprPtr> ResolveInQuery(const Scope& scope, const Operand& operand,
                               const ast::Query& query) {
  TARN_TRY(Output output, ResolveQuery(scope, query));
  if (output.names.size() != 1) {
    return SqlError(query.at, "Subquery of type IN must have only one output column");
  }
  const std::array pair = {operand, Operand{MakeRef(output.relation->columns[0]), query.at}};
  const std::optional<Type> type = Supertype(pair);
  if (!type || !SupportsEquality(*type)) {
    return SqlError(operand.at, "Cannot execute IN subquery with uncomparable types {} and {}",
                    operand.type().ToString(), pair[1].type().ToString());
  }
  TARN_TRY(ExprPtr value, Coerce(operand, *type, scope.zone()));
  TARN_TRY(const ExprPtr column, Coerce(pair[1], *type, scope.zone()));
  if (column != pair[1].expr) {
    output.relation = Compute(output.relation, {scope.analysis().NewComputed(column)});
  }
  return MakeExpr(kBool, Subquery{Subquery::Kind::kIn, output.relation, std::move(value)});
}

Result<Operand> ResolveUnnested(const Scope& scope, const ast::Expr& expr, std::string_view op) {
  TARN_TRY(Operand array, Resolve(scope, expr));
  if (array.Is(kArray) || array.untyped()) return array;
  return SqlError(expr.at, "Second argument of {} UNNEST must be an array but was {}", op,
                  array.type().ToString());
}

Result<ExprPtr> ResolveIn(const Scope& scope, const ast::Quantified& node, Operand operand) {
  const SourceLocation at = operand.at;
  if (node.query) return ResolveInQuery(scope, operand, *node.query);
  if (node.array) {
    TARN_TRY(const Operand array, ResolveUnnested(scope, *node.array, "IN"));
    if (operand.type().ContainsCollation() || array.type().ContainsCollation()) {
      return SqlError(at, "Collation is not allowed on the arguments of IN UNNEST");
    }
    return Apply(scope, {"$in_array", "IN UNNEST"}, std::array{operand, array}, at);
  }
  TARN_TRY(std::vector<Operand> operands, ResolveAll(scope, node.list));
  operands.insert(operands.begin(), std::move(operand));
  return Apply(scope, {"$in", "IN"}, operands, at);
}

// The patterns of LIKE ANY or LIKE ALL, as an array.
Result<Operand> ResolvePatterns(const Scope& scope, const ast::Quantified& node,
                                const Operand& operand) {
  if (node.array) return ResolveUnnested(scope, *node.array, "LIKE");
  if (node.query) {
    return SqlError(node.query->at, "LIKE ANY and LIKE ALL take a list or UNNEST, not a subquery");
  }
  TARN_TRY(std::vector<Operand> operands, ResolveAll(scope, node.list));
  operands.insert(operands.begin(), operand);
  std::optional<Type> type = Supertype(operands);
  if (std::ranges::all_of(operands, &Operand::untyped)) type = kString;
  if (!type || !(type->Is(kString) || type->Is(kBytes))) {
    return NoMatchingSignature({operand.at, "operator", "LIKE ANY or ALL"}, operands,
                               std::array<std::string, 2>{"STRING LIKE ANY|ALL (STRING, ...)",
                                                          "BYTES LIKE ANY|ALL (BYTES, ...)"});
  }
  TARN_TRY(auto patterns, CoerceAll(std::span(operands).subspan(1), *type, scope.zone()));
  return Operand{Nest(Type::Array(*type), std::move(patterns))};
}

// The conditions of `CASE operand WHEN ...`, in place of its values.
Status CompareWithEach(const Scope& scope, const ast::Expr& operand, std::vector<Operand>& values,
                       Bindings& bindings) {
  TARN_TRY(values.emplace_back(), Resolve(scope, operand));
  const std::optional<Type> type = Supertype(values);
  if (!type) {
    return SqlError(operand.at,
                    "No matching signature for operator CASE; the value and all WHEN arguments "
                    "must be coercible to a common type but found: {}",
                    DescribeTypes(values));
  }
  TARN_TRY(ExprPtr coerced, Coerce(values.back(), *type, scope.zone()));
  values.pop_back();
  const Operand subject{bindings.Bind(std::move(coerced)), operand.at};
  for (Operand& value : values) {
    TARN_TRY(ExprPtr equal, CallOperator(scope.analysis(), "$equal", "=", subject, value));
    value = {std::move(equal), value.at};
  }
  return Ok();
}

Result<ExprPtr> ResolveFieldPosition(const Scope& scope, const ast::Subscript& node,
                                     const Operand& structure) {
  using Kind = ast::Subscript::Kind;
  if (node.kind == Kind::kSafeOffset || node.kind == Kind::kSafeOrdinal) {
    return SqlError(node.index->at, "A field of a STRUCT is accessed with OFFSET or ORDINAL only");
  }
  TARN_TRY(const Value position, ResolveConstant(scope, *node.index, kInt64, "A field's position"));
  const int64_t first = node.kind == Kind::kOrdinal ? 1 : 0;
  const auto count = static_cast<int64_t>(structure.type().fields().size());
  if (position.is_null() || position.integer() < first || position.integer() >= first + count) {
    return SqlError(node.index->at, "Field position is out of bounds in {}",
                    structure.type().ToString());
  }
  return FieldOf(structure.expr, position.integer() - first);
}

Result<ExprPtr> ResolveFormatCast(const Scope& scope, const ast::Cast& node, const Operand& operand,
                                  const Type& to) {
  ExprPtr value = operand.expr;
  if (operand.form == Form::kNull && !to.Is(kString)) value = NullOf(kString);
  if (FindFormatCast(value->type, to) == nullptr) {
    return SqlError(node.format->at, "FORMAT is not allowed for cast from {} to {}",
                    value->type.ToString(), to.ToString());
  }
  Cast cast{value, node.safe, nullptr, MakeLiteral(Value::String(scope.zone()))};
  TARN_TRY(const Operand format, Resolve(scope, *node.format));
  TARN_TRY(cast.format, Expect(scope, format, kString, "FORMAT expression"));
  if (node.time_zone) {
    if (!value->type.Is(kTimestamp) && !to.Is(kTimestamp)) {
      return SqlError(node.time_zone->at, "AT TIME ZONE is not allowed for cast from {} to {}",
                      value->type.ToString(), to.ToString());
    }
    TARN_TRY(const Operand zone, Resolve(scope, *node.time_zone));
    TARN_TRY(cast.zone, Expect(scope, zone, kString, "AT TIME ZONE expression"));
  }
  return MakeExpr(to, std::move(cast));
}

}  // namespace

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Unary& node, SourceLocation at) {
  TARN_TRY(const Operand operand, Resolve(scope, *node.operand));
  if (node.op != ast::Unary::Op::kPlus) {
    return Apply(scope, kUnary[static_cast<size_t>(node.op)], std::span(&operand, 1), at);
  }
  if (IsNumber(operand.type().kind())) return operand.expr;
  return SqlError(at, "Operator + can only be applied to an operand of numeric type, not {}",
                  operand.type().ToString());
}

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Binary& node, SourceLocation at) {
  std::array<Operand, 2> operands;
  TARN_TRY(operands[0], Resolve(scope, *node.left));
  TARN_TRY(operands[1], Resolve(scope, *node.right));
  Spelling spelling = kBinary[static_cast<size_t>(node.op)];
  if (node.op == ast::Binary::Op::kConcat) {
    if (operands[0].Is(kArray) || operands[1].Is(kArray)) spelling.function = "ARRAY_CONCAT";
    TARN_CHECK(CastForConcat(scope, operands));
  }
  return Apply(scope, spelling, operands, at);
}

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Logical& node, SourceLocation at) {
  TARN_TRY(const std::vector<Operand> operands, ResolveAll(scope, node.operands));
  return Apply(scope, node.is_and ? Spelling{"$and", "AND"} : Spelling{"$or", "OR"}, operands, at);
}

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Is& node, SourceLocation at) {
  TARN_TRY(const Operand operand, Resolve(scope, *node.operand));
  Spelling spelling = kTests[static_cast<size_t>(node.test)];
  spelling.negated = node.negated;
  if (node.test == ast::Is::Test::kUnknown && !Coerces(operand, kBool)) {
    return NoMatchingSignature({at, "operator", spelling.symbol}, std::span(&operand, 1),
                               std::array<std::string, 1>{"BOOL IS UNKNOWN"});
  }
  return Apply(scope, spelling, std::span(&operand, 1), at);
}

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Between& node, SourceLocation at) {
  TARN_TRY(const auto operands, ResolveAll(scope, std::array{node.operand, node.low, node.high}));
  return Apply(scope, {"$between", "BETWEEN", node.negated}, operands, at);
}

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Quantified& node,
                                SourceLocation at) {
  TARN_TRY(const Operand operand, Resolve(scope, *node.operand));
  if (node.op == ast::Quantified::Op::kIn) {
    TARN_TRY(ExprPtr test, ResolveIn(scope, node, operand));
    return node.negated ? Not(std::move(test)) : test;
  }
  TARN_TRY(const Operand patterns, ResolvePatterns(scope, node, operand));
  const Spelling spelling =
      node.op == ast::Quantified::Op::kLikeAny
          ? Spelling{node.negated ? "$not_like_any" : "$like_any", "LIKE ANY"}
          : Spelling{node.negated ? "$not_like_all" : "$like_all", "LIKE ALL"};
  return Apply(scope, spelling, std::array{operand, patterns}, at);
}

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Case& node, SourceLocation at) {
  std::vector<Operand> conditions;
  std::vector<Operand> results;
  for (const ast::Case::When& when : node.whens) {
    TARN_TRY(conditions.emplace_back(), Resolve(scope, *when.condition));
    TARN_TRY(results.emplace_back(), Resolve(scope, *when.result));
  }
  if (node.otherwise) {
    TARN_TRY(results.emplace_back(), Resolve(scope, *node.otherwise));
  }
  Bindings bindings(scope.analysis());
  if (node.operand) TARN_CHECK(CompareWithEach(scope, *node.operand, conditions, bindings));
  const std::optional<Type> type = Supertype(results);
  if (!type) {
    return SqlError(at,
                    "No matching signature for operator CASE; all THEN/ELSE arguments must be "
                    "coercible to a common type but found: {}",
                    DescribeTypes(results));
  }
  TARN_TRY(const std::vector<ExprPtr> values, CoerceAll(results, *type, scope.zone()));
  std::vector<ExprPtr> branches;
  for (size_t i = 0; i < conditions.size(); ++i) {
    TARN_TRY(branches.emplace_back(), Expect(scope, conditions[i], kBool, "A WHEN condition"));
    branches.push_back(values[i]);
  }
  branches.push_back(node.otherwise ? values.back() : NullOf(*type));
  return bindings.Around(Choose(std::move(branches)));
}

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Subscript& node, SourceLocation at) {
  TARN_TRY(const Operand operand, Resolve(scope, *node.operand));
  if (operand.Is(kStruct)) return ResolveFieldPosition(scope, node, operand);
  TARN_TRY(const Operand index, Resolve(scope, *node.index));
  if (operand.Is(kJson) && node.kind == ast::Subscript::Kind::kPlain) {
    return Apply(scope, {index.Is(kString) ? "$json_member" : "$json_element", "[]"},
                 std::array{operand, index}, at);
  }
  const Spelling& spelling = kSubscripts[static_cast<size_t>(node.kind)];
  if (!operand.Is(kArray)) {
    return SqlError(index.at, "Element access using {} is not allowed on values of type {}",
                    spelling.symbol, operand.type().ToString());
  }
  if (!Coerces(index, kInt64)) {
    return SqlError(index.at,
                    "Array position in [] must be coercible to INT64 type, but has type {}",
                    index.type().ToString());
  }
  return Apply(scope, spelling, std::array{operand, index}, at);
}

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Cast& node, SourceLocation /*at*/) {
  TARN_TRY(const Operand operand, Resolve(scope, *node.operand));
  TARN_TRY(const Type to, ResolveType(*node.type, "CAST expressions"));
  if (!Casts(operand, to)) {
    return SqlError(operand.at, "Invalid cast from {} to {}", operand.type().ToString(),
                    to.ToString());
  }
  if (node.format) return ResolveFormatCast(scope, node, operand, to);
  return CastTo(operand, to, node.safe, scope.zone());
}

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Extract& node, SourceLocation at) {
  TARN_TRY(const Operand part, ResolveDatePart(*node.part));
  std::vector<Operand> arguments(1);
  TARN_TRY(arguments[0], Resolve(scope, *node.operand));
  const auto which = static_cast<DatePart>(part.constant()->integer());
  const std::string_view function = which == DatePart::kDate       ? "$extract_date"
                                    : which == DatePart::kTime     ? "$extract_time"
                                    : which == DatePart::kDatetime ? "$extract_datetime"
                                                                   : "$extract";
  if (function == "$extract") arguments.push_back(part);
  if (node.time_zone) {
    TARN_TRY(arguments.emplace_back(), Resolve(scope, *node.time_zone));
  }
  return CallFunction(scope.analysis(), function, arguments, {at, "function", "EXTRACT"});
}

Result<ExprPtr> ResolveOperator(const Scope& scope, const ast::Interval& node, SourceLocation at) {
  std::vector<Operand> arguments(2);
  TARN_TRY(arguments[0], Resolve(scope, *node.value));
  TARN_TRY(arguments[1], PartCalled(node.part.name, node.part.at));
  if (!arguments[0].Is(kString) && node.last_part.empty()) {
    return Apply(scope, {"$interval", "INTERVAL"}, arguments, at);
  }
  if (!arguments[0].Is(kString) || arguments[0].constant() == nullptr) {
    return SqlError(node.value->at,
                    "An INTERVAL takes an INT64 and one date part, or a STRING literal");
  }
  const ast::Identifier& last = node.last_part.empty() ? node.part : node.last_part;
  TARN_TRY(arguments.emplace_back(), PartCalled(last.name, last.at));
  TARN_TRY(const ExprPtr call, Apply(scope, {"$interval_text", "INTERVAL"}, arguments, at));
  const Result<std::optional<Value>> value = Fold(*call);
  if (!value.ok()) return Locate(value.error(), at);
  return *value ? MakeLiteral(**value) : call;
}

Result<Operand> ResolveDatePart(const ast::Expr& part) {
  if (const auto* name = part.As<ast::Name>()) return PartCalled(name->name, part.at);
  const auto* call = part.As<ast::Call>();
  if (call != nullptr && call->arguments.size() == 1) {
    if (const auto* day = call->arguments[0].value->As<ast::Name>()) {
      return PartCalled(Format("{}({})", call->function.ToString(), day->name), part.at);
    }
  }
  return SqlError(part.at, "A valid date part name is required");
}

Status ResolveIntervalArguments(const Scope& scope, const ast::Interval& interval,
                                std::vector<Operand>& arguments) {
  if (!interval.last_part.empty()) {
    return SqlError(interval.last_part.at, "An INTERVAL argument takes a single date part");
  }
  TARN_TRY(Operand count, Resolve(scope, *interval.value));
  if (count.Is(kString) && count.form != Form::kComputed) {
    TARN_TRY(count.expr, Coerce(count, kInt64, scope.zone()));
  }
  if (!count.Is(kInt64))
    return SqlError(count.at, "Interval value must be coercible to INT64 type");
  arguments.push_back(std::move(count));
  TARN_TRY(arguments.emplace_back(), PartCalled(interval.part.name, interval.part.at));
  return Ok();
}

Status CastForConcat(const Scope& scope, std::span<Operand> operands) {
  const auto blocks = [](const Operand& x) { return x.Is(kBytes) || !Casts(x, kString); };
  if (std::ranges::any_of(operands, blocks)) return Ok();
  for (Operand& operand : operands) {
    if (operand.Is(kString)) continue;
    TARN_TRY(ExprPtr text, CastTo(operand, kString, false, scope.zone()));
    operand = {std::move(text), operand.at};
  }
  return Ok();
}

}  // namespace tarn::sql
