// Putting a writer's buffered rows in the order of the clustering columns.
#pragma once

#include <span>
#include <vector>

#include "values/column.h"

namespace tarn::storage {

// A row among several batches.
struct RowRef {
  uint32_t batch;
  uint32_t row;
};

// Sorts `rows` by the columns at `keys`, in Compare's order. Equal rows keep their order. Only the
// first kilobyte of a text counts.
void SortRows(std::span<const Batch> batches, std::span<const size_t> keys, std::span<RowRef> rows);

// The values of one column in `rows`. Its text may point into `batches`.
Column Gather(std::span<const Batch> batches, size_t column, std::span<const RowRef> rows);

}  // namespace tarn::storage
