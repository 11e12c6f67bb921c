// Which segments are worth rewriting, and rewriting them.
#pragma once

#include <span>
#include <vector>

#include "storage/table_store.h"

namespace tarn::storage {

// Sets of segments, each of one partition, that are better merged. Only those of like size are
// merged, so a row is rewritten a logarithmic number of times. In a `clustered` table, whole sorted
// runs are merged as long as they fit in `buffer_bytes`.
std::vector<std::vector<LiveSegment>> ChooseMerges(const Version& version, bool clustered,
                                                   size_t buffer_bytes);

// Gives the live rows of `inputs` to `writer`, and returns its segments.
Result<std::vector<LiveSegment>> Rewrite(std::span<const LiveSegment> inputs, const Schema& schema,
                                         SegmentWriter& writer);

// Cheaply, whether ChooseMerges might find anything after `edit`.
bool MayNeedMerges(const Version& version, const TableEdit& edit);

}  // namespace tarn::storage
