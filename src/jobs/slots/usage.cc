#include "jobs/slots/usage.h"

#include <algorithm>

namespace tarn::jobs {

void SpreadOverSeconds(int64_t start_ms, int64_t end_ms, int64_t slot_ms,
                       const std::function<void(int64_t, int64_t)>& take) {
  constexpr int64_t kSecondMs = 1000;
  // No job lasts this long, but a test clock may be moved while one runs.
  constexpr int64_t kLongestMs = kSecondMs * 3600 * 6;
  end_ms = std::clamp(end_ms, start_ms, start_ms + kLongestMs);
  int64_t given = 0;
  for (int64_t second = start_ms / kSecondMs * kSecondMs; second <= end_ms; second += kSecondMs) {
    const int64_t until = second + kSecondMs;
    const int64_t due =
        until > end_ms ? slot_ms : slot_ms * (until - start_ms) / (end_ms - start_ms);
    take(second, due - given);
    given = due;
  }
}

}  // namespace tarn::jobs
