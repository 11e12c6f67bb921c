// Aggregate kernels: the C++ that defines the aggregate functions that the engine has no exact
// equivalent of. values/aggregate/row_aggregate.h makes one from a class.
#pragma once

#include <cstddef>
#include <span>

#include "values/column_builder.h"
#include "values/kernel.h"

namespace tarn {

// A state is `state_bytes` bytes, aligned to 8, that start as zeros and may be moved as bytes.
// With `safe`, a failure of the data makes that state's result NULL instead of an error.
struct AggregateKernel {
  size_t state_bytes;
  // Adds each row to `states[row & state_mask]`. The arguments are lent for this call only.
  Status (*add)(std::span<const KernelArgument> arguments, size_t rows, std::byte* const* states,
                size_t state_mask, bool safe);
  // Adds the rows of `from`, which stays as it is, after those of `into`.
  Status (*merge)(const std::byte* from, std::byte* into, bool safe);
  // Appends one value of `out.type()`.
  Status (*finish)(const std::byte* state, ColumnBuilder& out, bool safe);
  // If set, a state starts with a pointer to a HeapState, or nullptr, and needs FreeHeapState.
  bool on_heap;
};

struct HeapState {
  virtual ~HeapState() = default;
};

// It needs no kernel, since the engine may free states after it has forgotten whose they are.
inline void FreeHeapState(std::byte* state) { delete *reinterpret_cast<HeapState**>(state); }

}  // namespace tarn
