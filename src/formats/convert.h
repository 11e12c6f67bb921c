// Bringing a column from the type that a file holds to the type that a table declares.
#pragma once

#include "values/column_builder.h"
#include "values/column_source.h"

namespace tarn::formats {

// The STRUCT that holds one row of `schema`.
Type RowType(const Schema& schema);

// What a column that a file lacks reads as: NULLs or, for an ARRAY, empty arrays.
Column AbsentColumn(const Type& type, size_t rows);

// `column` as exactly `type`, sharing what it can. Fields of a STRUCT match by name; those it
// lacks are absent, and others are dropped. Numbers widen, text is parsed into the types that files
// spell as text, and arrays gain the records that Parquet wraps lists in. Else it is `invalid`.
Result<Column> Convert(const Column& column, const Type& type);
Result<DecodedColumn> Convert(DecodedColumn column, const Type& type);

// Appends `unscaled` times 10^-scale to a NUMERIC, BIGNUMERIC or STRING builder. `unscaled` is
// little-endian two's complement.
Status AppendScaled(ColumnBuilder& out, std::string_view unscaled, int scale);

// Appends an INT64, DATE, TIME, DATETIME or TIMESTAMP, if it is in range. `scale` brings `count` to
// the type's own unit: it is a factor if positive, and otherwise minus a divisor.
Status AppendInUnits(ColumnBuilder& out, Int128 count, int64_t scale = 1);

}  // namespace tarn::formats
