// What buckets and objects may be called, what may be set on them, and what lifecycle rules mean.
#pragma once

#include <string_view>

#include "base/json.h"
#include "storage/object_store.h"

namespace tarn::catalog {

// The member of a bucket's `internal` that lists the folders, such as "dags/", whose objects the
// server runs as code. Only the owner may write there, and only by a request of their own.
inline constexpr std::string_view kCodeFoldersKey = "codeFolders";

Status ValidateBucketName(std::string_view name);
Status ValidateObjectName(std::string_view name);

// These drop the members that only the server sets, fill in defaults, and refuse a setting that
// Tarn would have to ignore.
Status NormalizeBucket(JsonObject& bucket);
Status NormalizeObject(JsonObject& object);

// True if a rule of a normalized bucket applies `action` to `object`, of which there are `newer`
// later generations.
bool LifecycleActs(const JsonObject& bucket, std::string_view action, const storage::Object& object,
                   int64_t newer, Micros now);
// The coldest storage class that the rules move it to, if they move it.
std::optional<std::string> LifecycleStorageClass(const JsonObject& bucket,
                                                 const storage::Object& object, int64_t newer,
                                                 Micros now);

}  // namespace tarn::catalog
