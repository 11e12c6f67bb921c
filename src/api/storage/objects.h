// What the JSON and XML APIs share: naming an object, writing one, and serving its bytes.
#pragma once

#include <functional>

#include "api/call.h"
#include "api/uploads.h"
#include "catalog/buckets.h"

namespace tarn::api::gcs {

// From the route's `{bucket}` and `{object}`, and the named parameter.
Result<catalog::ObjectName> ObjectOf(const Call& call, std::string_view generation = "generation");

// From `ifGenerationMatch` and its kin, or the XML API's headers. `about` may be "Source".
Result<catalog::Preconditions> PreconditionsOf(const Call& call, std::string_view about = "");

// Refuses the parameters and headers that ask for ACLs, encryption keys and the like.
Status RefuseUnsupportedOptions(const Call& call);

// An upload into `name` that ends in `respond`'s answer.
using RespondWithObject = Response (*)(const Call&, const catalog::Object&);
Result<std::unique_ptr<Upload>> BeginObjectUpload(Call& call, const catalog::ObjectName& name,
                                                  JsonObject document, RespondWithObject respond);
std::unique_ptr<Upload> UploadInto(const Call& call, std::unique_ptr<catalog::ObjectWriter> writer,
                                   RespondWithObject respond);

// The route's object, if it meets the request's conditions.
Result<catalog::Object> RequestedObject(const Call& call);
// Its bytes: whole, a range of them, or decompressed, as the request's headers ask.
Result<Response> ServeObject(Call& call);

// `response` with the whole of `file` as its body, or the part that the Range header asks for.
Response ServeRange(const Call& call, const ReadableFilePtr& file, Response response);

Result<Response> DeleteObject(Call& call);

// Copies or composes `sources` into `name`, under the request's options and preconditions.
Result<catalog::Object> Assemble(const Call& call, catalog::Buckets::Assembly assembly,
                                 std::span<const catalog::Object> sources,
                                 const catalog::ObjectName& name, JsonObject document);

// The `x-goog-` headers that describe an object, and its ETag.
void DescribeObject(const catalog::Object& object, http::Fields& headers);
// The ETag header's value, which depends only on the bytes.
std::string ContentEtag(const catalog::Object& object);

// An Object resource's members that are also headers.
inline constexpr std::pair<std::string_view, std::string_view> kContentHeaders[] = {
    {"contentType", "Content-Type"},
    {"contentEncoding", "Content-Encoding"},
    {"contentDisposition", "Content-Disposition"},
    {"contentLanguage", "Content-Language"},
    {"cacheControl", "Cache-Control"},
    {"customTime", "x-goog-custom-time"},
    {"storageClass", "x-goog-storage-class"}};
inline constexpr std::string_view kMetadataHeaderPrefix = "x-goog-meta-";

}  // namespace tarn::api::gcs
