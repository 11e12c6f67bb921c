// Bytes in base 16, 32 and 64, as RFC 4648 defines them. Each result lies in RowBuffer().
// Failures are `invalidQuery` errors.
#pragma once

#include <string_view>

#include "base/result.h"

namespace tarn {

std::string_view EncodeHex(std::string_view bytes);
std::string_view EncodeBase32(std::string_view bytes);
std::string_view EncodeBase64(std::string_view bytes);

// An odd number of digits reads as if a 0 stood first.
Result<std::string_view> DecodeHex(std::string_view text);
// Padding is optional.
Result<std::string_view> DecodeBase32(std::string_view text);
Result<std::string_view> DecodeBase64(std::string_view text);

}  // namespace tarn
