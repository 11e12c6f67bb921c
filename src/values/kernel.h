// Kernels: the C++ that defines GoogleSQL's scalar functions, a batch at a time. They know nothing
// of the engine. Most are written a row at a time and wrapped by values/row_kernel.h.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/result.h"
#include "values/column.h"
#include "values/value.h"

namespace tarn {

struct KernelArgument {
  const Column* column;
  // All ones, or zero for a constant, whose column has a single row.
  size_t row_mask;

  bool constant() const { return row_mask == 0; }
  Cell operator[](size_t row) const { return {*column, row & row_mask}; }
};

// What one call site keeps between batches on one thread, such as a compiled pattern.
using KernelState = std::vector<std::shared_ptr<void>>;

struct KernelCall {
  std::span<const KernelArgument> arguments;  // lent for this call only
  size_t rows;
  const Type& result_type;
  // `SAFE.`: a row whose own evaluation fails gives NULL instead.
  bool safe;
  KernelState& state;
  // Data that the analyzer bound to this call site, such as a JavaScript body, or nullptr.
  const void* bound;
};

// Gives `call.rows` values of `call.result_type` in a column that owns its buffers. A failure of
// the data is an `invalidQuery` error in BigQuery's words.
using Kernel = Result<Column> (*)(const KernelCall& call);

// Runs a kernel on one row of constants.
Result<Value> Invoke(Kernel kernel, std::span<const Value> arguments, const Type& result_type,
                     bool safe = false, const void* bound = nullptr);

// The error for a value that would pass kMaxValueBytes.
Error ValueTooLarge();

}  // namespace tarn
