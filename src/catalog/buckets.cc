#include "catalog/buckets.h"

#include <algorithm>

#include "catalog/bucket_rules.h"
#include "catalog/multipart_uploads.h"
#include "catalog/names.h"

namespace tarn::catalog {
namespace {

constexpr std::string_view kBuckets = "buckets";
constexpr Micros kLifecyclePeriod = 10 * kMinute;
constexpr size_t kScanPage = 1000;

Error NoSuchBucket(std::string_view bucket) {
  return MakeError(Reason::kNotFound, "The specified bucket does not exist: {}", bucket);
}

// Both numbers are 0 for an object that does not exist.
Status Check(const Preconditions& wanted, int64_t generation, int64_t metageneration) {
  const auto differs = [](std::optional<int64_t> match, int64_t n) { return match && *match != n; };
  if (differs(wanted.generation_match, generation) ||
      differs(wanted.metageneration_match, metageneration) ||
      (generation == 0 && wanted.generation_not_match)) {
    return MakeError(Reason::kConditionNotMet,
                     "At least one of the pre-conditions you specified did not hold.");
  }
  if (wanted.generation_not_match == generation ||
      wanted.metageneration_not_match == metageneration) {
    return MakeError(Reason::kNotModified, "Not Modified");
  }
  return Ok();
}

Status CheckChecksum(std::string_view kind, std::string_view expected, std::string_view actual) {
  if (expected.empty() || FromBase64(expected) == FromBase64(actual)) return Ok();
  return Invalid(R"(Provided {0} "{1}" doesn't match calculated {0} "{2}".)", kind, expected,
                 actual);
}

Status CheckCodeFolders(const Caller& caller, const Resource& bucket, std::string_view name) {
  if (caller.is_owner() && !caller.anonymous && !caller.address.empty() &&
      caller.job_project.empty())
    return Ok();
  for (const Json& item : ArrayAt(bucket.internal, kCodeFoldersKey)) {
    if (const std::string_view folder = item.get_string(); name.starts_with(folder)) {
      return MakeError(Reason::kAccessDenied,
                       "Only the server's owner may write under gs://{}/{}, and only directly, "
                       "since the server runs what is there",
                       bucket.id(), folder);
    }
  }
  return Ok();
}

// `parts` is a pattern split at its stars, of which there is at least one.
bool MatchesWildcard(std::string_view name, std::span<const std::string_view> parts) {
  name.remove_prefix(parts.front().size());
  for (const std::string_view part : parts.subspan(1, parts.size() - 2)) {
    const size_t at = name.find(part);
    if (at == std::string_view::npos) return false;
    name.remove_prefix(at + part.size());
  }
  return name.ends_with(parts.back());
}

// Visits the generations of each name together, oldest first.
Status ForEachName(const storage::ObjectStore& objects, std::string_view bucket,
                   const std::function<Status(std::span<const Object>)>& visit) {
  storage::ObjectQuery query{.versions = true, .page_size = kScanPage};
  std::vector<Object> generations;
  do {
    TARN_TRY(storage::ObjectListing page, objects.List(bucket, query));
    for (Object& object : page.items) {
      if (!generations.empty() && generations.back().name != object.name) {
        TARN_CHECK(visit(std::exchange(generations, {})));
      }
      generations.push_back(std::move(object));
    }
    query.page_token = page.next_token;
  } while (!query.page_token.empty());
  return visit(generations);
}

}  // namespace

Result<ObjectName> ParseStorageUri(std::string_view uri) {
  constexpr std::string_view kScheme = "gs://";
  const std::string_view path = uri.starts_with(kScheme) ? uri.substr(kScheme.size()) : "";
  const std::string_view bucket = path.substr(0, path.find('/'));
  if (!ValidateBucketName(bucket).ok()) {
    return Invalid("Invalid URI: {}. It must have the form gs://bucket/path", uri);
  }
  return ObjectName{std::string(bucket),
                    std::string(path.substr(std::min(bucket.size() + 1, path.size())))};
}

std::string BucketResource(std::string_view bucket) { return Format("{}/{}", kBuckets, bucket); }

int64_t MetagenerationOf(const Resource& bucket) {
  return IntegerAt(bucket.internal, "metageneration", 1);
}

std::string EncodeCrc32c(uint32_t crc) {
  const uint32_t big_endian = __builtin_bswap32(crc);
  return ToBase64({reinterpret_cast<const char*>(&big_endian), sizeof big_endian});
}

std::string MetadataEtag(const Object& object) {
  return ToBase64(Format("{}/{}", object.generation, object.metageneration));
}

JsonObject ObjectToJson(const Object& object) {
  JsonObject json{{"kind", "storage#object"},
                  {"id", Format("{}/{}/{}", object.bucket, object.name, object.generation)},
                  {"name", object.name},
                  {"bucket", object.bucket},
                  {"generation", JsonInteger(object.generation)},
                  {"metageneration", JsonInteger(object.metageneration)},
                  {"size", JsonInteger(object.size)},
                  {"crc32c", EncodeCrc32c(object.crc32c)},
                  {"etag", MetadataEtag(object)},
                  {"updated", FormatRfc3339(object.updated)}};
  const std::string created = FormatRfc3339(object.created);
  for (const auto* key : {"timeCreated", "timeFinalized", "timeStorageClassUpdated"}) {
    json[key] = created;
  }
  if (!object.md5.empty()) json["md5Hash"] = ToBase64(object.md5);
  if (object.components != 0) json["componentCount"] = object.components;
  if (object.superseded != 0) json["timeDeleted"] = FormatRfc3339(object.superseded);
  MergePatch(json, object.document);
  return json;
}

void ObjectWriter::Expect(std::string_view md5, std::string_view crc32c) {
  if (!md5.empty()) expected_md5_ = md5;
  if (!crc32c.empty()) expected_crc32c_ = crc32c;
}

Result<Object> ObjectWriter::Finish() {
  object_.md5 = bytes_->Md5();
  if (!object_.md5.empty())
    TARN_CHECK(CheckChecksum("MD5 hash", expected_md5_, ToBase64(object_.md5)));
  TARN_CHECK(CheckChecksum("CRC32C", expected_crc32c_, EncodeCrc32c(bytes_->crc32c())));
  return buckets_.objects_->Add(object_, *bytes_, stage_);
}

Result<std::unique_ptr<Buckets>> Buckets::Open(storage::DataDirectory& directory,
                                               storage::MetaStore& meta, ResourceStore& resources,
                                               const Access& access, const Clock& clock) {
  std::unique_ptr<Buckets> buckets(new Buckets(meta, resources, access, clock));
  TARN_TRY(buckets->objects_, storage::ObjectStore::Open(directory, meta, clock));
  return buckets;
}

Result<ResourcePtr> Buckets::CreateBucket(const Caller& caller, const std::string& project,
                                          JsonObject document) {
  TARN_CHECK(access_.Check(caller, "storage.buckets.create", ProjectResource(project)));
  TARN_TRY(const std::string name, GetString(document, "name"));
  TARN_CHECK(ValidateBucketName(name));
  TARN_CHECK(NormalizeBucket(document));
  ResourcePtr created;
  TARN_CHECK(meta_.Commit([&](storage::WriteBatch& batch) -> Status {
    if (resources_.Get(BucketResource(name)) != nullptr) {
      return MakeError(Reason::kConflict, "The bucket {} already exists.", name);
    }
    created = resources_.Put(batch,
                             {.name = BucketResource(name),
                              .parent = ProjectResource(project),
                              .document = std::move(document)},
                             caller.member);
    return Ok();
  }));
  return created;
}

Result<ResourcePtr> Buckets::GetBucket(const Caller& caller, const std::string& bucket,
                                       const Preconditions& preconditions) {
  TARN_TRY(ResourcePtr found, Reach(caller, bucket, "storage.buckets.get"));
  TARN_CHECK(Check(preconditions, found->created, MetagenerationOf(*found)));
  return found;
}

Result<Page<ResourcePtr>> Buckets::ListBuckets(const Caller& caller, const std::string& project,
                                               std::string_view prefix, const PageRequest& page) {
  const std::string parent = ProjectResource(project);
  TARN_CHECK(access_.Check(caller, "storage.buckets.list", parent));
  return resources_.List(kBuckets, page, [&](const Resource& bucket) {
    return bucket.parent == parent && bucket.id().starts_with(prefix);
  });
}

Result<ResourcePtr> Buckets::UpdateBucket(const Caller& caller, const std::string& bucket,
                                          const Preconditions& preconditions, const Edit& edit) {
  ResourcePtr updated;
  TARN_CHECK(meta_.Commit([&](storage::WriteBatch& batch) -> Status {
    TARN_TRY(const ResourcePtr current, Reach(caller, bucket, "storage.buckets.update"));
    TARN_CHECK(Check(preconditions, current->created, MetagenerationOf(*current)));
    Resource next = *current;
    TARN_CHECK(edit(next.document));
    const std::string_view location = StringAt(current->document, "location");
    if (Find(next.document, "location") == nullptr) next.document["location"] = location;
    TARN_CHECK(NormalizeBucket(next.document));
    if (StringAt(next.document, "location") != location) {
      return Invalid("A bucket's location cannot be changed");
    }
    next.internal["metageneration"] = MetagenerationOf(*current) + 1;
    updated = resources_.Put(batch, std::move(next), caller.member);
    return Ok();
  }));
  next_lifecycle_ = 0;
  return updated;
}

Status Buckets::DeleteBucket(const Caller& caller, const std::string& bucket,
                             const Preconditions& preconditions) {
  return meta_.Commit([&](storage::WriteBatch& batch) -> Status {
    TARN_TRY(const ResourcePtr current, Reach(caller, bucket, "storage.buckets.delete"));
    TARN_CHECK(Check(preconditions, current->created, MetagenerationOf(*current)));
    TARN_TRY(const auto contents, objects_->List(bucket, {.versions = true, .page_size = 1}));
    if (!contents.items.empty()) {
      return MakeError(Reason::kConflict, "The bucket you tried to delete is not empty.");
    }
    resources_.Erase(batch, current->name, caller.member);
    return Ok();
  });
}

Result<Object> Buckets::GetObject(const Caller& caller, const ObjectName& name,
                                  const Preconditions& preconditions) {
  TARN_CHECK(Reach(caller, name.bucket, "storage.objects.get"));
  return FindObject(name, preconditions);
}

Result<storage::ObjectListing> Buckets::ListObjects(const Caller& caller, const std::string& bucket,
                                                    const storage::ObjectQuery& query) {
  TARN_CHECK(Reach(caller, bucket, "storage.objects.list"));
  return objects_->List(bucket, query);
}

Result<std::vector<Object>> Buckets::MatchObjects(const Caller& caller, std::string_view uri) {
  TARN_TRY(const ObjectName pattern, ParseStorageUri(uri));
  TARN_CHECK(Reach(caller, pattern.bucket, "storage.objects.get"));
  const std::vector<std::string_view> parts = Split(pattern.name, '*');
  if (parts.size() <= 1) {
    TARN_TRY(const std::optional<Object> object, objects_->Find(pattern.bucket, pattern.name));
    return object ? std::vector{*object} : std::vector<Object>();
  }
  const storage::ObjectQuery query{
      .prefix = std::string(parts.front()),
      .keep = [&](std::string_view name) { return MatchesWildcard(name, parts); }};
  TARN_TRY(storage::ObjectListing listing, ListObjects(caller, pattern.bucket, query));
  return std::move(listing.items);
}

Result<ReadableFilePtr> Buckets::ReadObject(const Caller& caller, const Object& object) {
  TARN_CHECK(Reach(caller, object.bucket, "storage.objects.get"));
  return objects_->Read(object);
}

Result<std::unique_ptr<ObjectWriter>> Buckets::WriteObject(const Caller& caller,
                                                           const ObjectName& name,
                                                           JsonObject document,
                                                           const Preconditions& preconditions) {
  TARN_TRY(const ResourcePtr bucket, Reach(caller, name.bucket, "storage.objects.create"));
  TARN_CHECK(ValidateObjectName(name.name));
  std::unique_ptr<ObjectWriter> writer(new ObjectWriter(*this));
  writer->Expect(StringAt(document, "md5Hash"), StringAt(document, "crc32c"));
  TARN_CHECK(NormalizeObject(document));
  document.emplace("contentType", "application/octet-stream");
  document.emplace("storageClass", StringAt(bucket->document, "storageClass"));
  writer->caller_ = caller;
  writer->object_ = {.bucket = name.bucket, .name = name.name, .document = std::move(document)};
  writer->preconditions_ = preconditions;
  TARN_CHECK(CheckWrite(*writer));
  writer->bytes_ = objects_->NewBytes();
  writer->stage_ = [this, own = writer.get()](storage::ObjectEdit& edit,
                                              const Object& added) -> Status {
    TARN_TRY(const std::optional<Object> live, CheckWrite(*own));
    if (live) Retire(edit, *live);
    Announce(edit, ObjectChange::kFinalized, added);
    return Ok();
  };
  return writer;
}

Result<Object> Buckets::AssembleObject(const Caller& caller, Assembly assembly,
                                       std::span<const Object> sources, const ObjectName& name,
                                       JsonObject document, const Preconditions& preconditions) {
  TARN_TRY(const auto writer, WriteObject(caller, name, std::move(document), preconditions));
  if (assembly == Assembly::kCompose || sources.front().components > 0) writer->bytes_->SkipMd5();
  for (const Object& source : sources) {
    TARN_CHECK(access_.CheckTransfer("storage", BucketResource(source.bucket),
                                     BucketResource(name.bucket)));
    TARN_CHECK(Reach(caller, source.bucket, "storage.objects.get"));
    TARN_CHECK(AppendObject(source, *writer));
    const int64_t least = assembly == Assembly::kCompose ? 1 : 0;
    int64_t& components = writer->object_.components;
    components = std::min<int64_t>(components + std::max(source.components, least), INT32_MAX);
  }
  return writer->Finish();
}

Result<Object> Buckets::UpdateObject(const Caller& caller, const ObjectName& name,
                                     const Preconditions& preconditions, const Edit& edit) {
  Object object;
  TARN_CHECK(objects_->Commit([&](storage::ObjectEdit& changes) -> Status {
    TARN_CHECK(Reach(caller, name.bucket, "storage.objects.update"));
    TARN_TRY(object, FindObject(name, preconditions));
    const Json storage_class = object.document["storageClass"];  // only a rewrite changes it
    TARN_CHECK(edit(object.document));
    TARN_CHECK(NormalizeObject(object.document));
    object.document["storageClass"] = storage_class;
    ++object.metageneration;
    object.updated = clock_.Now();
    changes.Put(object);
    Announce(changes, ObjectChange::kMetadataUpdated, object);
    return Ok();
  }));
  return object;
}

Status Buckets::DeleteObject(const Caller& caller, const ObjectName& name,
                             const Preconditions& preconditions) {
  return objects_->Commit([&](storage::ObjectEdit& edit) -> Status {
    TARN_CHECK(Reach(caller, name.bucket, "storage.objects.delete"));
    TARN_TRY(const Object object, FindObject(name, preconditions));
    if (name.generation) {
      edit.Erase(object);
      Announce(edit, ObjectChange::kDeleted, object);
    } else {
      Retire(edit, object);
    }
    return Ok();
  });
}

Status Buckets::Maintain() {
  if (!orphans_removed_.exchange(true)) TARN_CHECK(objects_->RemoveOrphans());
  if (clock_.Now() < next_lifecycle_) return Ok();
  next_lifecycle_ = clock_.Now() + kLifecyclePeriod;
  for (const ResourcePtr& bucket : resources_.List(kBuckets).items) {
    if (ArrayAt(ObjectAt(bucket->document, "lifecycle"), "rule").empty()) continue;
    TARN_CHECK(ApplyLifecycle(*bucket));
  }
  return MultipartUploads(*this).DropAbandoned();
}

Result<int64_t> Buckets::Verify(const std::function<void(const Error&)>& report) {
  int64_t count = 0;
  for (const ResourcePtr& bucket : resources_.List(kBuckets).items) {
    TARN_CHECK(ForEachName(*objects_, bucket->id(), [&](std::span<const Object> generations) {
      for (const Object& object : generations) {
        if (const Status status = objects_->Verify(object); !status.ok()) report(status.error());
        ++count;
      }
      return Ok();
    }));
  }
  return count;
}

Result<ResourcePtr> Buckets::Reach(const Caller& caller, const std::string& bucket,
                                   std::string_view permission) const {
  TARN_CHECK(ValidateBucketName(bucket));
  const std::string name = BucketResource(bucket);
  ResourcePtr found = resources_.Get(name);
  if (found == nullptr) return NoSuchBucket(bucket);
  TARN_CHECK(access_.Check(caller, permission, name));
  return found;
}

Result<Object> Buckets::FindObject(const ObjectName& name,
                                   const Preconditions& preconditions) const {
  TARN_TRY(std::optional<Object> object, objects_->Find(name.bucket, name.name, name.generation));
  if (!object) return MakeError(Reason::kNotFound, "No such object: {}/{}", name.bucket, name.name);
  TARN_CHECK(Check(preconditions, object->generation, object->metageneration));
  return *std::move(object);
}

Status Buckets::AppendObject(const Object& source, ObjectWriter& writer) const {
  TARN_TRY(const ReadableFilePtr file, objects_->Read(source));
  return storage::ReadInPieces(*file, 0, file->size(),
                               [&](std::string_view piece) { return writer.Append(piece); });
}

// Returns the live object that the write would replace.
Result<std::optional<Object>> Buckets::CheckWrite(const ObjectWriter& writer) const {
  const Object& object = writer.object_;
  TARN_TRY(const ResourcePtr bucket,
           Reach(writer.caller_, object.bucket, "storage.objects.create"));
  TARN_CHECK(CheckCodeFolders(writer.caller_, *bucket, object.name));
  TARN_TRY(std::optional<Object> live, objects_->Find(object.bucket, object.name));
  TARN_CHECK(
      Check(writer.preconditions_, live ? live->generation : 0, live ? live->metageneration : 0));
  if (live) TARN_CHECK(Reach(writer.caller_, object.bucket, "storage.objects.delete"));
  return live;
}

void Buckets::Retire(storage::ObjectEdit& edit, const Object& live) const {
  const ResourcePtr bucket = resources_.Get(BucketResource(live.bucket));
  if (BoolAt(ObjectAt(bucket->document, "versioning"), "enabled")) {
    Announce(edit, ObjectChange::kArchived, edit.Supersede(live, clock_.Now()));
  } else {
    edit.Erase(live);
    Announce(edit, ObjectChange::kDeleted, live);
  }
}

void Buckets::Announce(storage::ObjectEdit& edit, ObjectChange change, const Object& object) const {
  const std::lock_guard lock(watcher_mutex_);
  if (watcher_) watcher_(edit.batch(), change, object);
}

void Buckets::Watch(ObjectWatcher watcher) {
  const std::lock_guard lock(watcher_mutex_);
  watcher_ = std::move(watcher);
}

Status Buckets::SetStorageClass(const Object& listed, std::string_view storage_class) {
  return objects_->Commit([&](storage::ObjectEdit& edit) -> Status {
    TARN_TRY(auto object, objects_->Find(listed.bucket, listed.name, listed.generation));
    if (!object) return Ok();
    object->document["storageClass"] = storage_class;
    object->updated = clock_.Now();
    edit.Put(*object);
    return Ok();
  });
}

Status Buckets::ApplyLifecycle(const Resource& bucket) {
  const Micros now = clock_.Now();
  return ForEachName(*objects_, bucket.id(), [&](std::span<const Object> generations) -> Status {
    auto newer = std::ssize(generations);
    for (const Object& object : generations) {
      if (!LifecycleActs(bucket.document, "Delete", object, --newer, now)) {
        const auto colder = LifecycleStorageClass(bucket.document, object, newer, now);
        if (colder) TARN_CHECK(SetStorageClass(object, *colder));
        continue;
      }
      ObjectName name{object.bucket, object.name};
      if (object.superseded != 0) name.generation = object.generation;
      // An object that has changed since it was listed waits for the next round.
      Status status = DeleteObject(
          Caller::Owner(), name,
          {.generation_match = object.generation, .metageneration_match = object.metageneration});
      if (!status.Is(Reason::kNotFound) && !status.Is(Reason::kConditionNotMet)) TARN_CHECK(status);
    }
    return Ok();
  });
}

}  // namespace tarn::catalog
