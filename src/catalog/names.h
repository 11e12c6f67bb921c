// The names of resources. A resource name is a path such as "projects/p/datasets/d/tables/t".
#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "base/result.h"

namespace tarn::catalog {

inline constexpr std::string_view kTemporaryDatasetPrefix = "_tarn_script_";

std::string ProjectResource(std::string_view project);

inline constexpr std::string_view kServiceAccountDomain = ".iam.gserviceaccount.com";
// From the address "NAME@PROJECT.iam.gserviceaccount.com".
std::string ServiceAccountResource(std::string_view email);

struct DatasetName {
  std::string project;
  std::string dataset;

  std::string Resource() const;
  std::string ToString() const;  // "p:d", as the API's messages write it
  // Result and script datasets start with an underscore, and are not listed unless asked for.
  bool hidden() const { return dataset.starts_with('_'); }
  // Holds the temporary tables of a script or a session.
  bool temporary() const { return dataset.starts_with(kTemporaryDatasetPrefix); }
  auto operator<=>(const DatasetName&) const = default;
};

// A table, a view or, with `routines`, a routine.
struct TableName {
  std::string project;
  std::string dataset;
  std::string table;

  // From the resource name of a table, or of a dataset, which leaves `table` empty.
  static TableName FromResource(std::string_view resource);

  DatasetName parent() const { return {project, dataset}; }
  std::string Resource(std::string_view collection = "tables") const;
  std::string ToString() const;  // "p:d.t"
  std::string ToSql() const;     // "p.d.t"
  auto operator<=>(const TableName&) const = default;
};

Status ValidateProjectId(std::string_view id);
Status ValidateDatasetId(std::string_view id);
Status ValidateTableId(std::string_view id);
Status ValidateRoutineId(std::string_view id);

// BigQuery's spelling of a location ("us" is "US", regions are in lower case), or `invalid`.
Result<std::string> CanonicalLocation(std::string_view location);

}  // namespace tarn::catalog
