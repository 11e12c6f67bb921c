// Spark's properties: those that users may set, those that Tarn does, and the files that hold them.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/json.h"

namespace tarn::services::dataproc {

using Properties = std::map<std::string, std::string>;

inline constexpr const char* kExecutorCores = "spark.executor.cores";
inline constexpr const char* kExecutorInstances = "spark.executor.instances";

// The object of strings at `key`, if there is one.
Result<Properties> GetProperties(const JsonObject& object, std::string_view key);
// Refuses a name that is not Spark's, and one that would open a port or lead away from Tarn.
Status CheckSparkProperties(const Properties& properties);
// The value of a property that has passed that check as a number.
int CountProperty(const Properties& properties, const char* name, int fallback);

// The most workers that a cluster may have on this machine, and the cores that it has.
int MostWorkers();
int MachineCores();
// The default heap of an executor.
std::string ExecutorMemory(int cores);

// What users may override.
Properties DefaultProperties();
// What they may not: every port is on loopback and asks for `secret` or is shut, and `gs://` is
// `storage_endpoint`.
Properties FixedProperties(const std::string& secret, const std::string& storage_endpoint);

// Fills a SPARK_CONF_DIR. `log_levels` are by the name of a Java package, or "root".
Status WriteSparkConfiguration(const std::string& folder, const Properties& properties,
                               const Properties& log_levels = {});

}  // namespace tarn::services::dataproc
