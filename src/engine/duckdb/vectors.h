// Tarn's types, columns and values as DuckDB's, and back. The two have the same flat layouts, so
// most of this passes pointers.
#pragma once

#include "duckdb/common/types/vector.hpp"
#include "values/column.h"

namespace tarn::engine {

// The engine type that engine/lowering/lower.h lists for `type`.
duckdb::LogicalType EngineType(const Type& type);

// The first `rows` of `vector`, which has the engine type of `type` and is flattened in place.
// The column is valid until the vector changes.
Column LendColumn(duckdb::Vector& vector, size_t rows, const Type& type);
// The same rows in a column that owns its buffers.
Column CopyColumn(duckdb::Vector& vector, size_t rows, const Type& type);

// Makes `vector` a flat view of `count` rows of `column` from `offset` on, which keeps the
// column's buffers alive. `vector` has the column's engine type.
void ReferenceColumn(const Column& column, size_t offset, size_t count, duckdb::Vector& vector);
// Makes `vector` the constant `cell`, in the same way.
void ReferenceConstant(Cell cell, duckdb::Vector& vector);
// Copies all of `column` into the flat `vector`, from its row `offset` on.
void WriteColumn(const Column& column, duckdb::Vector& vector, size_t offset);

duckdb::Value EngineValue(Cell cell);

}  // namespace tarn::engine
