// Just enough of an HTTP client for Tarn's own commands to call a Tarn server.
#pragma once

#include <string>

#include "api/http/message.h"
#include "base/file_system.h"

namespace tarn::api::http {

// Makes one request on a connection of its own. The response has its whole `body`.
Result<Response> Fetch(const std::string& host, int port, std::string_view method,
                       std::string_view target, const Fields& headers, const ReadableFile& body);

}  // namespace tarn::api::http
