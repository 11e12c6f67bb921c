// A job's use of slots, second by second.
#pragma once

#include <cstdint>
#include <functional>

namespace tarn::jobs {

// Spreads `slot_ms` evenly over the time from `start_ms` to `end_ms`, and gives each second that
// this touches, by its start, its part. The parts add up to the whole.
void SpreadOverSeconds(int64_t start_ms, int64_t end_ms, int64_t slot_ms,
                       const std::function<void(int64_t second_ms, int64_t slot_ms)>& take);

}  // namespace tarn::jobs
