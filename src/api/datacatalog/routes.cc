#include "api/datacatalog/routes.h"

#include <algorithm>

#include "api/logging/lists.h"
#include "api/resource_routes.h"
#include "services/datacatalog/tags.h"

namespace tarn::api::datacatalog {
namespace {

namespace directory = services::datacatalog;
using catalog::ResourcePtr;

constexpr size_t kTemplateParts = 6;
constexpr size_t kEntryParts = 8;

// ---- Entries and tags ----

Result<Response> SearchCatalog(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_CHECK(RefuseUnknown(body, "request", "scope query orderBy pageSize pageToken"));
  TARN_TRY(const catalog::PageRequest page, PageInBody(body, 100, 1000));
  TARN_TRY(std::string order, GetString(body, "orderBy"));
  TARN_TRY(std::vector<JsonObject> results, directory::Search(call.services, call.caller, body));
  constexpr std::string_view kByTime = "last_modified_timestamp";
  if (order.starts_with(kByTime)) {
    order = "modifyTime" + (order == kByTime ? " desc" : order.substr(kByTime.size()));
  }
  if (order != "relevance" && order != "default")
    TARN_CHECK(SortResults(results, order, "modifyTime"));
  return PageOfResults("results", std::move(results), page, true);
}

Result<Response> LookUpEntry(Call& call) {
  TARN_TRY(
      const directory::Entry entry,
      directory::LookUpEntry(call.services, call.caller, call.Parameter("linkedResource"),
                             call.Parameter("sqlResource"), call.Parameter("fullyQualifiedName")));
  return JsonResponse(entry.json);
}

Result<directory::Entry> EntryInPath(Call& call) {
  TARN_TRY(const std::string name, NameUpTo(call, kEntryParts));
  return directory::GetEntry(call.services, call.caller, name);
}

Result<Response> GetEntry(Call& call) {
  TARN_TRY(const directory::Entry entry, EntryInPath(call));
  return JsonResponse(entry.json);
}

Result<Response> ListTags(Call& call) {
  TARN_TRY(const directory::Entry entry, EntryInPath(call));
  TARN_TRY(const catalog::PageRequest page, call.Page(1000));
  return PageOfResults("tags", directory::VisibleTags(call.services, call.caller, entry), page);
}

Result<Response> PutTag(Call& call) {
  TARN_TRY(const directory::Entry entry, EntryInPath(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  const std::string mask = call.Parameter("updateMask");
  TARN_TRY(const JsonObject tag,
           directory::PutTag(
               call.services, call.caller, entry, call.Argument("tag"), [&](JsonObject& document) {
                 ApplyMask(document, body, mask.empty() && !document.empty() ? "fields" : mask);
               }));
  return JsonResponse(tag);
}

Result<Response> DeleteTag(Call& call) {
  TARN_TRY(const directory::Entry entry, EntryInPath(call));
  TARN_CHECK(directory::DeleteTag(call.services, call.caller, entry, call.Argument("tag")));
  return JsonResponse({});
}

// ---- Templates ----

const ResourceStyle kTemplates{directory::kTagTemplateKind, "tagTemplates", "tagTemplateId"};

Result<Response> DeleteTemplateOrField(Call& call) {
  TARN_TRY(const std::string name, NameUpTo(call, kTemplateParts));
  TARN_TRY(const bool force, call.FlagParameter("force"));
  if (!force)
    return Invalid("force must be true: this also deletes from the tags that use the template");
  TARN_CHECK(
      directory::DeleteFromTemplate(call.services, call.caller, name, call.Argument("field")));
  return JsonResponse({});
}

// An enum's values are added to, never replaced.
void EditField(JsonObject& field, const JsonObject& given, std::string_view mask) {
  JsonArray values = ArrayAt(ObjectAt(ObjectAt(field, "type"), "enumType"), "allowedValues");
  ApplyMask(field, given, mask);
  if (values.empty()) return;
  for (const Json& value :
       ArrayAt(ObjectAt(ObjectAt(field, "type"), "enumType"), "allowedValues")) {
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
  MutableObject(MutableObject(field, "type"), "enumType")["allowedValues"] = std::move(values);
}

Result<Response> PutField(Call& call) {
  TARN_TRY(const std::string name, NameUpTo(call, kTemplateParts));
  TARN_TRY(const JsonObject body, call.BodyJson());
  const bool creates = call.request.method == "POST";
  const std::string id = creates ? call.Parameter("tagTemplateFieldId") : call.Argument("field");
  TARN_TRY(const ResourcePtr updated,
           RegistryOf(call).Update(
               call.caller, directory::kTagTemplateKind, name,
               [&](catalog::Resource& resource) -> Status {
                 JsonObject& fields = MutableObject(resource.document, "fields");
                 if (creates && fields.contains(id))
                   return MakeError(Reason::kDuplicate, "Already Exists: Field {}", id);
                 if (!creates && !fields.contains(id))
                   return MakeError(Reason::kNotFound, "Not found: Field {}", id);
                 EditField(MutableObject(fields, id), body, call.Parameter("updateMask"));
                 return Ok();
               }));
  JsonObject field = ObjectAt(ObjectAt(updated->document, "fields"), id);
  field["name"] = Format("{}/fields/{}", name, id);
  return JsonResponse(field);
}

constexpr Route kSearchRoutes[] = {
    {"POST", "/v1/catalog:search", &SearchCatalog},
    {"GET", "/v1/entries:lookup", &LookUpEntry},
};

constexpr Route kEntryRoutes[] = {
    {"GET", "", &GetEntry},
    {"GET", "/tags", &ListTags},
    {"POST", "/tags", &PutTag},
    {"PATCH", "/tags/{tag}", &PutTag},
    {"DELETE", "/tags/{tag}", &DeleteTag},
};

constexpr Route kTemplateRoutes[] = {
    {"POST", "", &Styled<CreateResource, kTemplates>},
    {"POST", "/{id}:getIamPolicy", &Styled<ResourcePolicy, kTemplates>},
    {"POST", "/{id}:setIamPolicy", &Styled<ResourcePolicy, kTemplates>},
    {"POST", "/{id}:testIamPermissions", &Styled<ResourcePolicy, kTemplates>},
    {"GET", "/{id}", &Styled<GetResource, kTemplates>},
    {"PATCH", "/{id}", &Styled<UpdateResource, kTemplates>},
    {"DELETE", "/{id}", &DeleteTemplateOrField},
    {"POST", "/{id}/fields", &PutField},
    {"PATCH", "/{id}/fields/{field}", &PutField},
    {"DELETE", "/{id}/fields/{field}", &DeleteTemplateOrField},
};

}  // namespace

void AddRoutes(Router& router) {
  router.Add("", kSearchRoutes, &PromptErrorResponse);
  router.Add("/v1/projects/{project}/locations/{location}/entryGroups/{group}/entries/{entry}",
             kEntryRoutes, &PromptErrorResponse);
  router.Add("/v1/projects/{project}/locations/{location}/tagTemplates", kTemplateRoutes,
             &PromptErrorResponse);
}

}  // namespace tarn::api::datacatalog
