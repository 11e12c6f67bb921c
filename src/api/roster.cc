#include "api/roster.h"

#include "api/admin/routes.h"
#include "api/assets/routes.h"
#include "api/auth/key_files.h"
#include "api/bigquery/routes.h"
#include "api/composer/routes.h"
#include "api/console/routes.h"
#include "api/datacatalog/routes.h"
#include "api/dataflow/routes.h"
#include "api/dataproc/routes.h"
#include "api/exports/routes.h"
#include "api/functions/routes.h"
#include "api/governance/routes.h"
#include "api/iceberg/routes.h"
#include "api/lineage/routes.h"
#include "api/logging/routes.h"
#include "api/pipelines/routes.h"
#include "api/reservation/routes.h"
#include "api/saved_queries/routes.h"
#include "api/secrets/routes.h"
#include "api/storage/routes.h"
#include "api/transfer/routes.h"
#include "api/uploads.h"
#include "services/background.h"
#include "services/composer/composer.h"
#include "services/dataflow/dataflow.h"
#include "services/dataproc/dataproc.h"
#include "services/functions/functions.h"
#include "services/logging/router.h"
#include "services/transfer/scheduler.h"

namespace tarn::api {

void AddAllRoutes(Router& router) {
  assets::AddRoutes(router);  // first, since a project's `{id}` would take its `id:verb`
  governance::AddRoutes(router);
  AddKeyRoutes(router);
  bigquery::AddRoutes(router);
  transfer::AddRoutes(router);
  reservation::AddRoutes(router);
  lineage::AddRoutes(router);
  logging::AddRoutes(router);
  secrets::AddRoutes(router);
  datacatalog::AddRoutes(router);
  AddUploadRoutes(router);
  admin::AddServerRoutes(router);
  admin::AddProjectRoutes(router);
  functions::AddRoutes(router);
  dataproc::AddRoutes(router);
  dataflow::AddRoutes(router);
  composer::AddRoutes(router);
  iceberg::AddRoutes(router);
  exports::AddRoutes(router);
  saved_queries::AddRoutes(router);
  pipelines::AddRoutes(router);
  console::AddRoutes(router);
  gcs::AddRoutes(router);  // last, since the XML API takes any path as a bucket's
}

void StartServices(services::Background& background) {
  background.Get<services::logging::LogRouter>();
  background.Get<services::transfer::Scheduler>();
  background.Get<services::Functions>();
  background.Get<services::dataflow::Dataflow>();
  background.Get<services::composer::Composer>();
  background.Get<services::dataproc::Dataproc>();
}

void WarnServicesOfShutdown(services::Background& background) {
  background.Get<services::transfer::Scheduler>().BeginShutdown();
  background.Get<services::Functions>().BeginShutdown();
}

}  // namespace tarn::api
