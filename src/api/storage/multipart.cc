#include "api/storage/multipart.h"

#include <algorithm>

#include "api/storage/xml.h"
#include "catalog/multipart_uploads.h"

namespace tarn::api::gcs {
namespace {

using catalog::MultipartUpload;
using catalog::MultipartUploads;

constexpr int64_t kPageItems = 1000;

MultipartUploads UploadsOf(const Call& call) { return MultipartUploads(call.services.buckets); }

MultipartUpload UploadOf(const Call& call) {
  return {{call.Argument("bucket"), call.Argument("object")}, call.Parameter("uploadId")};
}

std::string NameElements(const Call& call) {
  return TextElement("Bucket", call.Argument("bucket")) +
         TextElement("Key", call.Argument("object"));
}

Result<int64_t> PageSize(const Call& call, std::string_view parameter) {
  TARN_TRY(const std::optional<int64_t> most, call.CountParameter(parameter));
  return std::clamp<int64_t>(most.value_or(kPageItems), 1, kPageItems);
}

// The digits of an ETag, whose quotes may be missing or written as entities.
std::string Md5Of(std::string_view etag) {
  if (etag.starts_with('&')) etag.remove_prefix(etag.find(';') + 1);
  if (etag.starts_with('"')) etag.remove_prefix(1);
  return std::string(etag.substr(0, etag.find_first_of("&\"")));
}

Result<Response> Start(Call& call) {
  TARN_CHECK(RefuseSubresources(call, "uploads"));
  TARN_TRY(const std::string id, UploadsOf(call).Start(call.caller, UploadOf(call).name,
                                                       DocumentFromHeaders(call.request.headers)));
  return XmlResponse("InitiateMultipartUploadResult", NameElements(call) + Element("UploadId", id));
}

Result<Response> PutPart(Call& call) {
  TARN_CHECK(RefuseSubresources(call, "uploadId partNumber"));
  if (call.request.headers.Has("x-goog-copy-source")) return NotImplemented("copying into a part");
  TARN_TRY(const std::optional<int64_t> number, call.CountParameter("partNumber"));
  TARN_TRY(auto writer, UploadsOf(call).WritePart(call.caller, UploadOf(call), number.value_or(0)));
  writer->Expect(call.request.headers.Get("Content-MD5"), "");
  return UploadWhole(call, *call.request.body,
                     *UploadInto(call, std::move(writer), &WrittenResponse));
}

Result<Response> Complete(Call& call) {
  TARN_CHECK(RefuseSubresources(call, "uploadId"));
  // Python's client repeats the object's Content-Encoding, which is not this body's.
  TARN_TRY(const std::string body, call.request.body->ReadAll(kMaxJsonBodyBytes));
  std::vector<MultipartUploads::ChosenPart> chosen;
  for (const std::string_view part : ElementsOf(body, "Part"))
    chosen.push_back(
        {ParseInteger(TextOf(part, "PartNumber")).value_or(0), Md5Of(TextOf(part, "ETag"))});
  TARN_TRY(const catalog::Preconditions preconditions, PreconditionsOf(call));
  TARN_TRY(const catalog::Object object,
           UploadsOf(call).Complete(call.caller, UploadOf(call), chosen, preconditions));
  Response response = XmlResponse("CompleteMultipartUploadResult",
                                  TextElement("Location", call.base_url + call.request.path) +
                                      NameElements(call) + Element("ETag", ContentEtag(object)));
  DescribeObject(object, response.headers);
  return response;
}

Result<Response> Abort(Call& call) {
  TARN_CHECK(RefuseSubresources(call, "uploadId"));
  TARN_CHECK(UploadsOf(call).Abort(call.caller, UploadOf(call)));
  return NoContent();
}

Result<Response> ListParts(Call& call) {
  TARN_CHECK(RefuseSubresources(call, "uploadId max-parts part-number-marker"));
  TARN_TRY(int64_t room, PageSize(call, "max-parts"));
  TARN_TRY(const std::optional<int64_t> after, call.CountParameter("part-number-marker"));
  TARN_TRY(const MultipartUploads::Parts parts,
           UploadsOf(call).ListParts(call.caller, UploadOf(call)));
  std::string markup = NameElements(call) + TextElement("UploadId", call.Parameter("uploadId"));
  auto part = parts.upper_bound(after.value_or(0));
  for (; part != parts.end() && room-- > 0; ++part) {
    markup += Element("Part", Element("PartNumber", std::to_string(part->first)) +
                                  Element("LastModified", FormatRfc3339(part->second.created)) +
                                  Element("ETag", ContentEtag(part->second)) +
                                  Element("Size", std::to_string(part->second.size)));
  }
  if (part != parts.end())
    markup += Element("NextPartNumberMarker", std::to_string(std::prev(part)->first));
  return XmlResponse("ListPartsResult",
                     markup + Element("IsTruncated", part != parts.end() ? "true" : "false"));
}

Result<Response> ListUploads(Call& call) {
  TARN_CHECK(RefuseSubresources(call, "uploads prefix max-uploads key-marker upload-id-marker"));
  TARN_TRY(const int64_t most, PageSize(call, "max-uploads"));
  TARN_TRY(std::vector<MultipartUpload> uploads,
           UploadsOf(call).List(call.caller, call.Argument("bucket")));
  const std::string prefix = call.Parameter("prefix");
  const std::string last_name = call.Parameter("key-marker");
  const std::string last_id = call.Parameter("upload-id-marker");
  std::erase_if(uploads, [&](const MultipartUpload& upload) {
    const std::string& name = upload.name.name;
    return !name.starts_with(prefix) || name < last_name ||
           (name == last_name && (last_id.empty() || upload.id <= last_id));
  });
  const bool truncated = std::ssize(uploads) > most;
  std::string markup = TextElement("Bucket", call.Argument("bucket")) +
                       Element("IsTruncated", truncated ? "true" : "false");
  if (truncated) {
    uploads.resize(most);
    markup += TextElement("NextKeyMarker", uploads.back().name.name) +
              Element("NextUploadIdMarker", uploads.back().id);
  }
  for (const MultipartUpload& upload : uploads) {
    markup +=
        Element("Upload", TextElement("Key", upload.name.name) + Element("UploadId", upload.id) +
                              Element("Initiated", FormatRfc3339(upload.started)));
  }
  return XmlResponse("ListMultipartUploadsResult", markup);
}

}  // namespace

bool IsMultipart(const Call& call) {
  return call.request.parameters.Has("uploads") || call.request.parameters.Has("uploadId");
}

Result<Response> HandleMultipart(Call& call) {
  TARN_CHECK(RefuseUnsupportedOptions(call));
  const std::string& method = call.request.method;
  const bool reads = method == "GET" || method == "HEAD";
  if (!call.arguments.Has("object"))
    return reads ? ListUploads(call) : Invalid("A multipart upload must name an object");
  if (method == "POST")
    return call.request.parameters.Has("uploads") ? Start(call) : Complete(call);
  if (reads) return ListParts(call);
  return method == "PUT" ? PutPart(call) : Abort(call);
}

}  // namespace tarn::api::gcs
