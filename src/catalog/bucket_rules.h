// What buckets and objects may be called, what may be set on them, and what lifecycle rules mean.
#pragma once

#include <string_view>

#include "base/json.h"
#include "storage/object_store.h"

namespace tarn::catalog {

Status ValidateBucketName(std::string_view name);
Status ValidateObjectName(std::string_view name);

// These drop the members that only the server sets, fill in defaults, and refuse a setting that
// Tarn would have to ignore.
Status NormalizeBucket(JsonObject& bucket);
Status NormalizeObject(JsonObject& object);

// True if one of the rules of a normalized bucket deletes `object`, of which there are `newer`
// later generations.
bool LifecycleDeletes(const JsonObject& bucket, const storage::Object& object, int64_t newer,
                      Micros now);

}  // namespace tarn::catalog
