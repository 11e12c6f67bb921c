// Measuring the processor time of work.
#pragma once

#include "base/clock.h"

namespace tarn {

// What this thread has used, with what its helpers have been credited to it.
Micros ThreadCpuTime();
// Counts time that helper threads spent on this thread's work.
void CreditCpuTime(Micros helpers_time);

}  // namespace tarn
