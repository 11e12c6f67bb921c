#include "api/storage/xml.h"

#include <algorithm>

namespace tarn::api::gcs {
namespace {

using catalog::Object;

constexpr std::pair<std::string_view, std::string_view> kInvalidCodes[] = {
    {"doesn't match calculated", "BadDigest"},
    {"signature has expired", "ExpiredToken"},
    {"Invalid part ", "InvalidPart"},
    {"not in ascending order", "InvalidPartOrder"},
    {"part is too small", "EntityTooSmall"}};

std::string_view CodeOf(const Error& error) {
  const auto says = [&](std::string_view words) {
    return error.message.find(words) != std::string::npos;
  };
  switch (error.reason) {
    case Reason::kNotFound:
      if (error.message.starts_with("No such upload")) return "NoSuchUpload";
      return error.message.starts_with("No such object") ? "NoSuchKey" : "NoSuchBucket";
    case Reason::kConflict:
      return says("not empty") ? "BucketNotEmpty" : "BucketAlreadyOwnedByYou";
    case Reason::kUnauthenticated:
      return "AuthenticationRequired";
    case Reason::kAccessDenied:
      return says("signature does not match") ? "SignatureDoesNotMatch" : "AccessDenied";
    case Reason::kConditionNotMet:
      return "PreconditionFailed";
    case Reason::kNotImplemented:
      return "NotImplemented";
    case Reason::kInternal:
    case Reason::kDataLoss:
      return "InternalError";
    default:
      for (const auto& [words, code] : kInvalidCodes) {
        if (says(words)) return code;
      }
      return "InvalidArgument";
  }
}

}  // namespace

std::string Element(std::string_view name, std::string_view markup) {
  return Format("<{0}>{1}</{0}>", name, markup);
}

std::string TextElement(std::string_view name, std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool special = c == '<' || c == '>' || c == '&' || static_cast<unsigned char>(c) < ' ';
    escaped += special ? Format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return Element(name, escaped);
}

std::vector<std::string_view> ElementsOf(std::string_view document, std::string_view name) {
  std::vector<std::string_view> elements;
  const std::string opening = Format("<{}>", name);
  for (size_t start = document.find(opening); start != std::string_view::npos;) {
    const size_t next = document.find(opening, start + 1);
    elements.push_back(document.substr(start, next - start));
    start = next;
  }
  return elements;
}

std::string_view TextOf(std::string_view document, std::string_view name) {
  const size_t start = document.find(Format("<{}>", name));
  if (start == std::string_view::npos) return {};
  document.remove_prefix(start + name.size() + 2);
  return TrimSpace(document.substr(0, document.find('<')));
}

Response XmlResponse(std::string_view root, std::string_view markup) {
  // Clients look elements up by namespace, and Cloud Storage uses two.
  const bool of_parts = root.find("Multipart") != root.npos || root == "ListPartsResult";
  const std::string_view space = of_parts ? " xmlns='http://s3.amazonaws.com/doc/2006-03-01/'"
                                          : " xmlns='http://doc.s3.amazonaws.com/2006-03-01'";
  return http::MakeResponse(200, "application/xml; charset=UTF-8",
                            Format("<?xml version='1.0' encoding='UTF-8'?><{0}{1}>{2}</{0}>", root,
                                   root == "Error" ? "" : space, markup));
}

Response XmlError(const Error& error) {
  Response response = XmlResponse(
      "Error", TextElement("Code", CodeOf(error)) + TextElement("Message", error.message));
  response.status = Describe(error.reason).http_status;
  return response;
}

Status RefuseSubresources(const Call& call, std::string_view known) {
  const std::vector<std::string_view> names = Split(known, ' ');
  for (const auto& [name, value] : call.request.parameters) {
    if (std::ranges::count(names, name) == 0 && name != "userProject" && name != "access_token" &&
        name != "alt" && name != "x-id") {
      return NotImplemented(Format("the XML API's parameter {}", name));
    }
  }
  return Ok();
}

JsonObject DocumentFromHeaders(const http::Fields& headers) {
  JsonObject document{{"md5Hash", headers.Get("Content-MD5")}};
  for (const auto& [member, header] : kContentHeaders) {
    if (const auto value = headers.Find(header)) document[member] = *value;
  }
  for (const auto& [name, value] : headers) {
    if (!StartsWithIgnoreCase(name, kMetadataHeaderPrefix)) continue;
    MutableObject(document, "metadata")[ToLower(name).substr(kMetadataHeaderPrefix.size())] = value;
  }
  return document;
}

Response WrittenResponse(const Call& /*call*/, const Object& object) {
  Response response;
  DescribeObject(object, response.headers);
  return response;
}

}  // namespace tarn::api::gcs
