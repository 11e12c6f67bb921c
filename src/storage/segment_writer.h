// The SegmentWriter.
#pragma once

#include <memory>
#include <string>

#include "storage/segment_store.h"

namespace tarn::storage {

inline constexpr size_t kSegmentRows = 262'144;
// A segment of wide rows has fewer, so as to stay near this logical size.
inline constexpr int64_t kSegmentBytes = 64 << 20;

// How much one writer buffers, and so sorts together.
size_t WriteBufferBytes(const MemoryBudget& memory);

// If `layout` has no partitioning, all rows go to `partition`.
std::unique_ptr<SegmentWriter> MakeSegmentWriter(std::shared_ptr<SegmentStore> store,
                                                 MemoryBudget& memory, Layout layout,
                                                 std::string partition = {});

}  // namespace tarn::storage
