// Cloud Storage's XML API, with the bucket first in the path.
#include <algorithm>

#include "api/storage/cors.h"
#include "api/storage/multipart.h"
#include "api/storage/routes.h"
#include "api/storage/signatures.h"
#include "api/storage/xml.h"
#include "catalog/bucket_rules.h"
#include "catalog/catalog.h"

namespace tarn::api::gcs {
namespace {

using catalog::Object;

Result<std::unique_ptr<Upload>> BeginWrite(Call& call) {
  return BeginObjectUpload(call, {call.Argument("bucket"), call.Argument("object")},
                           DocumentFromHeaders(call.request.headers), &WrittenResponse);
}

Result<Response> CopyObject(Call& call, std::string_view source_path) {
  const http::Fields& headers = call.request.headers;
  if (source_path.starts_with('/')) source_path.remove_prefix(1);
  TARN_TRY(const std::string path, http::PercentDecode(source_path));
  TARN_TRY(catalog::ObjectName name, catalog::ParseStorageUri("gs://" + path));
  name.generation = ParseInteger(headers.Get("x-goog-copy-source-generation"));
  TARN_TRY(const catalog::Preconditions preconditions, PreconditionsOf(call, "Source"));
  TARN_TRY(const Object source, call.services.buckets.GetObject(call.caller, name, preconditions));
  const bool replace = headers.Get("x-goog-metadata-directive") == "REPLACE";
  TARN_TRY(const Object object, Assemble(call, catalog::Buckets::Assembly::kCopy, {&source, 1},
                                         {call.Argument("bucket"), call.Argument("object")},
                                         replace ? DocumentFromHeaders(headers) : source.document));
  Response response =
      XmlResponse("CopyObjectResult", Element("LastModified", FormatRfc3339(object.created)) +
                                          Element("ETag", ContentEtag(object)));
  DescribeObject(object, response.headers);
  return response;
}

Result<Response> PutObject(Call& call) {
  TARN_CHECK(RefuseSubresources(call, ""));
  const http::Fields& headers = call.request.headers;
  if (const auto source = headers.Find("x-goog-copy-source")) return CopyObject(call, *source);
  for (const auto* header :
       {"If-Match", "If-None-Match", "If-Unmodified-Since", "x-goog-content-length-range"}) {
    if (headers.Has(header)) return NotImplemented(Format("{} on an upload", header));
  }
  TARN_TRY(const auto upload, BeginWrite(call));
  // Here Content-Encoding describes the object, so the bytes are stored as they come.
  return UploadWhole(call, *call.request.body, *upload);
}

Result<Response> StartResumable(Call& call) {
  TARN_CHECK(RefuseSubresources(call, ""));
  if (call.request.headers.Get("x-goog-resumable") != "start") {
    return Invalid("A POST to an object needs the header x-goog-resumable: start");
  }
  TARN_TRY(auto upload, BeginWrite(call));
  TARN_TRY(Response response, OpenUploadSession(call, std::move(upload)));
  response.status = 201;
  return response;
}

Result<Response> GetObject(Call& call) {
  TARN_CHECK(
      RefuseSubresources(call, "generation response-content-type response-content-disposition"));
  return ServeObject(call);
}

Result<Response> RemoveObject(Call& call) {
  TARN_CHECK(RefuseSubresources(call, "generation"));
  return DeleteObject(call);
}

Result<storage::ObjectQuery> QueryOf(const Call& call, bool second_version) {
  TARN_CHECK(RefuseSubresources(call,
                                "prefix delimiter max-keys marker list-type continuation-token "
                                "start-after encoding-type fetch-owner"));
  TARN_TRY(const std::optional<int64_t> most, call.CountParameter("max-keys"));
  storage::ObjectQuery query{.prefix = call.Parameter("prefix"),
                             .delimiter = call.Parameter("delimiter"),
                             .start = call.Parameter(second_version ? "start-after" : "marker"),
                             .page_token = call.Parameter("continuation-token"),
                             .page_size = std::min<size_t>(most.value_or(1000), 1000)};
  // The listing starts after the marker, and after all that it stands for if it is a prefix.
  const bool is_prefix = !query.delimiter.empty() && query.start.size() > query.prefix.size() &&
                         query.start.ends_with(query.delimiter);
  if (!query.start.empty()) query.start += is_prefix ? '\xff' : '\x01';
  return query;
}

Result<Response> ListObjects(Call& call) {
  const bool second_version = call.Parameter("list-type") == "2";
  const bool encode = call.Parameter("encoding-type") == "url";
  const auto name_element = [&](std::string_view element, std::string_view name) {
    return encode ? Element(element, http::PercentEncode(name)) : TextElement(element, name);
  };
  TARN_TRY(const storage::ObjectQuery query, QueryOf(call, second_version));
  TARN_TRY(const storage::ObjectListing listing,
           call.services.buckets.ListObjects(call.caller, call.Argument("bucket"), query));
  const bool truncated = !listing.next_token.empty();
  std::string markup = Element("Name", call.Argument("bucket")) +
                       name_element("Prefix", query.prefix) +
                       Element("IsTruncated", truncated ? "true" : "false");
  if (encode) markup += Element("EncodingType", "url");
  if (second_version) {
    markup += Element("KeyCount", std::to_string(listing.items.size() + listing.prefixes.size()));
    if (truncated) markup += Element("NextContinuationToken", listing.next_token);
  } else if (truncated) {
    markup += name_element("NextMarker",
                           std::max(listing.items.empty() ? "" : listing.items.back().name,
                                    listing.prefixes.empty() ? "" : listing.prefixes.back()));
  }
  for (const Object& object : listing.items) {
    markup +=
        Element("Contents", name_element("Key", object.name) +
                                Element("Generation", std::to_string(object.generation)) +
                                Element("MetaGeneration", Format("{}", object.metageneration)) +
                                Element("LastModified", FormatRfc3339(object.created)) +
                                Element("ETag", ContentEtag(object)) +
                                Element("Size", std::to_string(object.size)));
  }
  for (const std::string& prefix : listing.prefixes) {
    markup += Element("CommonPrefixes", name_element("Prefix", prefix));
  }
  return XmlResponse("ListBucketResult", markup);
}

Result<Response> GetBucket(Call& call) {
  if (!call.request.parameters.Has("location")) return ListObjects(call);
  TARN_TRY(const auto bucket,
           call.services.buckets.GetBucket(call.caller, call.Argument("bucket")));
  return XmlResponse("LocationConstraint", StringAt(bucket->document, "location"));
}

Result<Response> PutBucket(Call& call) {
  TARN_CHECK(RefuseSubresources(call, ""));
  TARN_CHECK(RefuseUnsupportedOptions(call));
  const std::string project(call.request.headers.Get("x-goog-project-id"));
  if (project.empty()) return Invalid("Making a bucket needs the header x-goog-project-id");
  TARN_TRY(const std::string body, call.BodyText());
  TARN_CHECK(call.services.catalog.GetProject(call.caller, project));
  TARN_CHECK(call.services.buckets.CreateBucket(call.caller, project,
                                                {{"name", call.Argument("bucket")},
                                                 {"location", TextOf(body, "LocationConstraint")},
                                                 {"storageClass", TextOf(body, "StorageClass")}}));
  return Response();
}

Result<Response> RemoveBucket(Call& call) {
  TARN_CHECK(RefuseSubresources(call, ""));
  TARN_CHECK(call.services.buckets.DeleteBucket(call.caller, call.Argument("bucket")));
  return NoContent();
}

// gcloud sends the APIs that it has no endpoint for to names such as sqladmin.tarn.localhost.
bool IsForAnotherApi(const Call& call) {
  const std::string_view host = http::SplitAuthority(call.request.host).host;
  return (host.ends_with(".tarn.localhost") && !host.starts_with("storage.")) ||
         !catalog::ValidateBucketName(call.Argument("bucket")).ok();
}

// Gives each of S3's headers its name in Cloud Storage too.
void AddGoogleNames(http::Fields& headers) {
  constexpr std::string_view kAmazon = "x-amz-";
  for (const auto& [name, value] : http::Fields(headers)) {
    if (!StartsWithIgnoreCase(name, kAmazon)) continue;
    const std::string own = "x-goog-" + name.substr(kAmazon.size());
    if (!headers.Has(own)) headers.Add(own, value);
  }
}

Result<Response> Handle(Call& call, Result<Response> (*handler)(Call&)) {
  if (IsForAnotherApi(call))
    return ErrorResponse(NoSuchRoute(call.request.method, call.request.path));
  http::Request& request = call.request;
  AddGoogleNames(request.headers);
  if (request.headers.Has("x-goog-decoded-content-length"))
    return NotImplemented(
        "aws-chunked uploads; set AWS_REQUEST_CHECKSUM_CALCULATION=when_required");
  const std::unique_ptr<http::Body> checked = CheckedBody(request);
  http::Body* const plain = std::exchange(request.body, checked ? checked.get() : request.body);
  Result<Response> response = IsMultipart(call) ? HandleMultipart(call) : handler(call);
  request.body = plain;
  if (response.ok()) AddCorsHeaders(call, *response);
  return response;
}

template <Result<Response> (*kHandler)(Call&)>
constexpr Route XmlRoute(std::string_view method, std::string_view path) {
  return {method, path, [](Call& call) { return Handle(call, kHandler); }, Audience::kSigners};
}

constexpr Route kRoutes[] = {
    XmlRoute<&GetBucket>("GET", "/{bucket}"),
    XmlRoute<&PutBucket>("PUT", "/{bucket}"),
    XmlRoute<&RemoveBucket>("DELETE", "/{bucket}"),
    XmlRoute<&GetObject>("GET", "/{bucket}/{object*}"),
    XmlRoute<&PutObject>("PUT", "/{bucket}/{object*}"),
    XmlRoute<&StartResumable>("POST", "/{bucket}/{object*}"),
    XmlRoute<&RemoveObject>("DELETE", "/{bucket}/{object*}"),
    {"OPTIONS", "/{bucket}", &AnswerPreflight, Audience::kPublic},
    {"OPTIONS", "/{bucket}/{object*}", &AnswerPreflight, Audience::kPublic},
};

}  // namespace

void AddXmlRoutes(Router& router) { router.Add("", kRoutes, &XmlError); }

}  // namespace tarn::api::gcs
