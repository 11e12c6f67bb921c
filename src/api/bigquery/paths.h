// Where BigQuery's REST API has its resources.
#pragma once

#include <string>
#include <string_view>

namespace tarn::api::bigquery {

// The escaped path of a resource called "projects/...".
std::string PathOf(std::string_view resource);

}  // namespace tarn::api::bigquery
