// What Tarn asks of the operating system besides files: randomness, threads, modules and a log.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace tarn {

// From the cryptographic generator, so fit for secrets.
std::string RandomBytes(size_t count);
// `digits` lower-case hexadecimal digits.
std::string RandomHex(size_t digits);

// Gives every thread started afterwards the large stack that deep queries need.
void UseLargeThreadStacks();

// The address of `symbol` in libtarn_<name>.so, beside the program or in ../lib/tarn. The module
// is loaded on first use and stays loaded. Thread-safe.
Result<void*> LoadModuleSymbol(std::string_view name, const char* symbol);

// Writes one line to standard error. Never pass it a secret.
enum class Severity { kInfo, kWarning, kError };
void Log(Severity severity, std::string_view message);

}  // namespace tarn
