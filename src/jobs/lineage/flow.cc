#include "jobs/lineage/flow.h"

#include "catalog/buckets.h"

namespace tarn::jobs::lineage {
namespace {

std::string Segment(std::string_view text) {
  return text.find_first_of(".: \t") == std::string_view::npos ? std::string(text)
                                                               : Format("`{}`", text);
}

}  // namespace

std::string EntityOf(const catalog::TableName& table) {
  return Format("bigquery:{}.{}.{}", Segment(table.project), table.dataset,
                Segment(table.table.substr(0, table.table.find_first_of("$@"))));
}

std::string EntityOf(std::string_view storage_uri) {
  const Result<catalog::ObjectName> file = catalog::ParseStorageUri(storage_uri);
  if (!file.ok()) return Format("gcs:{}", Segment(storage_uri));
  return Format("gcs:{}.{}", Segment(file->bucket), Segment(file->name));
}

}  // namespace tarn::jobs::lineage
