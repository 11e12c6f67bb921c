// Tag templates, and the tags that fill them in for an entry or one of its columns. Each function
// checks its caller's access, and each change is durable.
#pragma once

#include <functional>

#include "catalog/registry.h"
#include "services/datacatalog/entries.h"

namespace tarn::services::datacatalog {

// "projects/P/locations/L/tagTemplates/ID". A field's type cannot change, but for more values of
// an enum, and a field cannot become required.
extern const catalog::Kind kTagTemplateKind;

// With its tags, or with their values of `field` if that is not empty.
Status DeleteFromTemplate(jobs::Services& services, const catalog::Caller& caller,
                          const std::string& name, const std::string& field);

// The entry's Tag resources whose templates the caller may read tags of.
std::vector<JsonObject> VisibleTags(jobs::Services& services, const catalog::Caller& caller,
                                    const Entry& entry);
// A TagField's value as a JSON scalar.
Json PlainValue(const JsonObject& field);

// With an empty `id` it makes a tag, and `edit` is given an empty document. It runs inside the
// commit. An entry or a column has one tag of a template.
Result<JsonObject> PutTag(jobs::Services& services, const catalog::Caller& caller,
                          const Entry& entry, const std::string& id,
                          const std::function<void(JsonObject& tag)>& edit);
Status DeleteTag(jobs::Services& services, const catalog::Caller& caller, const Entry& entry,
                 const std::string& id);

}  // namespace tarn::services::datacatalog
