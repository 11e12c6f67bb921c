#include "services/pipelines/runner.h"

#include "catalog/names.h"
#include "services/pipelines/pipeline.h"
#include "services/transfer/data_sources.h"

namespace tarn::services::pipelines {

// The parameters are those that a scheduled run will have.
Result<jobs::JobPtr> Runner::Start(const std::string& sql, JsonObject configuration) {
  constexpr Micros kWait = 250 * kMillisecond;
  JsonObject& query = MutableObject(configuration, "query");
  query = {{"query", sql}, {"useLegacySql", false}};
  query["queryParameters"] = transfer::RunTimeParameters(services_.clock.Now());
  JsonObject job;
  job["configuration"] = std::move(configuration);
  return services_.jobs.Insert(caller_, project_, std::move(job), kWait);
}

Result<Compilation> Runner::Compile(const JsonObject& pipeline) {
  TARN_CHECK(
      services_.access.Check(caller_, "bigquery.jobs.create", catalog::ProjectResource(project_)));
  return pipelines::Compile(pipeline, [&](const std::string& sql) -> Result<JsonObject> {
    TARN_TRY(const jobs::JobPtr job, Start(sql, {{"dryRun", true}}));
    const JsonObject record = job->ToJson();
    return ObjectAt(ObjectAt(ObjectAt(record, "statistics"), "query"), "schema");
  });
}

Result<jobs::JobPtr> Runner::Preview(const JsonObject& pipeline, std::string_view node) {
  constexpr int kRows = 100;
  TARN_TRY(const Compilation compilation, Compile(pipeline));
  TARN_TRY(const std::string query, compilation.QueryOf(node));
  return Start(Format("{} LIMIT {}", query, kRows),
               {{"labels", JsonObject{{"tarn_pipeline_preview", "true"}}}});
}

Result<jobs::JobPtr> Runner::Run(std::string_view name) {
  catalog::Registry registry(services_.meta, services_.resources, services_.access);
  TARN_TRY(const catalog::ResourcePtr pipeline,
           registry.Get(caller_, kPipelineKind, name, "execute"));
  TARN_TRY(const Compilation compilation, Compile(pipeline->document));
  TARN_CHECK(compilation.Check());
  return Start(compilation.Script(pipeline->id()),
               {{"labels", JsonObject{{"tarn_pipeline", pipeline->id()}}}});
}

}  // namespace tarn::services::pipelines
