// The documents, errors and headers of the XML API.
#pragma once

#include "api/storage/objects.h"

namespace tarn::api::gcs {

std::string Element(std::string_view name, std::string_view markup);
// Escapes `text`.
std::string TextElement(std::string_view name, std::string_view text);
Response XmlResponse(std::string_view root, std::string_view markup);
Response XmlError(const Error& error);

// These are enough for the flat documents that clients send. The first cuts the document at each
// element called `name`; the second gives the first such element's text, entities and all.
std::vector<std::string_view> ElementsOf(std::string_view document, std::string_view name);
std::string_view TextOf(std::string_view document, std::string_view name);

// A parameter such as `?acl` makes a request one about something else. `known` has spaces between.
Status RefuseSubresources(const Call& call, std::string_view known);

// The Object resource that a request's headers describe, and the answer to having written it.
JsonObject DocumentFromHeaders(const http::Fields& headers);
Response WrittenResponse(const Call& call, const catalog::Object& object);

}  // namespace tarn::api::gcs
