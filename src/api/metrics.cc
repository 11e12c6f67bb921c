#include "api/metrics.h"

#include <algorithm>

#include "base/text.h"

namespace tarn::api {
namespace {

std::string Describe(std::string_view name, std::string_view type, std::string_view help) {
  return Format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

double Seconds(Micros length) { return static_cast<double>(length) / kSecond; }

}  // namespace

void Metrics::CountRequest(int status, Micros duration) {
  ++by_status_.at(status);
  ++by_duration_[std::ranges::lower_bound(kBounds, duration) - kBounds.begin()];
  total_duration_ += duration;
}

std::string Metrics::ToText() const {
  constexpr std::string_view kRequests = "tarn_http_requests_total";
  constexpr std::string_view kDuration = "tarn_http_request_duration_seconds";
  std::string text = Describe(kRequests, "counter", "Requests answered, by HTTP status.");
  for (size_t status = 0; status < by_status_.size(); ++status) {
    if (const int64_t count = by_status_[status]) {
      text += Format("{}{{code=\"{}\"}} {}\n", kRequests, status, count);
    }
  }
  text += Describe(kDuration, "histogram", "Time from a request's head to its answer.");
  int64_t count = 0;
  for (size_t i = 0; i < by_duration_.size(); ++i) {
    const std::string bound = i < kBounds.size() ? Format("{}", Seconds(kBounds[i])) : "+Inf";
    text += Format("{}_bucket{{le=\"{}\"}} {}\n", kDuration, bound, count += by_duration_[i]);
  }
  return text + Format("{0}_sum {1}\n{0}_count {2}\n", kDuration, Seconds(total_duration_), count);
}

std::string FormatMetric(std::string_view name, std::string_view type, std::string_view help,
                         double value) {
  return Describe(name, type, help) + Format("{} {}\n", name, value);
}

}  // namespace tarn::api
