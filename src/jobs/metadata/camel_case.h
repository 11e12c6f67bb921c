// The REST API's spelling of a name that SQL and protocol buffers write with underscores.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace tarn::jobs {

inline std::string CamelCase(std::string_view name) {
  std::string camel;
  for (const std::string_view word : Split(name, '_')) {
    camel += camel.empty() || word.empty() ? std::string(word)
                                           : ToUpper(word.substr(0, 1)).append(word.substr(1));
  }
  return camel;
}

}  // namespace tarn::jobs
