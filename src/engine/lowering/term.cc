#include "engine/lowering/term.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "engine/lowering/support_kernels.h"
#include "values/number/decimal.h"

namespace tarn::engine {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
// The engine boxes each element of a constant, so a larger one comes from a kernel instead.
constexpr int64_t kLargestNestedConstantBytes = 4096;

double BoundOfType(TypeKind kind) {
  switch (kind) {
    case TypeKind::kInt64:
      return 1e19;
    case TypeKind::kNumeric:
      return 1e29;
    case TypeKind::kBigNumeric:
      return 1e39;
    default:
      return kUnbounded;
  }
}

double Magnitude(const Value& value) {
  if (value.is_null()) return 0;
  switch (value.type().kind()) {
    case TypeKind::kInt64:
      return std::fabs(static_cast<double>(value.integer()));
    case TypeKind::kNumeric:
      return std::fabs(ToDouble(value.cell().As<Numeric>()));
    case TypeKind::kFloat64: {
      const double number = value.cell().As<double>();
      return std::isnan(number) ? kUnbounded : std::fabs(number);
    }
    default:
      return BoundOfType(value.type().kind());
  }
}

// A kernel with its constant arguments filled in.
struct PartialCall {
  Kernel kernel;
  std::shared_ptr<const void> bound;
  std::vector<std::optional<Value>> constants;
};

Result<Column> CompleteCall(const KernelCall& call) {
  const auto& partial = *static_cast<const PartialCall*>(call.bound);
  std::vector<KernelArgument> arguments;
  arguments.reserve(partial.constants.size());
  size_t next = 0;
  for (const std::optional<Value>& constant : partial.constants) {
    arguments.push_back(constant ? KernelArgument{&constant->column(), 0} : call.arguments[next++]);
  }
  return partial.kernel(
      {arguments, call.rows, call.result_type, call.safe, call.state, partial.bound.get()});
}

}  // namespace

// The text holds none of the user's, so a `v` before digits is always a name.
std::vector<Name> NamesIn(std::string_view sql) {
  std::vector<Name> names;
  for (size_t at = sql.find('v'); at != std::string_view::npos; at = sql.find('v', at + 1)) {
    int number = 0;
    if (std::from_chars(sql.data() + at + 1, sql.data() + sql.size(), number).ec == std::errc()) {
      names.push_back({number});
    }
  }
  return names;
}

Term::Term(std::string sql, Type type)
    : sql(std::move(sql)), type(std::move(type)), bound(BoundOfType(this->type.kind())) {}

Term Term::Of(Name column, Type type) {
  Term term(column.sql(), std::move(type));
  term.column = column;
  return term;
}

Term Term::Of(const Value& constant, std::string sql) {
  Term term(std::move(sql), constant.type());
  term.bound = Magnitude(constant);
  term.constant = constant;
  return term;
}

bool Term::MayBeNan() const { return type.Is(TypeKind::kFloat64) && bound == kUnbounded; }

Term Term::As(const Type& same_shape) const {
  Term term = *this;
  term.type = same_shape;
  if (constant && (!type.fields().empty() || type.collated() != same_shape.collated())) {
    term.constant = Value(constant->column().WithType(same_shape));
  }
  return term;
}

Term Term::Bounded(double magnitude) && {
  if (magnitude < bound) bound = magnitude;
  return std::move(*this);
}

double BoundOf(const ColumnStatistics& statistics) {
  return std::max(Magnitude(statistics.min), Magnitude(statistics.max));
}

bool AllConstant(std::span<const Term> terms) {
  return std::ranges::all_of(terms, [](const Term& term) { return term.constant.has_value(); });
}

std::string TypeSql(const Type& type) {
  switch (type.kind()) {
    case TypeKind::kBool:
      return "BOOLEAN";
    case TypeKind::kInt64:
    case TypeKind::kTime:
    case TypeKind::kDatetime:
    case TypeKind::kTimestamp:
      return "BIGINT";
    case TypeKind::kDate:
      return "INTEGER";
    case TypeKind::kFloat64:
      return "DOUBLE";
    case TypeKind::kNumeric:
      return "DECIMAL(38,9)";
    case TypeKind::kString:
    case TypeKind::kJson:
      return "VARCHAR";
    case TypeKind::kBytes:
    case TypeKind::kBigNumeric:
    case TypeKind::kGeography:
      return "BLOB";
    case TypeKind::kInterval:
      return "INTERVAL";
    case TypeKind::kRange:
      return "HUGEINT";
    case TypeKind::kArray:
      return TypeSql(type.element()) + "[]";
    case TypeKind::kStruct:
      break;
  }
  std::vector<std::string> fields;
  for (const StructField& field : type.fields()) {
    fields.push_back(Format("f{} {}", fields.size(), TypeSql(field.type)));
  }
  return Format("STRUCT({})", fields.empty() ? "f0 BOOLEAN" : Join(fields, ", "));
}

