// BigQuery's REST API, version 2.
#pragma once

#include <span>

#include "api/router.h"
#include "catalog/names.h"

namespace tarn::jobs {
struct JobName;
}

namespace tarn::api::bigquery {

void AddRoutes(Router& router);

// For the files of this folder. Paths start at `/projects`.
std::span<const Route> DatasetRoutes();
std::span<const Route> TableRoutes();
std::span<const Route> TableDataRoutes();
std::span<const Route> RoutineRoutes();
std::span<const Route> JobRoutes();
std::span<const Route> JobUploadRoutes();
std::span<const Route> QueryRoutes();

// From the route's `{project}`, `{dataset}`, `{table}` and `{job}`.
catalog::DatasetName DatasetOf(const Call& call);
catalog::TableName TableOf(const Call& call);
jobs::JobName JobOf(const Call& call);
// The URL of a resource called "projects/...".
std::string SelfLink(const Call& call, std::string_view resource);
// The name in a body's `reference`, under `id_key`. Any project and dataset that it gives must be
// the route's.
Result<std::string> IdFromReference(const Call& call, const JsonObject& body,
                                    std::string_view reference, std::string_view id_key);

}  // namespace tarn::api::bigquery
