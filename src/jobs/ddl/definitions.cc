#include "jobs/ddl/definitions.h"

#include <algorithm>
#include <set>

#include "catalog/buckets.h"
#include "jobs/materialized_view.h"
#include "jobs/query.h"
#include "jobs/query_environment.h"
#include "jobs/remote/remote_function.h"
#include "jobs/script/script_check.h"
#include "jobs/transfer/transfer.h"
#include "sql/analyzer/analyzer.h"
#include "sql/syntax/ast.h"
#include "sql/syntax/parser.h"
#include "sql/tree_walk.h"
#include "values/cast.h"
#include "values/schema_json.h"

namespace tarn::jobs {
namespace {

using catalog::TableName;
using sql::Routine;

// ---- Tables

// A default is a literal or a call of one of a few functions, or an array or a struct of those.
bool IsAllowedDefault(const ast::ExprPtr& expr) {
  constexpr std::string_view kFunctions[] = {
      "CURRENT_DATE", "CURRENT_DATETIME", "CURRENT_TIME", "CURRENT_TIMESTAMP", "GENERATE_UUID",
      "RAND",         "SESSION_USER",     "ST_GEOGPOINT"};
  if (const auto* call = expr->As<ast::Call>()) {
    return std::ranges::count(kFunctions, ToUpper(call->function.ToString())) > 0 &&
           std::ranges::all_of(call->arguments, IsAllowedDefault, &ast::Argument::value);
  }
  if (const auto* array = expr->As<ast::ArrayConstructor>()) {
    return std::ranges::all_of(array->elements, IsAllowedDefault);
  }
  if (const auto* record = expr->As<ast::StructConstructor>()) {
    return std::ranges::all_of(record->fields, IsAllowedDefault, &ast::AliasedExpr::expr);
  }
  if (const auto* cast = expr->As<ast::Cast>()) return IsAllowedDefault(cast->operand);
  return expr->As<ast::Literal>() != nullptr || expr->As<ast::TypedLiteral>() != nullptr ||
         expr->As<ast::Interval>() != nullptr || expr->As<ast::Name>() != nullptr;
}

Status CheckDefault(Context& context, const TableName& table, const Field& field) {
  TARN_TRY(const ast::ExprPtr parsed, ParseExpression(field.default_expression));
  if (!IsAllowedDefault(parsed)) {
    return QueryError(
        "it must be a literal, or a call of CURRENT_DATE, CURRENT_DATETIME, CURRENT_TIME, "
        "CURRENT_TIMESTAMP, GENERATE_UUID, RAND, SESSION_USER or ST_GEOGPOINT");
  }
  TARN_TRY(const sql::ExprPtr expr,
           sql::AnalyzeExpression(*MakeDefinitionEnvironment(context, table.parent()), *parsed,
                                  {.type = field.type, .clause = "a column default"}));
  TARN_TRY(const std::optional<Value> constant, sql::Fold(*expr));
  if (!constant) return Ok();
  if (constant->is_null() && field.type.Is(TypeKind::kArray)) {
    return QueryError("an array cannot be NULL");
  }
  return ConformToField(constant->column(), field).status();
}

Status CheckDefaults(Context& context, const TableName& table, const Schema& schema) {
  for (const Field& field : schema) {
    if (field.default_expression.empty()) continue;
    if (const Status checked = CheckDefault(context, table, field); !checked.ok()) {
      return QueryError("Invalid default value for column {}: {}", field.name,
                        checked.error().message);
    }
  }
  return Ok();
}

void KeepDescriptions(const Schema& given, Schema& schema) {
  for (Field& field : schema) {
    if (const auto index = FindField(given, field.name)) {
      field.description = given[*index].description;
      KeepDescriptions(given[*index].fields, field.fields);
    }
  }
}

Status CompleteView(Context& context, const TableName& name, catalog::TableDraft& draft) {
  const JsonObject& view = ObjectAt(draft.document, "view");
  // The catalog has the words for these two faults.
  if (BoolAt(view, "useLegacySql") || StringAt(view, "query").empty()) return Ok();
  TARN_TRY(sql::Query query, sql::AnalyzeQuery(*MakeDefinitionEnvironment(context, name.parent()),
                                               StringAt(view, "query")));
  if (BoolAt(view, "useExplicitColumnNames")) {
    if (draft.schema.size() != query.names.size()) {
      return QueryError("The view lists {} columns, but its query has {}", draft.schema.size(),
                        query.names.size());
    }
    std::ranges::transform(draft.schema, query.names.begin(), &Field::name);
  }
  TARN_TRY(Schema schema, ResultSchema(query, /*named=*/true));
  KeepDescriptions(draft.schema, schema);
  draft.schema = std::move(schema);
  return Ok();
}

// ---- Routines

// The position of `key`'s value among `words`, where an absent one is the first.
Result<size_t> ReadEnum(const JsonObject& json, std::string_view key,
                        std::initializer_list<std::string_view> words) {
  TARN_TRY(const std::string word, GetString(json, key));
  if (word.empty() || word.ends_with("_UNSPECIFIED")) return size_t{0};
  const auto* found = std::ranges::find(words, word);
  if (found == words.end()) return Invalid("Invalid value for {}: {}", key, word);
  return static_cast<size_t>(found - words.begin());
}

// A StandardSqlTableType, as a STRUCT.
Result<Type> TableTypeFromJson(const JsonObject& table) {
  JsonObject type;
  type["typeKind"] = "STRUCT";
  MutableObject(type, "structType")["fields"] = ArrayAt(table, "columns");
  return TypeFromStandardSqlJson(type);
}

Result<Routine::Parameter> ParameterFromJson(const JsonObject& argument) {
  enum ArgumentKind : size_t { kFixedType, kAnyType, kFixedTable, kAnyTable };
  Routine::Parameter parameter;
  TARN_TRY(parameter.name, GetString(argument, "name"));
  TARN_TRY(parameter.aggregated, GetBool(argument, "isAggregate", true));
  TARN_TRY(const size_t mode, ReadEnum(argument, "mode", {"IN", "OUT", "INOUT"}));
  parameter.mode = static_cast<Routine::Mode>(mode);
  TARN_TRY(const size_t kind, ReadEnum(argument, "argumentKind",
                                       {"FIXED_TYPE", "ANY_TYPE", "FIXED_TABLE", "ANY_TABLE"}));
  parameter.table = kind >= kFixedTable;
  if (kind == kFixedType) {
    TARN_TRY(parameter.type, TypeFromStandardSqlJson(ObjectAt(argument, "dataType")));
  } else if (kind == kFixedTable) {
    TARN_TRY(parameter.type, TableTypeFromJson(ObjectAt(argument, "tableType")));
  }
  return parameter;
}

bool NestsDeeperThan(const Type& type, int levels) {
  return levels < 0 ||
         std::ranges::any_of(
             type.fields(),
             [&](const StructField& field) { return NestsDeeperThan(field.type, levels - 1); });
}

// Room for a table's deepest column, and little enough for the stored document to be read back.
Status CheckDepth(const std::optional<Type>& type) {
  constexpr int kDeepest = 32;
  if (!type || !NestsDeeperThan(*type, kDeepest)) return Ok();
  return QueryError("A type in a routine's signature is nested more than {} levels deep", kDeepest);
}

Status CheckSignature(const Routine& routine) {
  TARN_CHECK(CheckDepth(routine.result));
  std::set<std::string> names;
  for (const Routine::Parameter& parameter : routine.parameters) {
    const std::string& name = parameter.name;
    TARN_CHECK(CheckDepth(parameter.type));
    if (name.empty()) return Invalid("Each argument of a routine needs a name");
    if (!names.insert(ToLower(name)).second) return QueryError("Duplicate argument name {}", name);
    if (parameter.table && routine.kind != Routine::Kind::kTable) {
      return QueryError("Argument {} is a table, which only a table function can take", name);
    }
    if (!parameter.aggregated && routine.kind != Routine::Kind::kAggregate) {
      return QueryError("Argument {} is NOT AGGREGATE, but this is no aggregate function", name);
    }
    if (!parameter.type && routine.javascript) {
      return QueryError("Argument {} of a JavaScript function cannot be ANY TYPE", name);
    }
  }
  if (!routine.javascript) return Ok();
  if (routine.kind == Routine::Kind::kTable || routine.kind == Routine::Kind::kProcedure) {
    return QueryError("Table functions and procedures cannot be written in JavaScript");
  }
  return routine.result ? Ok() : QueryError("A JavaScript function must specify its return type");
}

Result<std::string> ReadLibrary(Context& context, std::string_view uri) {
  constexpr int64_t kLargestLibrary = 1 << 20;
  catalog::Buckets& buckets = context.services.buckets;
  TARN_TRY(const catalog::ObjectName name, catalog::ParseStorageUri(uri));
  TARN_TRY(const catalog::Object object, buckets.GetObject(context.caller, name));
  TARN_TRY(const ReadableFilePtr file, buckets.ReadObject(context.caller, object));
  if (file->size() > kLargestLibrary) return Invalid("The library {} is larger than 1 MB", uri);
  return ReadRange(*file, 0, file->size());
}

}  // namespace

Status CompleteDraft(Context& context, const TableName& name, catalog::TableDraft& draft) {
  if (Find(draft.document, "view") != nullptr) return CompleteView(context, name, draft);
  if (Find(draft.document, "materializedView") != nullptr) {
    return CompleteMaterializedView(context, name, draft);
  }
  if (Find(draft.document, "externalDataConfiguration") != nullptr) {
    return CompleteExternalDraft(context, draft);
  }
  return CheckDefaults(context, name, draft.schema);
}

Status CompleteDraft(Services& services, const catalog::Caller& caller, const TableName& name,
                     catalog::TableDraft& draft) {
  DetachedContext detached(services, caller, name.project);
  TARN_CHECK(detached.context.UseLocation(name.parent()));
  return CompleteDraft(detached.context, name, draft);
}

Status CompleteRoutine(Context& context, const TableName& name, JsonObject& routine) {
  TARN_CHECK(RefuseUnknown(
      routine, "routine",
      "etag routineReference creationTime lastModifiedTime routineType "
      "language arguments returnType returnTableType importedLibraries "
      "definitionBody description determinismLevel strictMode remoteFunctionOptions"));
  TARN_TRY(const Routine parsed, RoutineFromJson(context, name, routine));
  if (parsed.remote) return CheckRemoteDefinition(context, parsed);
  routine["language"] = parsed.javascript ? "JAVASCRIPT" : "SQL";
  if (parsed.kind == Routine::Kind::kProcedure) {
    return CheckProcedure(context, parsed, BoolAt(routine, "strictMode", true));
  }
  return sql::AnalyzeRoutine(*MakeDefinitionEnvironment(context, name.parent()), parsed).status();
}

Status CompleteRoutine(Services& services, const catalog::Caller& caller, const TableName& name,
                       JsonObject& routine) {
  DetachedContext detached(services, caller, name.project);
  TARN_CHECK(detached.context.UseLocation(name.parent()));
  return CompleteRoutine(detached.context, name, routine);
}

Result<Routine> DescribeRoutine(const TableName& name, const JsonObject& routine) {
  Routine parsed{.name = name.dataset.empty() ? name.table : name.ToSql()};
  if (StringAt(routine, "routineType").empty()) return Invalid("A routine needs a routineType");
  TARN_TRY(const size_t kind, ReadEnum(routine, "routineType",
                                       {"SCALAR_FUNCTION", "AGGREGATE_FUNCTION",
                                        "TABLE_VALUED_FUNCTION", "PROCEDURE"}));
  parsed.kind = static_cast<Routine::Kind>(kind);
  TARN_TRY(const size_t language,
           ReadEnum(routine, "language", {"SQL", "JAVASCRIPT", "PYTHON", "JAVA", "SCALA"}));
  if (language > 1) return NotImplemented(Format("routines in {}", StringAt(routine, "language")));
  parsed.javascript = language == 1;
  TARN_TRY(parsed.body, GetString(routine, "definitionBody"));
  TARN_TRY(const std::vector<const JsonObject*> arguments, GetObjects(routine, "arguments"));
  for (const JsonObject* argument : arguments) {
    TARN_TRY(parsed.parameters.emplace_back(), ParameterFromJson(*argument));
  }
  if (Find(routine, "returnTableType") != nullptr) {
    TARN_TRY(parsed.result, TableTypeFromJson(ObjectAt(routine, "returnTableType")));
  } else if (Find(routine, "returnType") != nullptr) {
    TARN_TRY(parsed.result, TypeFromStandardSqlJson(ObjectAt(routine, "returnType")));
  }
  TARN_CHECK(CheckSignature(parsed));
  TARN_CHECK(DescribeRemote(routine, parsed));
  return parsed;
}

Result<Routine> RoutineFromJson(Context& context, const TableName& name,
                                const JsonObject& routine) {
  TARN_TRY(Routine parsed, DescribeRoutine(name, routine));
  TARN_TRY(const std::vector<std::string> uris, GetStrings(routine, "importedLibraries"));
  if (!uris.empty() && !parsed.javascript) {
    return QueryError("Only a JavaScript function can have the option library");
  }
  for (const std::string& uri : uris) {
    TARN_TRY(parsed.libraries.emplace_back(), ReadLibrary(context, uri));
  }
  return parsed;
}

}  // namespace tarn::jobs
