// A function's entries in Cloud Logging, labelled as Cloud Run labels them.
#pragma once

#include "services/engines/process_log.h"
#include "services/functions/definition.h"

namespace tarn::services {

// The log of one execution, or of none if `execution` is empty.
ProcessLog FunctionLog(jobs::Services& services, const FunctionDefinition& function,
                       std::string_view execution = {});

}  // namespace tarn::services
