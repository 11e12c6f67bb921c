// Spreading independent steps of one load or write over the cores.
#pragma once

#include <functional>

#include "base/result.h"

namespace tarn::formats {

// How many steps ForEachInParallel runs at once.
size_t Parallelism();

// Runs `step` for each index below `count`, on this thread and on threads of its own. Starts no
// more steps after a failure, and returns the failure of the lowest index.
Status ForEachInParallel(size_t count, const std::function<Status(size_t index)>& step);

}  // namespace tarn::formats
