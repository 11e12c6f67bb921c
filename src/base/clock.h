// The one clock that expiry, history and schedules read.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tarn {

// Microseconds, as a length of time or since the Unix epoch.
using Micros = int64_t;

inline constexpr Micros kMillisecond = 1000;
inline constexpr Micros kSecond = 1000 * kMillisecond;
inline constexpr Micros kMinute = 60 * kSecond;
inline constexpr Micros kHour = 60 * kMinute;
inline constexpr Micros kDay = 24 * kHour;

// The system's time plus an offset that `--test-clock` can raise. Thread-safe.
class Clock {
 public:
  Micros Now() const;
  Micros offset() const { return offset_; }
  void Advance(Micros by) { offset_ += by; }

 private:
  std::atomic<Micros> offset_ = 0;
};

// For measuring lengths of time: never moved, and with no meaningful zero.
Micros SteadyNow();

// "2025-03-01T08:00:00.000Z", and back from any RFC 3339 time.
std::string FormatRfc3339(Micros time);
std::optional<Micros> ParseRfc3339(std::string_view text);

}  // namespace tarn
