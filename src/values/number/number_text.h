// INT64 and FLOAT64 to and from text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace tarn {

void AppendInt64(std::string& out, int64_t value);

// As CAST AS STRING writes it: printf's %.15g, or %.17g where that would not read back as the same
// value. The rest are "inf", "-inf" and "nan".
void AppendFloat64(std::string& out, double value);
std::string ToString(double value);

// As CAST reads them, with spaces around. An integer may be hexadecimal ("-0x1F"), and a FLOAT64
// "inf", "infinity" or "nan" in any letter case. Failures are `invalidQuery`.
Result<int64_t> ParseInt64(std::string_view text);
Result<double> ParseFloat64(std::string_view text);

}  // namespace tarn
