#include "base/cpu_time.h"

#include <ctime>

namespace tarn {
namespace {

thread_local Micros credited = 0;

}  // namespace

Micros ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return credited + time.tv_sec * kSecond + time.tv_nsec / 1000;
}

void CreditCpuTime(Micros helpers_time) { credited += helpers_time; }

}  // namespace tarn
