// GEOGRAPHY values, which columns hold as WKB, to and from their outside forms.
// Failures are `invalidQuery` errors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace tarn {

// The stored form of WKT, GeoJSON or hexadecimal WKB, whichever `text` is.
Result<std::string> GeographyFromText(std::string_view text);
// The stored form of anyone's WKB, checked.
Result<std::string> GeographyFromWkb(std::string_view wkb);

// These take the stored form.
void AppendWkt(std::string& out, std::string_view geography);
void AppendGeoJson(std::string& out, std::string_view geography);
int64_t CountVertices(std::string_view geography);

}  // namespace tarn
