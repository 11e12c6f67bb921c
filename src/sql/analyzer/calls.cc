#include "sql/analyzer/calls.h"

#include <algorithm>

#include "sql/analyzer/aggregates.h"
#include "sql/analyzer/build.h"
#include "sql/analyzer/coercion.h"
#include "sql/analyzer/expression.h"
#include "sql/analyzer/operators.h"
#include "sql/analyzer/routines.h"
#include "sql/functions/reference_names.h"
#include "sql/functions/signature.h"
#include "values/date_part.h"

namespace tarn::sql {
namespace {

using Form = Operand::Form;
using enum TypeKind;

// ---- Functions that the analyzer answers itself ----

Result<ExprPtr> TypeOf(const Scope& scope, std::span<const ast::Argument> arguments) {
  TARN_TRY(const Operand operand, Resolve(scope, *arguments[0].value));
  return MakeLiteral(Value::String(operand.type().ToString()));
}

Result<ExprPtr> SessionUser(const Scope& scope, std::span<const ast::Argument> /*arguments*/) {
  scope.analysis().NoteNondeterminism();
  return MakeLiteral(Value::String(scope.analysis().environment().SessionUser()));
}

Result<ExprPtr> Collate(const Scope& scope, std::span<const ast::Argument> arguments) {
  TARN_TRY(const Operand text, Resolve(scope, *arguments[0].value));
  return ApplyCollation(scope, text, *arguments[1].value);
}

Result<ExprPtr> Grouping(const Scope& scope, std::span<const ast::Argument> arguments) {
  return ResolveGrouping(scope, *arguments[0].value);
}

struct Intrinsic {
  std::string_view name;
  size_t arguments;
  Result<ExprPtr> (*resolve)(const Scope& scope, std::span<const ast::Argument> arguments);
};

constexpr Intrinsic kIntrinsics[] = {{"TYPEOF", 1, TypeOf},
                                     {"SESSION_USER", 0, SessionUser},
                                     {"COLLATE", 2, Collate},
                                     {"GROUPING", 1, Grouping}};

Result<ExprPtr> ResolveIntrinsic(const Scope& scope, const Intrinsic& intrinsic,
                                 const ast::Call& call, SourceLocation at) {
  TARN_CHECK(RefuseModifiers(call, Format("function {}", intrinsic.name), at));
  if (call.arguments.size() != intrinsic.arguments) {
    return SqlError(at, "Number of arguments does not match for function {}: it takes {}",
                    intrinsic.name, intrinsic.arguments);
  }
  return intrinsic.resolve(scope, call.arguments);
}

// ---- Unknown names ----

// What to write for a function that other dialects have.
constexpr std::pair<std::string_view, std::string_view> kForeignFunctions[] = {
    {"CHARINDEX", "STRPOS"},
    {"DATEADD", "DATE_ADD"},
    {"DATEDIFF", "DATE_DIFF"},
    {"DATE_FORMAT", "FORMAT_DATE"},
    {"DATE_PART", "EXTRACT"},
    {"GETDATE", "CURRENT_TIMESTAMP"},
    {"GROUP_CONCAT", "STRING_AGG"},
    {"IIF", "IF"},
    {"ISNULL", "IFNULL"},
    {"LEN", "LENGTH"},
    {"LISTAGG", "STRING_AGG"},
    {"MEDIAN", "PERCENTILE_CONT"},
    {"NOW", "CURRENT_TIMESTAMP"},
    {"NVL", "IFNULL"},
    {"RANDOM", "RAND"},
    {"REGEXP_LIKE", "REGEXP_CONTAINS"},
    {"TO_CHAR", "FORMAT"},
    {"TO_DATE", "PARSE_DATE"},
};

std::string Alternative(const std::string& name) {
  if (DatePartFromName(name)) return Format("; Did you mean EXTRACT({} FROM ...)?", name);
  for (const auto& [foreign, ours] : kForeignFunctions) {
    if (name == foreign) return Format("; Did you mean {}?", ours);
  }
  std::vector<std::string> known;
  for (const FunctionFamily& family : FunctionFamilies()) {
    for (const Function& function : family.functions) {
      if (function.names.starts_with('$')) continue;
      for (const auto alias : Split(function.names, ' ')) known.push_back(ToLower(alias));
    }
  }
  return Suggestion(ToLower(name), known);
}

Error FunctionNotFound(Path path, const std::string& name, SourceLocation at) {
  if (IsBigQueryFunction(name)) {
    return Locate(NotImplemented(Format("the function {}", name)), at);
  }
  return SqlError(at, "Function not found: {}{}", tarn::Join(path, "."), Alternative(name));
}

// ---- Functions of the catalogue ----

// What the overloads take at one position.
struct Wanted {
  bool part = false;
  bool word = false;
  bool interval = false;
};

Wanted WantedAt(std::span<const Function* const> overloads, size_t position,
                std::string_view name) {
  Wanted wanted;
  for (const Function* overload : overloads) {
    const Signature& signature = SignatureOf(*overload);
    for (size_t i = 0; i < signature.parameters.size(); ++i) {
      const Signature::Parameter& parameter = signature.parameters[i];
      if (name.empty() ? i != position : !EqualsIgnoreCase(parameter.name, name)) continue;
      wanted.part |= parameter.pattern.kind == TypePattern::Kind::kPart;
      wanted.word |= parameter.pattern.kind == TypePattern::Kind::kWord;
      wanted.interval |= signature.TakesIntervalAt(i);
    }
  }
  return wanted;
}

Status ResolveArgument(const Scope& scope, const BuiltinCall& call, const ast::Argument& argument,
                       std::vector<Operand>& operands) {
  const ast::Expr& value = *argument.value;
  const Wanted wanted = WantedAt(call.overloads, operands.size(), argument.name.name);
  if (wanted.interval) {
    const auto* interval = value.As<ast::Interval>();
    if (interval == nullptr) return SqlError(value.at, "Expected INTERVAL expression");
    return ResolveIntervalArguments(scope, *interval, operands);
  }
  if (wanted.part) {
    TARN_TRY(operands.emplace_back(), ResolveDatePart(value));
  } else if (const auto* word = value.As<ast::Name>(); wanted.word && word != nullptr) {
    operands.push_back({MakeLiteral(Value::String(ToUpper(word->name))), value.at, Form::kWord});
  } else {
    TARN_TRY(operands.emplace_back(), Resolve(scope, value));
  }
  return Ok();
}

Result<Operand> ResolveScalarCall(const Scope& scope, const BuiltinCall& call, bool safe) {
  TARN_CHECK(RefuseModifiers(call.syntax, Format("scalar function {}", call.name), call.at));
  TARN_TRY(ResolvedCall resolved, ResolveBuiltin(scope, call));
  Call node{resolved.function, std::move(resolved.arguments), safe};
  return Operand{MakeExpr(std::move(resolved.type), std::move(node)), call.at,
                 call.name == "ERROR" ? Form::kNull : Form::kComputed};
}

}  // namespace

Result<Operand> ResolveCall(const Scope& scope, const ast::Call& call, SourceLocation at) {
  Operand result{.at = at};
  if (scope.calls != nullptr && scope.calls->intercept) {
    TARN_TRY(result.expr, scope.calls->intercept(scope, call, at));
    if (result.expr) return result;
  }
  TARN_CHECK(CheckSpelling(scope, call.function));
  Path path = call.function.parts;
  const bool safe = path.size() > 1 && EqualsIgnoreCase(path[0], "SAFE");
  if (safe) path = path.subspan(1);
  BuiltinCall builtin{call, at, ToUpper(tarn::Join(path, "."))};
  if (!builtin.name.starts_with('$')) builtin.overloads = FindFunction(builtin.name);
  // A temporary function hides a built-in one, except from its own body.
  const bool hides = path.size() == 1 && !EqualsIgnoreCase(path[0], scope.source.routine);
  TARN_TRY(const auto routine, hides || builtin.overloads.empty()
                                   ? scope.source.environment.FindRoutine(path)
                                   : nullptr);
  const auto* intrinsic = std::ranges::find(kIntrinsics, builtin.name, &Intrinsic::name);
  if (!routine && builtin.overloads.empty() && intrinsic == std::end(kIntrinsics)) {
    return FunctionNotFound(path, builtin.name, at);
  }
  const Function* first = routine || builtin.overloads.empty() ? nullptr : builtin.overloads[0];
  const bool scalar = first != nullptr && first->kind == FunctionKind::kScalar;
  if (safe && (!scalar || (first->traits & kConditional) != 0)) {
    return SqlError(at, "Function {} cannot be called with the SAFE. prefix",
                    tarn::Join(path, "."));
  }
  if (scalar) return ResolveScalarCall(scope, builtin, safe);
  TARN_TRY(result.expr, routine            ? CallRoutine(scope, *routine, call, at)
                        : first != nullptr ? ResolveAggregateCall(scope, builtin)
                                           : ResolveIntrinsic(scope, *intrinsic, call, at));
  return result;
}

Result<ResolvedCall> ResolveBuiltin(const Scope& scope, const BuiltinCall& call) {
  constexpr std::string_view kKinds[] = {"function", "aggregate function", "analytic function"};
  CallSite site{call.at, kKinds[static_cast<size_t>(call.overloads[0]->kind)], call.name};
  if (call.syntax.star) {
    if (call.name != "COUNT") return SqlError(call.at, "Argument * can only be used in COUNT(*)");
    return ResolveOverload(scope.analysis(), FindFunction("$count_star"), {}, site);
  }
  TARN_TRY(std::vector<std::string_view> names, ArgumentNames(call.syntax.arguments));
  std::vector<Operand> operands;
  operands.reserve(call.syntax.arguments.size());
  for (const ast::Argument& argument : call.syntax.arguments) {
    TARN_CHECK(ResolveArgument(scope, call, argument, operands));
  }
  // An INTERVAL argument became two, both by position.
  if (!names.empty()) names.insert(names.begin(), operands.size() - names.size(), "");
  site.argument_names = names;
  if (call.name == "CONCAT") TARN_CHECK(CastForConcat(scope, operands));
  return ResolveOverload(scope.analysis(), call.overloads, operands, site);
}

Status RefuseModifiers(const ast::Call& call, std::string_view what, SourceLocation at) {
  const std::pair<bool, std::string_view> modifiers[] = {
      {call.over != nullptr, "An OVER clause"},
      {call.star, "Argument *"},
      {call.distinct, "DISTINCT"},
      {call.nulls != ast::Call::Nulls::kDefault, "IGNORE NULLS or RESPECT NULLS"},
      {call.where != nullptr, "WHERE"},
      {!call.group_by.empty(), "GROUP BY"},
      {call.having || call.having_extreme, "HAVING"},
      {!call.order_by.empty(), "ORDER BY"},
      {call.limit != nullptr, "LIMIT"},
  };
  for (const auto& [present, modifier] : modifiers) {
    if (present) return SqlError(at, "{} is not allowed in a call of {}", modifier, what);
  }
  return Ok();
}

Result<std::vector<std::string_view>> ArgumentNames(std::span<const ast::Argument> arguments) {
  std::vector<std::string_view> names;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const ast::Identifier& name = arguments[i].name;
    if (name.empty() && names.empty()) continue;
    if (name.empty()) {
      return SqlError(arguments[i].value->at,
                      "Positional arguments cannot follow a named argument in a function call");
    }
    if (std::ranges::any_of(names,
                            [&](auto other) { return EqualsIgnoreCase(other, name.name); })) {
      return SqlError(name.at, "Duplicate named argument {} found in call to function", name.name);
    }
    names.resize(i);
    names.push_back(name.name);
  }
  return names;
}

}  // namespace tarn::sql