std::string ListSql(std::span<const Term> terms) {
  std::string sql;
  for (const Term& term : terms) sql.append(sql.empty() ? "" : ", ").append(term.sql);
  return sql;
}

std::string BalancedSql(std::span<const std::string> parts, std::string_view op) {
  if (parts.size() == 1) return parts[0];
  const size_t half = parts.size() / 2;
  return Format("({} {} {})", BalancedSql(parts.first(half), op), op,
                BalancedSql(parts.subspan(half), op));
}

Term StructOf(std::span<const Term> fields) {
  std::vector<std::string> parts;
  std::vector<StructField> types;
  for (const Term& field : fields) {
    parts.push_back(Format("f{} := {}", parts.size(), field.sql));
    types.push_back({"", field.type});
  }
  if (parts.empty()) parts.emplace_back("f0 := NULL::BOOLEAN");
  return {Format("struct_pack({})", Join(parts, ", ")), Type::Struct(std::move(types))};
}

Term ListOfOne(const Term& element) {
  return {Format("list_value({})", element.sql), Type::Array(element.type)};
}

Term FieldOf(const Term& whole, size_t index) {
  Term field(Format("struct_extract({}, 'f{}')", whole.sql, index),
             whole.type.fields()[index].type);
  field.in_lambda = whole.in_lambda;
  return field;
}

Term Slots::Constant(const Value& value) { return Term::Of(value, ConstantSql(value)); }

std::string Slots::ConstantSql(const Value& value) {
  const Type& type = value.type();
  if (value.is_null()) return "NULL::" + TypeSql(type);
  if (type.Is(TypeKind::kBool)) return value.boolean() ? "true" : "false";
  if (type.Is(TypeKind::kInt64) && value.integer() >= 0)
    return Format("{}::BIGINT", value.integer());
  if (type.Contains(TypeKind::kArray) && LogicalBytes(value.cell()) > kLargestNestedConstantBytes) {
    const CallOptions unfolded{.is_volatile = true, .bound = std::make_shared<Value>(value)};
    return DeferredCall(RepeatBoundValue, {}, type, unfolded).sql;
  }
  lowered_.constants.push_back(value);
  return Format("tarn_constant({})", lowered_.constants.size() - 1);
}

Term Slots::Call(Kernel kernel, std::span<const Term> arguments, const Type& result,
                 const CallOptions& options) {
  if (!options.is_volatile && AllConstant(arguments)) {
    std::vector<Value> values;
    for (const Term& argument : arguments) values.push_back(*argument.constant);
    const Result<Value> value = Invoke(kernel, values, result, options.safe, options.bound.get());
    if (value.ok()) return Constant(*value);
  }
  if (std::ranges::none_of(arguments, [](const Term& term) { return term.constant.has_value(); })) {
    return DeferredCall(kernel, arguments, result, options);
  }
  auto partial = std::make_shared<PartialCall>(kernel, options.bound);
  std::vector<Term> varying;
  for (const Term& argument : arguments) {
    partial->constants.push_back(argument.constant);
    if (!argument.constant) varying.push_back(argument);
  }
  return DeferredCall(CompleteCall, varying, result, {options.safe, options.is_volatile, partial});
}

Term Slots::DeferredCall(Kernel kernel, std::span<const Term> arguments, const Type& result,
                         const CallOptions& options) {
  CallSlot slot{
      .kernel = kernel, .result_type = result, .safe = options.safe, .bound = options.bound};
  for (const Term& argument : arguments) slot.argument_types.push_back(argument.type);
  lowered_.calls.push_back(std::move(slot));
  return {Format("{}({}{}{})", options.is_volatile ? "tarn_volatile_call" : "tarn_call",
                 lowered_.calls.size() - 1, arguments.empty() ? "" : ", ", ListSql(arguments)),
          result};
}

size_t Slots::AddAggregate(const AggregateKernel& kernel, std::span<const Term> arguments,
                           const Type& result, bool safe) {
  CallSlot slot{.aggregate = &kernel, .result_type = result, .safe = safe};
  for (const Term& argument : arguments) slot.argument_types.push_back(argument.type);
  lowered_.calls.push_back(std::move(slot));
  return lowered_.calls.size() - 1;
}

size_t Slots::AddScan(ScanSlot scan) {
  lowered_.scans.push_back(std::move(scan));
  return lowered_.scans.size() - 1;
}

Lowered Slots::Finish(std::string sql) && {
  lowered_.sql = std::move(sql);
  return std::move(lowered_);
}

}  // namespace tarn::engine
