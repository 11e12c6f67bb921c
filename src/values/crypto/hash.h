// Hashes whose values users can see, and so never change.
#pragma once

#include <cstdint>
#include <string_view>

namespace tarn {

// FarmHash's Fingerprint64.
uint64_t Fingerprint64(std::string_view bytes);

}  // namespace tarn
