// How the C library and Arrow hold on to freed memory.
#pragma once

#include <cstddef>

namespace tarn {

// Under a small limit, trades some speed for keeping little beyond what is in use. Call it before
// any thread starts.
void FitAllocatorsTo(size_t memory_limit);

}  // namespace tarn
