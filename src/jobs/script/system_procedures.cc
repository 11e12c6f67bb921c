#include "jobs/script/system_procedures.h"

#include "jobs/ddl/targets.h"
#include "jobs/job_service.h"
#include "jobs/materialized_view.h"

namespace tarn::jobs {
namespace {

using Arguments = std::span<const Value>;

Result<catalog::TableName> TableCalled(Context& context, const Value& name) {
  ast::Path path;
  for (const std::string_view part : Split(name.text(), '.')) path.parts.emplace_back(part);
  return ResolveStoredName(context, path);
}

Result<Outcome> AbortSession(Context& context, Arguments arguments) {
  std::string& own = context.session.id;
  if (!arguments.empty() && arguments[0].text() != own) {
    TARN_CHECK(
        context.services.jobs.AbortSession(context.caller, std::string(arguments[0].text())));
  } else if (std::exchange(own, {}).empty()) {
    return QueryError("BQ.ABORT_SESSION needs a session");
  }
  return Outcome();
}

// The job is "[project.]id".
Result<Outcome> CancelJob(Context& context, Arguments arguments) {
  const std::string_view job = arguments[0].text();
  const size_t dot = job.rfind('.');
  const JobName name{
      dot == std::string_view::npos ? context.project : std::string(job.substr(0, dot)),
      std::string(job.substr(dot + 1)), context.location};
  TARN_CHECK(context.services.jobs.Cancel(context.caller, name));
  return Outcome();
}

Result<Outcome> RefreshView(Context& context, Arguments arguments) {
  TARN_TRY(const catalog::TableName view, TableCalled(context, arguments[0]));
  return RefreshMaterializedView(context, view);
}

// Each query lists an external table's files, so there is only the request to check.
Result<Outcome> RefreshMetadata(Context& context, Arguments arguments) {
  TARN_TRY(const catalog::TableName name, TableCalled(context, arguments[0]));
  TARN_CHECK(
      context.services.access.Check(context.caller, "bigquery.tables.updateData", name.Resource()));
  TARN_TRY(const catalog::Table table,
           context.services.catalog.GetTable(context.caller, name, "bigquery.tables.update"));
  const JsonObject& external = ObjectAt(table.definition->document, "externalDataConfiguration");
  if (StringAt(external, "metadataCacheMode") == "MANUAL") return Outcome();
  return QueryError("{} is not an external table whose metadata_cache_mode is MANUAL",
                    name.ToSql());
}

constexpr SystemProcedure kProcedures[] = {
    {"BQ.ABORT_SESSION", 0, 1, AbortSession},
    {"BQ.JOBS.CANCEL", 1, 1, CancelJob},
    {"BQ.REFRESH_EXTERNAL_METADATA_CACHE", 1, 2, RefreshMetadata},
    {"BQ.REFRESH_MATERIALIZED_VIEW", 1, 1, RefreshView, true},
};

}  // namespace

Result<const SystemProcedure*> FindSystemProcedure(const ast::Path& name) {
  const std::string whole = ToUpper(name.ToString());
  for (const SystemProcedure& procedure : kProcedures) {
    if (procedure.name == whole) return &procedure;
  }
  if (name.parts.size() == 2 && whole.starts_with("BQ.")) return NotImplemented("CALL " + whole);
  return nullptr;
}

}  // namespace tarn::jobs
