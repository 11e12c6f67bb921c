// A load job's or an external table's description of its files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "catalog/access.h"
#include "formats/source.h"
#include "jobs/services.h"

namespace tarn::jobs {

struct HiveOptions {
  enum class Mode { kAuto, kStrings, kCustom };

  Mode mode = Mode::kAuto;
  std::string prefix;  // ends with a slash
  Schema keys;         // of kCustom
  bool require_filter = false;
};

struct SourceConfig {
  formats::SourceOptions options;
  std::vector<std::string> uris;
  bool uris_are_manifests = false;
  std::string reference_uri;  // the file to take the schema from
  Schema schema;              // empty if none is given
  std::optional<HiveOptions> hive;
  catalog::Caller reader;  // who lists and reads the files
};

// From a JobConfigurationLoad and an ExternalDataConfiguration. A setting that Tarn does not act
// on is `notImplemented`.
Result<SourceConfig> LoadSourceFromJson(const JsonObject& load, const Services& services);
Result<SourceConfig> ExternalSourceFromJson(const JsonObject& external, const Services& services);

}  // namespace tarn::jobs
