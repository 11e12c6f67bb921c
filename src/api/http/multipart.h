// Reading a MIME multipart body as it arrives.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/http/message.h"

namespace tarn::api::http {

// As a Body it is the content of the current part. Lines may end in CRLF or, throughout, in LF.
class MultipartReader final : public Body {
 public:
  // `body` must outlive the reader.
  static Result<std::unique_ptr<MultipartReader>> Open(Body& body, std::string_view content_type);

  // Moves to the next part and gives its headers, or nothing after the last.
  Result<std::optional<Fields>> NextPart();
  Result<std::string_view> Next() override;

 private:
  MultipartReader(Body& body, std::string_view boundary);

  Result<bool> Fill();
  Result<std::string_view> ReadLine();
  std::string_view Unread() const { return std::string_view(buffer_).substr(used_); }

  Body& body_;
  std::string delimiter_;
  std::string buffer_;
  size_t used_ = 0;
  bool at_delimiter_ = false;
};

// Takes the lines of `text` up to an empty one, as headers.
Fields TakeHeaders(std::string_view& text);
// Takes a line of `text`, and returns it without its ending.
std::string_view TakeLine(std::string_view& text);

}  // namespace tarn::api::http
