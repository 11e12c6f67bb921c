// The objects that a load or an external table reads.
#pragma once

#include <vector>

#include "catalog/buckets.h"
#include "jobs/context.h"
#include "jobs/transfer/source_config.h"

namespace tarn::jobs {

// `invalid` unless a job in `context.location` may use the bucket of `uri`.
Status CheckBucketLocation(Context& context, std::string_view uri, bool reading);

// The objects that hold the rows, in the order of the URIs and then of their names. A URI that
// matches nothing is `notFound`.
Result<std::vector<catalog::Object>> FindSourceObjects(Context& context,
                                                       const SourceConfig& config);

Result<formats::SourceFile> OpenSourceObject(Context& context, const catalog::Caller& reader,
                                             const catalog::Object& object);

// The schema of the reference file, or else of the last self-describing file by name, or else of
// the first text file that has rows. `known` is as for formats::DetectSchema.
Result<Schema> DetectSourceSchema(Context& context, const SourceConfig& config,
                                  const std::vector<catalog::Object>& objects, const Schema& known,
                                  formats::ReadReport& report);

// Shows on the job what reading took that BigQuery would not.
void NoteTolerated(Context& context, const formats::ReadReport& report);

}  // namespace tarn::jobs
