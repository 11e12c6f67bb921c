// Lists of Dataproc's resources: filtered, the newest first, and in pages.
#pragma once

#include "api/call.h"
#include "catalog/registry.h"

namespace tarn::api::dataproc {

struct Listing {
  const catalog::Kind& kind;
  std::string_view key;  // "clusters"
  // The values that a resource has for a field of a filter other than a label, or nothing if there
  // is no such field. A state has several, as in "RUNNING" and "ACTIVE".
  std::optional<std::vector<std::string>> (*values)(const catalog::Resource&,
                                                    std::string_view field);
};

// `filter` is terms such as `FIELD = VALUE`, all of which must hold, with or without AND between.
// The value `*` is any.
Result<Response> List(Call& call, const Listing& listing, std::string_view collection,
                      std::string_view filter);

}  // namespace tarn::api::dataproc
