// CREATE and DROP, for functions, table functions and procedures.
#include "catalog/governance/kinds.h"
#include "jobs/ddl/ddl.h"
#include "jobs/ddl/definitions.h"
#include "jobs/ddl/targets.h"
#include "jobs/query_environment.h"
#include "jobs/remote/remote_function.h"
#include "jobs/script/scoped_value.h"
#include "sql/analyzer/analyzer.h"
#include "values/schema_json.h"

namespace tarn::jobs {
namespace {

using ast::Object;
using catalog::TableName;

std::string_view RoutineType(Object object, bool aggregate) {
  if (object == Object::kProcedure) return "PROCEDURE";
  if (object == Object::kTableFunction) return "TABLE_VALUED_FUNCTION";
  return aggregate ? "AGGREGATE_FUNCTION" : "SCALAR_FUNCTION";
}

// A StandardSqlDataType or, for a `table`, a StandardSqlTableType.
Result<JsonObject> TypeToJson(const ast::Type& written, bool table) {
  TARN_TRY(const Type type, sql::AnalyzeType(written));
  JsonObject json = TypeToStandardSqlJson(type);
  if (!table) return json;
  return JsonObject{{"columns", ArrayAt(ObjectAt(json, "structType"), "fields")}};
}

Result<JsonObject> ArgumentToJson(const ast::RoutineParameter& parameter) {
  constexpr std::string_view kModes[] = {"", "IN", "OUT", "INOUT"};
  JsonObject argument;
  argument["name"] = parameter.name.name;
  if (parameter.mode != ast::RoutineParameter::Mode::kDefault) {
    argument["mode"] = kModes[static_cast<size_t>(parameter.mode)];
  }
  if (parameter.not_aggregate) argument["isAggregate"] = false;
  if (!parameter.type) {
    argument["argumentKind"] = parameter.table ? "ANY_TABLE" : "ANY_TYPE";
    return argument;
  }
  if (parameter.table) argument["argumentKind"] = "FIXED_TABLE";
  TARN_TRY(argument[parameter.table ? "tableType" : "dataType"],
           TypeToJson(*parameter.type, parameter.table));
  return argument;
}

Result<std::string> LanguageOf(const ast::CreateRoutine& statement) {
  const std::string language = ToUpper(statement.language.name);
  const bool is_sql = language.empty() || language == "SQL";
  if (is_sql == statement.code.has_value()) {
    return SqlError(statement.head.name.at,
                    "The body of a routine is SQL in parentheses, or a string with a LANGUAGE");
  }
  return is_sql ? "SQL" : language == "JS" ? "JAVASCRIPT" : language;
}

Result<JsonObject> RoutineDocument(Context& context, const ast::CreateRoutine& statement,
                                   std::string_view text) {
  const Object object = statement.head.object;
  JsonObject routine;
  routine["routineType"] = RoutineType(object, statement.aggregate);
  const std::string_view body = statement.code ? *statement.code : statement.body.In(text);
  if (statement.connection.empty() || !body.empty()) {
    TARN_TRY(routine["language"], LanguageOf(statement));
    routine["definitionBody"] = body;
  }
  if (!statement.connection.empty()) {
    if (!statement.language.empty())
      return NotImplemented("routines WITH CONNECTION in a LANGUAGE");
    TARN_TRY(MutableObject(routine, "remoteFunctionOptions")["connection"],
             catalog::ConnectionResource(statement.connection.ToString(), context.project));
  }
  JsonArray arguments;
  for (const ast::RoutineParameter& parameter : statement.parameters) {
    TARN_TRY(arguments.emplace_back(nullptr), ArgumentToJson(parameter));
  }
  if (!arguments.empty()) routine["arguments"] = std::move(arguments);
  if (statement.returns) {
    const bool table = object == Object::kTableFunction;
    TARN_TRY(routine[table ? "returnTableType" : "returnType"],
             TypeToJson(*statement.returns, table));
  }
  if (statement.deterministic) {
    routine["determinismLevel"] = *statement.deterministic ? "DETERMINISTIC" : "NOT_DETERMINISTIC";
  }
  TARN_CHECK(ApplyOptions(
      context, statement.head.options,
      object == Object::kProcedure ? OptionsOf::kProcedure : OptionsOf::kFunction, routine));
  return routine;
}

// Runs `check` on the routine. If that fails it runs again, on the body as it stands in the
// statement, so that the error has its line and column there.
Status CheckInPlace(const ast::CreateRoutine& statement, JsonObject& document,
                    const std::function<Status(JsonObject&)>& check) {
  Status checked = check(document);
  if (checked.ok() || statement.code || !statement.connection.empty()) return checked;
  JsonObject placed = document;
  placed["definitionBody"] = std::string(statement.body_at.line - 1, '\n')
                                 .append(statement.body_at.column - 1, ' ')
                                 .append(StringAt(document, "definitionBody"));
  const Status again = check(placed);
  return again.ok() ? checked : again;
}

Result<Outcome> CreateTemporary(Context& context, const ast::CreateRoutine& statement,
                                JsonObject& document) {
  const ast::Creation& head = statement.head;
  if (head.object == Object::kProcedure) {
    return SqlError(head.name.at, "A procedure cannot be temporary");
  }
  if (head.name.parts.size() > 1) {
    return SqlError(head.name.at, "The name of a temporary function cannot be qualified");
  }
  const TableName name{.table = head.name.parts[0]};
  auto& routines = context.session.temporary_routines;
  const bool exists = routines.contains(ToLower(name.table));
  TARN_TRY(const Operation operation, CreationOperation(head, exists));
  if (exists && operation == Operation::kCreate) {
    return SqlError(head.name.at, "Already Exists: Function {}", name.table);
  }
  const auto define = [&](const JsonObject& definition) -> Status {
    TARN_TRY(sql::Routine routine, RoutineFromJson(context, name, definition));
    if (routine.remote) TARN_CHECK(CheckRemoteDefinition(context, routine));
    const ScopedValue no_variables(context.session.variables, {});
    TARN_CHECK(sql::AnalyzeRoutine(*MakeEnvironment(context), routine));
    routines[ToLower(name.table)] = std::make_shared<const sql::Routine>(std::move(routine));
    return Ok();
  };
  if (operation != Operation::kSkip) TARN_CHECK(CheckInPlace(statement, document, define));
  return DdlOutcome("CREATE", head.object, operation, name);
}

// The routine's document, or nullptr if there is none.
Result<catalog::ResourcePtr> FindStored(Context& context, const TableName& name) {
  auto routine = context.services.catalog.GetRoutine(context.caller, name);
  if (routine.Is(Reason::kNotFound)) return nullptr;
  return routine;
}

Status CheckRoutineKind(const catalog::Resource& routine, Object object, const TableName& name) {
  const std::string_view type = StringAt(routine.document, "routineType");
  if (type == RoutineType(object, false) || type == RoutineType(object, true)) return Ok();
  return Invalid("Routine {} is a {}, not a {}", name.ToString(), type, ast::ObjectName(object));
}

}  // namespace

Result<Outcome> RunCreateRoutine(Context& context, const ast::CreateRoutine& statement,
                                 std::string_view text) {
  const ast::Creation& head = statement.head;
  TARN_TRY(JsonObject document, RoutineDocument(context, statement, text));
  if (head.temporary) return CreateTemporary(context, statement, document);
  TARN_TRY(const TableName name, ResolveStoredName(context, head.name));
  TARN_TRY(const catalog::ResourcePtr existing, FindStored(context, name));
  TARN_TRY(const Operation operation, CreationOperation(head, existing != nullptr));
  if (operation == Operation::kReplace) TARN_CHECK(CheckRoutineKind(*existing, head.object, name));
  if (operation != Operation::kSkip) {
    TARN_CHECK(CheckInPlace(statement, document, [&](JsonObject& routine) {
      return CompleteRoutine(context, name, routine);
    }));
    if (!context.dry_run) {
      TARN_CHECK(context.services.catalog.CreateRoutine(context.caller, name, std::move(document),
                                                        IfExistsOf(head)));
    }
  }
  return DdlOutcome("CREATE", head.object, operation, name);
}

Result<Outcome> RunDropRoutine(Context& context, const ast::Drop& statement) {
  const std::vector<std::string>& parts = statement.name.parts;
  if (parts.size() == 1 && statement.object != Object::kProcedure &&
      context.session.temporary_routines.erase(ToLower(parts[0])) > 0) {
    return DdlOutcome("DROP", statement.object, Operation::kDrop, {.table = parts[0]});
  }
  TARN_TRY(const TableName name, ResolveStoredName(context, statement.name));
  const auto routine = context.services.catalog.GetRoutine(context.caller, name);
  if (routine.Is(Reason::kNotFound) && statement.if_exists) {
    return DdlOutcome("DROP", statement.object, Operation::kSkip, name);
  }
  TARN_CHECK(routine.status());
  TARN_CHECK(CheckRoutineKind(**routine, statement.object, name));
  if (!context.dry_run) TARN_CHECK(context.services.catalog.DeleteRoutine(context.caller, name));
  return DdlOutcome("DROP", statement.object, Operation::kDrop, name);
}

}  // namespace tarn::jobs
