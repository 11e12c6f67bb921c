#include "jobs/context.h"

#include "base/system.h"
#include "catalog/catalog.h"
#include "jobs/result_store.h"

namespace tarn::jobs {
namespace {

// A dataset that Tarn makes for the job's caller, who needs no right to create one.
Status CreateOwnDataset(const Context& context, const catalog::DatasetName& name,
                        JsonObject document) {
  document["location"] = context.location;
  document["access"] =
      JsonArray{JsonObject{{"role", "OWNER"}, {"userByEmail", context.caller.email()}}};
  return context.services.catalog.CreateDataset(catalog::Caller::Owner(), name, std::move(document))
      .status();
}

// Ibis and others keep scratch tables in the dataset that their results are named in, so it
// becomes a real one when a job first names it.
Status MakeIfAnonymous(const Context& context, const catalog::DatasetName& name) {
  if (!name.hidden() || context.dry_run || name.project != context.project ||
      name.dataset != ResultStore::DatasetOf(context.caller) ||
      context.services.catalog.LocationOf(name).ok()) {
    return Ok();
  }
  const Status made = CreateOwnDataset(
      context, name, {{"defaultTableExpirationMs", JsonInteger(kResultLifetime / 1000)}});
  return made.Is(Reason::kDuplicate) ? Ok() : made;
}

std::string TextVariable(const Session& session, const std::string& name) {
  const auto found = session.system_variables.find(name);
  return found == session.system_variables.end() || found->second.is_null()
             ? ""
             : std::string(found->second.text());
}

}  // namespace

void Cost::Add(const Cost& other) {
  bytes_processed += other.bytes_processed;
  bytes_billed += other.bytes_billed;
  partitions_processed += other.partitions_processed;
  cpu_time += other.cpu_time;
  referenced_tables.insert(other.referenced_tables.begin(), other.referenced_tables.end());
}

const JsonObject& NoConfiguration() {
  static const JsonObject none;
  return none;
}

Result<catalog::DatasetName> Context::ResolveDataset(sql::Path path) const {
  // A project in a domain has dots of its own: example.com:sales.
  if (path.size() > 1)
    return catalog::DatasetName{Join(path.first(path.size() - 1), "."), path.back()};
  const std::string default_project = TextVariable(session, "dataset_project_id");
  return catalog::DatasetName{default_project.empty() ? project : default_project, path.front()};
}

Result<catalog::TableName> Context::ResolveTable(sql::Path path) const {
  const bool in_session = path.size() == 2 && EqualsIgnoreCase(path[0], "_SESSION");
  if (const auto& home = session.temporary_dataset; home && (in_session || path.size() == 1)) {
    catalog::TableName temporary{home->project, home->dataset, path.back()};
    if (in_session || services.resources.Get(temporary.Resource())) return temporary;
  }
  if (in_session) return MakeError(Reason::kNotFound, "Not found: Table _SESSION.{}", path.back());
  if (path.size() > 3 && path[path.size() - 3].find(':') == std::string::npos) {
    return Invalid("Invalid project ID '{}'.", Join(path.first(path.size() - 2), "."));
  }
  const std::string default_dataset = TextVariable(session, "dataset_id");
  if (path.size() == 1 && default_dataset.empty()) {
    return Invalid("Table \"{}\" must be qualified with a dataset (e.g. dataset.table).",
                   path.back());
  }
  TARN_TRY(catalog::DatasetName dataset,
           ResolveDataset(path.size() == 1 ? sql::Path(&default_dataset, 1)
                                           : path.first(path.size() - 1)));
  return catalog::TableName{std::move(dataset.project), std::move(dataset.dataset), path.back()};
}

Result<catalog::DatasetName> Context::TemporaryDataset() {
  if (!session.temporary_dataset) {
    const catalog::DatasetName name{
        project, Format("{}{}", catalog::kTemporaryDatasetPrefix, RandomHex(32))};
    TARN_CHECK(CreateOwnDataset(*this, name, {}));
    session.temporary_dataset = name;
  }
  return *session.temporary_dataset;
}

Status Context::UseLocation(const catalog::DatasetName& dataset) {
  if (dataset.temporary()) return Ok();
  TARN_CHECK(MakeIfAnonymous(*this, dataset));
  const Result<std::string> found = services.catalog.LocationOf(dataset);
  if (!found.ok() && !found.Is(Reason::kNotFound)) return found.status();
  if (found.ok() && location.empty()) {
    location = *found;
    if (on_location) on_location();
  }
  if (found.ok() && location == *found) return Ok();
  return MakeError(Reason::kNotFound, "Not found: Dataset {} was not found in location {}",
                   dataset.ToString(), location.empty() ? "US" : location);
}

bool Context::Tolerate(std::string_view what) {
  if (services.strict) return false;
  if (tolerated.emplace(what).second) {
    Log(Severity::kWarning, Format("Job {} uses what BigQuery would refuse: {}", job_id, what));
  }
  return true;
}

DetachedContext::DetachedContext(Services& services, catalog::Caller caller, std::string project)
    : context{.services = services,
              .caller = std::move(caller),
              .project = std::move(project),
              .configuration = NoConfiguration(),
              .cancellation = cancellation,
              .session = session,
              .statement_time = services.clock.Now()} {}

}  // namespace tarn::jobs
