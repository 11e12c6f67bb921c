#include "base/allocator.h"

#include <malloc.h>

#include <cstdlib>

namespace tarn {

void FitAllocatorsTo(size_t memory_limit) {
  if (memory_limit > size_t{512} << 20) return;
  // Arrow's own allocator keeps about 70 MB that nothing else can use.
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", /*replace=*/0);
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

}  // namespace tarn
