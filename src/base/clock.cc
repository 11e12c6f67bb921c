#include "base/clock.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <chrono>

namespace tarn {

Micros Clock::Now() const { return absl::ToUnixMicros(absl::Now()) + offset_; }

Micros SteadyNow() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

std::string FormatRfc3339(Micros time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMicros(time), absl::UTCTimeZone());
}

std::optional<Micros> ParseRfc3339(std::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr)) return std::nullopt;
  return absl::ToUnixMicros(time);
}

}  // namespace tarn
