#include "services/composer/code_mirror.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "catalog/bucket_rules.h"
#include "services/composer/environment.h"
#include "services/engines/work_files.h"

namespace tarn::services::composer {
namespace {

using catalog::Object;

constexpr int64_t kMostFileBytes = 100'000'000;

bool IsPlainPath(std::string_view name) {
  return std::ranges::none_of(Split(name, '/'), [](std::string_view part) {
    return part.empty() || part == "." || part == "..";
  });
}

}  // namespace

CodeMirror::CodeMirror(jobs::Services& services, std::string bucket, std::string folder,
                       ProcessLog log)
    : services_(services),
      bucket_(std::move(bucket)),
      folder_(std::move(folder)),
      log_(std::move(log)) {
  RemoveWorkFolder(folder_);
  for (const std::string_view code : kCodeFolders) {
    const Status made = MakeWorkFolder(Format("{}/{}", folder_, code));
    if (!made.ok()) log_.Failure(made.error().message);
  }
}

void CodeMirror::Update() {
  const Result<std::vector<Object>> objects = ListCode();
  if (!objects.ok() && !unlisted_) log_.Failure(objects.error().message);
  unlisted_ = !objects.ok();
  if (unlisted_) return;

  std::set<std::string_view> names;
  for (const Object& object : *objects) names.insert(object.name);
  std::erase_if(generations_, [&](const auto& known) {
    if (names.contains(known.first)) return false;
    Remove(known.first);
    return true;
  });
  for (const Object& object : *objects) {
    if (std::exchange(generations_[object.name], object.generation) == object.generation) continue;
    if (const Status copied = Copy(object); !copied.ok())
      log_.Failure(Format("{} is not deployed: {}", object.Uri(), copied.error().message));
  }
}

// Whoever can delete the bucket can make another of its name, and write anything there.
Result<std::vector<Object>> CodeMirror::ListCode() const {
  const catalog::ResourcePtr bucket = services_.resources.Get(catalog::BucketResource(bucket_));
  if (bucket == nullptr || !bucket->internal.contains(catalog::kCodeFoldersKey))
    return Invalid("The environment's bucket, {}, has been deleted", bucket_);
  std::vector<Object> objects;
  for (const std::string_view code : kCodeFolders) {
    TARN_TRY(storage::ObjectListing listing,
             services_.buckets.ListObjects(
                 catalog::Caller::Owner(), bucket_,
                 {.prefix = std::string(code),
                  .keep = [](std::string_view name) { return !name.ends_with('/'); }}));
    std::ranges::move(listing.items, std::back_inserter(objects));
  }
  if (services_.resources.Get(bucket->name) != bucket) return ListCode();
  return objects;
}

Status CodeMirror::Copy(const Object& object) const {
  if (!IsPlainPath(object.name)) return Invalid("its name is not a plain path");
  if (object.size > kMostFileBytes) return Invalid("it is over 100 MB");
  TARN_TRY(const ReadableFilePtr file,
           services_.buckets.ReadObject(catalog::Caller::Owner(), object));
  TARN_TRY(const std::string bytes, ReadRange(*file, 0, file->size()));
  const std::string draft = folder_ + "/draft";
  const std::string path = Format("{}/{}", folder_, object.name);
  TARN_CHECK(WriteWorkFile(draft, bytes));
  TARN_CHECK(MakeWorkFolder(path.substr(0, path.rfind('/'))));
  return MakeLocalFileSystem(false)->Rename(draft, path);
}

// With the folders that this leaves empty, but for the code folder itself.
void CodeMirror::Remove(std::string_view name) const {
  if (!IsPlainPath(name)) return;
  unlink(Format("{}/{}", folder_, name).c_str());
  while (name.find('/') != name.rfind('/')) {
    name = name.substr(0, name.rfind('/'));
    rmdir(Format("{}/{}", folder_, name).c_str());
  }
}

}  // namespace tarn::services::composer
