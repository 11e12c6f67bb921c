#include "jobs/script/variables.h"

#include <algorithm>

#include "jobs/query.h"
#include "jobs/query_environment.h"
#include "sql/analyzer/analyzer.h"
#include "sql/tree_walk.h"
#include "values/cast.h"
#include "values/time/zone.h"

namespace tarn::jobs {
namespace {

constexpr int64_t kLargestVariable = 1 << 20;
constexpr int64_t kLargestTotal = 10 * kLargestVariable;

bool HasLimits(const Field& field) {
  return field.limits != TypeLimits() || std::ranges::any_of(field.fields, HasLimits);
}

Status CheckSize(const Session& session, const std::string& key, const Value& value) {
  // Adding up all the variables on every assignment would slow loops, and small ones cannot matter.
  constexpr int64_t kSmall = 1024;
  int64_t total = LogicalBytes(value.cell());
  if (total <= kSmall) return Ok();
  if (total > kLargestVariable) {
    return MakeError(Reason::kResourcesExceeded, "Variable {} exceeds the size limit of {} bytes",
                     key, kLargestVariable);
  }
  for (const auto& [name, other] : session.variables) {
    if (name != key) total += LogicalBytes(other.cell());
  }
  if (total <= kLargestTotal) return Ok();
  return MakeError(Reason::kResourcesExceeded, "The variables exceed the size limit of {} bytes",
                   kLargestTotal);
}

Status Store(Session& session, const std::string& key, Value value) {
  if (const auto limits = session.variable_limits.find(key);
      limits != session.variable_limits.end() && !value.is_null()) {
    TARN_TRY(const Column conformed, ConformToField(value.column(), limits->second));
    value = Value(Cell(conformed, 0));
  }
  TARN_CHECK(CheckSize(session, key, value));
  session.variables[key] = std::move(value);
  return Ok();
}

// The analyzer knows which conversions are implicit, so it is asked to convert a column.
Result<Value> Coerce(Context& context, const ast::Identifier& name, const Value& value,
                     const Type& type) {
  if (value.type().SameShape(type)) return Value(value.column().WithType(type));
  const Schema columns = {MakeField(name.name, value.type())};
  TARN_TRY(const sql::ExprPtr converted,
           sql::AnalyzeExpression(*MakeEnvironment(context),
                                  ast::Expr{.at = name.at, .node = ast::Name{name.name, true}},
                                  {.type = type, .columns = &columns}));
  const sql::Let bound{{{{0, value.type()}, sql::MakeLiteral(value)}}, converted};
  Cost free;
  return Evaluate(context, sql::MakeExpr(type, bound), free);
}

Status SetLocation(Context& context, std::string_view name) {
  TARN_TRY(const std::string location, catalog::CanonicalLocation(name));
  if (!context.location.empty() && context.location != location) {
    return QueryError("@@location is {}, but the job runs in {}", location, context.location);
  }
  context.location = location;
  return Ok();
}

Status CheckQueryLabel(std::string_view labels) {
  for (const std::string_view label : Split(labels, ',')) {
    if (Split(label, ':').size() != 2) {
      return QueryError("@@query_label must be a list of key:value, separated by commas");
    }
  }
  return Ok();
}

}  // namespace

Status DeclareVariable(Session& session, const ast::Identifier& name, const Field& field,
                       const Value& value) {
  const std::string key = ToLower(name.name);
  if (session.variables.contains(key)) {
    return SqlError(name.at, "Variable '{}' redeclaration", name.name);
  }
  session.variable_limits.erase(key);
  if (HasLimits(field)) (session.variable_limits[key] = field).name = name.name;
  return Store(session, key, Value(value.column().WithType(field.type)));
}

void ForgetVariable(Session& session, const ast::Identifier& name) {
  const std::string key = ToLower(name.name);
  session.variables.erase(key);
  session.variable_limits.erase(key);
}

Result<Type> VariableType(const Session& session, const ast::Identifier& name) {
  const auto found = session.variables.find(ToLower(name.name));
  if (found != session.variables.end()) return found->second.type();
  return SqlError(name.at, "Undeclared variable: {}", name.name);
}

Status AssignVariable(Context& context, const ast::Identifier& name, const Value& value) {
  TARN_TRY(const Type type, VariableType(context.session, name));
  TARN_TRY(Value converted, Coerce(context, name, value, type));
  return Store(context.session, ToLower(name.name), std::move(converted));
}

Result<Type> SystemVariableType(const ast::Identifier& name) {
  constexpr std::string_view kWritable[] = {"dataset_id", "dataset_project_id", "location",
                                            "query_label", "time_zone"};
  const std::string key = ToLower(name.name);
  if (std::ranges::count(kWritable, key) > 0) return Type(TypeKind::kString);
  if (key == "reservation" || key == "max_staleness_override") {
    return NotImplemented(Format("SET @@{}", key));
  }
  return SqlError(name.at, "@@{} is not a system variable that can be set", name.name);
}

Status AssignSystemVariable(Context& context, const ast::Identifier& name, const Value& value) {
  const std::string key = ToLower(name.name);
  if (value.is_null() && (key == "time_zone" || key == "location")) {
    return context.dry_run ? Ok() : SqlError(name.at, "@@{} cannot be NULL", key);
  }
  if (key == "location") return SetLocation(context, value.text());
  if (key == "time_zone") TARN_CHECK(Zone::Prepare(value.text()));
  if (key == "query_label" && !value.is_null()) TARN_CHECK(CheckQueryLabel(value.text()));
  context.session.system_variables[key] = value;
  return Ok();
}

}  // namespace tarn::jobs
