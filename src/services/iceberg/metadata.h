// Iceberg's own documents, in format version 2: schemas, manifests and table metadata.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "catalog/table.h"

namespace tarn::services::iceberg {

struct TableSchema {
  JsonObject json;
  std::vector<int32_t> ids;  // as formats::WriteIcebergParquet takes them
};

// `invalid`, naming the column, if Iceberg has no type that holds its values.
Result<TableSchema> ConvertSchema(const catalog::Table& table);

// A data file or a manifest, as the file above it lists it.
struct ListedFile {
  std::string url;
  int64_t bytes = 0;
  int64_t rows = 0;
};

// The bytes of Avro files. A snapshot adds all its files, in one manifest.
std::string EncodeManifest(const TableSchema& schema, int64_t snapshot_id,
                           std::span<const ListedFile> files);
std::string EncodeManifestList(int64_t snapshot_id, const ListedFile& manifest, size_t files);

// An unpartitioned table at `location` that has just this one snapshot.
JsonObject TableMetadata(const catalog::Table& table, const TableSchema& schema,
                         std::string_view location, int64_t snapshot_id,
                         std::string_view manifest_list);

}  // namespace tarn::services::iceberg
