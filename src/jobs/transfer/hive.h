// Hive layouts, where folders called key=value give columns to the files in them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "catalog/buckets.h"
#include "jobs/transfer/source_config.h"

namespace tarn::jobs {

// From the `hivePartitioningOptions` of a load or an external table; nothing if it has none.
Result<std::optional<HiveOptions>> HiveOptionsFromJson(const JsonObject& configuration);

// The keys, in the order of the folders. One that `declared` has takes its type from there.
Result<Schema> FindHiveKeys(const HiveOptions& hive, std::span<const catalog::Object> objects,
                            const Schema& declared);

// The value of each key for one file.
Result<std::vector<Value>> HiveValues(const HiveOptions& hive, const Schema& keys,
                                      const std::string& uri);

// The fields of `schema` that are not keys.
Schema WithoutKeys(Schema schema, const Schema& keys);
// `invalid` if a key is also a column of the files.
Status CheckKeysNotInFiles(const Schema& in_files, const Schema& keys);

}  // namespace tarn::jobs
