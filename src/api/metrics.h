// What the server counts about its requests.
#pragma once

#include <array>
#include <atomic>
#include <string>

#include "base/clock.h"

namespace tarn::api {

// Thread-safe.
class Metrics {
 public:
  void CountRequest(int status, Micros duration);
  // In Prometheus's text format.
  std::string ToText() const;

 private:
  static constexpr std::array kBounds = {100 * Micros{1},    kMillisecond, 10 * kMillisecond,
                                         100 * kMillisecond, kSecond,      10 * kSecond};

  std::array<std::atomic<int64_t>, 600> by_status_{};
  std::array<std::atomic<int64_t>, kBounds.size() + 1> by_duration_{};
  std::atomic<Micros> total_duration_ = 0;
};

// One metric with one value, and its description.
std::string FormatMetric(std::string_view name, std::string_view type, std::string_view help,
                         double value);

}  // namespace tarn::api
