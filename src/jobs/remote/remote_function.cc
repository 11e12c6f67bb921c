#include "jobs/remote/remote_function.h"

#include "jobs/governance/connection.h"
#include "jobs/remote/remote_call.h"
#include "sql/functions/function.h"

namespace tarn::jobs {
namespace {

using sql::Routine;

constexpr std::string_view kOptions = "remoteFunctionOptions";
constexpr sql::Function kRemote{"$remote", "(ANY...) -> ANY", RemoteKernel, sql::kVolatile};

Status CheckType(const std::optional<Type>& type) {
  using enum TypeKind;
  if (!type) return QueryError("A remote function needs a RETURNS type, and cannot take ANY TYPE");
  for (const TypeKind refused : {kArray, kStruct, kInterval, kGeography, kRange}) {
    if (type->Is(refused)) {
      return QueryError("Remote functions cannot take or return type {}", type->ToString());
    }
  }
  return Ok();
}

Status CheckOptions(const JsonObject& options) {
  TARN_CHECK(
      RefuseUnknown(options, kOptions, "endpoint connection userDefinedContext maxBatchingRows"));
  if (StringAt(options, "connection").empty()) {
    return QueryError("The options of a remote function need REMOTE WITH CONNECTION");
  }
  TARN_TRY(const std::string endpoint, GetString(options, "endpoint"));
  if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://")) {
    return QueryError("A remote function needs the option endpoint, which is an HTTP URL");
  }
  TARN_TRY(const std::optional<int64_t> rows, GetInteger(options, "maxBatchingRows"));
  if (rows.value_or(0) < 0) return QueryError("max_batching_rows cannot be negative");
  TARN_CHECK(GetObject(options, "userDefinedContext"));
  for (const auto& entry : ObjectAt(options, "userDefinedContext")) {
    if (!entry.value().is_string()) return Invalid("userDefinedContext can hold only strings");
  }
  return Ok();
}

}  // namespace

Status DescribeRemote(const JsonObject& document, Routine& routine) {
  TARN_TRY(const JsonObject* options, GetObject(document, kOptions));
  if (options == nullptr) return Ok();
  TARN_CHECK(CheckOptions(*options));
  if (routine.kind != Routine::Kind::kScalar || routine.javascript || !routine.body.empty()) {
    return QueryError("A remote function is a scalar function with no body");
  }
  TARN_CHECK(CheckType(routine.result));
  for (const Routine::Parameter& parameter : routine.parameters) {
    TARN_CHECK(CheckType(parameter.type));
  }
  routine.remote = {.function = &kRemote, .options = ToText(*options)};
  return Ok();
}

std::string ConnectionOf(const JsonObject& document) {
  const std::string_view name = StringAt(ObjectAt(document, kOptions), "connection");
  const std::vector<std::string_view> parts = Split(name, '/');
  return parts.size() == 6 ? Format("{}.{}.{}", parts[1], parts[3], parts[5]) : std::string(name);
}

Status CheckRemoteDefinition(const Context& context, const Routine& routine) {
  TARN_TRY(const JsonObject options, ParseJsonObject(routine.remote->options));
  const std::string_view connection = StringAt(options, "connection");
  if (!connection.starts_with("projects/")) {
    return Invalid("The connection must have the form projects/P/locations/L/connections/C");
  }
  return ConnectionAccount(context, connection, "", "delegate").status();
}

Result<std::shared_ptr<const Routine>> BindRemote(const Context& context,
                                                  std::shared_ptr<const Routine> routine) {
  if (!routine->remote) return routine;
  TARN_TRY(const JsonObject options, ParseJsonObject(routine->remote->options));
  TARN_TRY(catalog::Caller account,
           ConnectionAccount(context, StringAt(options, "connection"), "", "use"));
  JsonObject common{
      {"caller", Format("//bigquery.googleapis.com/projects/{0}/jobs/{0}:{1}.{2}", context.project,
                        context.location.empty() ? "US" : context.location, context.job_id)},
      {"sessionUser", context.caller.email()}};
  if (const JsonObject& given = ObjectAt(options, "userDefinedContext"); !given.empty()) {
    common["userDefinedContext"] = given;
  }
  auto bound = std::make_shared<Routine>(*routine);
  bound->remote->bound = std::make_shared<const RemoteTarget>(
      context.services.remote_endpoints, context.cancellation, routine->name, std::move(account),
      std::string(StringAt(options, "endpoint")), std::move(common),
      static_cast<size_t>(IntegerAt(options, "maxBatchingRows")));
  return bound;
}

}  // namespace tarn::jobs
