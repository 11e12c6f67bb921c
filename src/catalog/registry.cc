#include "catalog/registry.h"

#include <algorithm>

#include "catalog/governance/policy.h"
#include "catalog/settings.h"

namespace tarn::catalog {
namespace {

Status ValidateId(const Kind& kind, std::string_view id) {
  constexpr size_t kLongest = 256;
  const auto allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("-_.@+").find(c) != std::string_view::npos;
  };
  if (!id.empty() && id.size() <= kLongest && id.front() != '.' && std::ranges::all_of(id, allowed))
    return Ok();
  return Invalid("Invalid {} ID \"{}\": use up to {} letters, digits, dashes and underscores",
                 kind.title, id, kLongest);
}

// The resource that a collection belongs to, as in
// "projects/p/locations/us/taxonomies/7/policyTags".
std::string_view OwnerOf(std::string_view collection) {
  const size_t slash = collection.rfind('/');
  if (slash == std::string_view::npos) return kOrganization;
  const std::string_view owner = collection.substr(0, slash);
  const size_t location = owner.rfind("/locations/");
  return location != std::string_view::npos &&
                 location + std::strlen("/locations") == owner.rfind('/')
             ? owner.substr(0, location)
             : owner;
}

}  // namespace

Result<ResourcePtr> Registry::Reach(const Caller& caller, std::string_view title,
                                    std::string_view permission, std::string_view name) {
  TARN_CHECK(access_.Check(caller, permission, name));
  if (ResourcePtr found = resources_.Get(name); found && !BoolAt(found->internal, "deleted"))
    return found;
  if (name == kOrganization)
    return std::make_shared<const Resource>(Resource{.name = std::string(name), .etag = "AAAA"});
  return MakeError(Reason::kNotFound, "Not found: {} {}", title, name);
}

Status Registry::Complete(const Kind& kind, Resource& resource, const Resource* previous) {
  EraseMembers(resource.document, kind.outputs);
  DropNulls(resource.document);
  TARN_CHECK(RefuseUnknown(resource.document, kind.title, kind.settings));
  TARN_CHECK(ValidateDescriptive(resource.document));
  return kind.complete == nullptr ? Ok() : kind.complete(resources_, resource, previous);
}

Result<ResourcePtr> Registry::Create(const Caller& caller, const Kind& kind,
                                     std::string_view collection, std::string_view id,
                                     JsonObject document) {
  TARN_CHECK(ValidateId(kind, id));
  const std::string permission = Format("{}.create", kind.permissions);
  const std::string_view owner = OwnerOf(collection);
  Resource resource{.name = Format("{}/{}", collection, id),
                    .parent = std::string(owner),
                    .document = std::move(document)};
  ResourcePtr created;
  TARN_CHECK(meta_.Commit([&](storage::WriteBatch& batch) -> Status {
    const Status completed = Complete(kind, resource, nullptr);
    TARN_CHECK(Reach(caller, "Resource", permission, completed.ok() ? resource.parent : owner));
    TARN_CHECK(completed);
    if (const ResourcePtr taken = resources_.Get(resource.name);
        taken && !BoolAt(taken->internal, "deleted")) {
      return MakeError(Reason::kDuplicate, "Already Exists: {} {}", kind.title, resource.name);
    }
    created = resources_.Put(batch, std::move(resource), caller.member);
    return Ok();
  }));
  return created;
}

Result<ResourcePtr> Registry::Get(const Caller& caller, const Kind& kind, std::string_view name,
                                  std::string_view verb) {
  return Reach(caller, kind.title, Format("{}.{}", kind.permissions, verb), name);
}

Result<Page<ResourcePtr>> Registry::List(const Caller& caller, const Kind& kind,
                                         std::string_view collection, const PageRequest& page) {
  TARN_CHECK(access_.Check(caller, Format("{}.list", kind.permissions), OwnerOf(collection)));
  const auto live = [](const Resource& resource) { return !BoolAt(resource.internal, "deleted"); };
  const std::vector<std::string_view> parts = Split(collection, '/');
  if (parts.size() != 5 || parts[3] != "-") return resources_.List(collection, page, live);
  Page<ResourcePtr> all{resources_.Below(Format("{}/{}/{}/", parts[0], parts[1], parts[2]))};
  std::erase_if(all.items, [&](const ResourcePtr& resource) {
    const std::vector<std::string_view> own = Split(resource->name, '/');
    return own.size() != 6 || own[4] != parts[4] || !live(*resource);
  });
  return all;
}

Result<ResourcePtr> Registry::Update(const Caller& caller, const Kind& kind, std::string_view name,
                                     const Edit& edit, std::string_view verb) {
  ResourcePtr updated;
  TARN_CHECK(meta_.Commit([&](storage::WriteBatch& batch) -> Status {
    TARN_TRY(const ResourcePtr current, Get(caller, kind, name, verb));
    Resource next = *current;
    TARN_CHECK(edit(next));
    TARN_CHECK(Complete(kind, next, current.get()));
    // Moving a resource is as good as making one there.
    if (next.parent != current->parent)
      TARN_CHECK(Reach(caller, "Resource", Format("{}.create", kind.permissions), next.parent));
    updated = resources_.Put(batch, std::move(next), caller.member);
    return Ok();
  }));
  return updated;
}

Status Registry::Delete(const Caller& caller, const Kind& kind, std::string_view name) {
  return meta_.Commit([&](storage::WriteBatch& batch) -> Status {
    TARN_TRY(const ResourcePtr current, Get(caller, kind, name, "delete"));
    if (kind.check_unused != nullptr) TARN_CHECK(kind.check_unused(resources_, *current));
    for (const ResourcePtr& child : resources_.Below(current->name + "/"))
      resources_.Erase(batch, child->name, caller.member);
    resources_.Erase(batch, current->name, caller.member);
    return Ok();
  });
}

Result<JsonObject> Registry::GetPolicy(const Caller& caller, std::string_view permissions,
                                       std::string_view name) {
  TARN_TRY(const ResourcePtr resource,
           Reach(caller, "Resource", Format("{}.getIamPolicy", permissions), name));
  return PolicyToJson(*resource);
}

Result<JsonObject> Registry::ChangePolicy(const Caller& caller, std::string_view permissions,
                                          std::string_view name,
                                          const std::function<Status(JsonObject&)>& edit) {
  ResourcePtr updated;
  TARN_CHECK(meta_.Commit([&](storage::WriteBatch& batch) -> Status {
    TARN_TRY(const ResourcePtr current,
             Reach(caller, "Resource", Format("{}.setIamPolicy", permissions), name));
    JsonObject policy = PolicyToJson(*current);
    TARN_CHECK(edit(policy));
    Resource next = *current;
    TARN_CHECK(ApplyPolicy(resources_, policy, next));
    updated = resources_.Put(batch, std::move(next), caller.member);
    return Ok();
  }));
  return PolicyToJson(*updated);
}

}  // namespace tarn::catalog
