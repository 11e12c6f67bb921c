// Tarn's types and columns to and from Arrow's, for every format that goes through Arrow.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "formats/file_options.h"
#include "values/column_source.h"

namespace tarn::formats {

// The Arrow types that stand for Tarn's differ a little by use.
enum class ArrowForm {
  kStored,  // exact: INTERVAL is its 16 bytes, and names are positions
  kExport,  // as BigQuery writes Parquet: no time zones, and INTERVAL as text
  kWire,    // as the Storage Read API sends: GEOGRAPHY as WKT, with extension names
};

std::shared_ptr<arrow::Schema> ToArrowSchema(const Schema& schema, ArrowForm form);
// `schema` is from ToArrowSchema. The result may point into `batch`, which must outlive it.
Result<std::shared_ptr<arrow::RecordBatch>> ToArrow(const Batch& batch,
                                                    const std::shared_ptr<arrow::Schema>& schema);

// The field that BigQuery loads `field` as. Timestamps are TIMESTAMP, with a zone or without.
Result<Field> FromArrowField(const arrow::Field& field, const SchemaOptions& options);

// Anyone's array, checked, as the type that SchemaOptions::Exact gives it. It shares the array's
// buffers where it can, and keeps them alive.
Result<DecodedColumn> FromArrow(const std::shared_ptr<arrow::Array>& array);
Result<Batch> FromArrow(const arrow::RecordBatch& batch);
// An array that ToArrow made from a `type` in the stored form.
Result<DecodedColumn> FromStoredArrow(const std::shared_ptr<arrow::Array>& array, const Type& type);

}  // namespace tarn::formats
