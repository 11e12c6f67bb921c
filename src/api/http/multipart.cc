#include "api/http/multipart.h"

#include <cstring>

namespace tarn::api::http {
namespace {

constexpr size_t kMaxPartHeadBytes = 16 << 10;
constexpr size_t kMaxBoundaryBytes = 200;

Error Malformed(std::string_view why) { return Invalid("Malformed multipart body: {}", why); }

// Google's command-line tools put the boundary in single quotes.
std::string_view BoundaryOf(std::string_view content_type) {
  constexpr std::string_view kName = "boundary=";
  for (const std::string_view parameter : Split(content_type, ';')) {
    if (!StartsWithIgnoreCase(TrimSpace(parameter), kName)) continue;
    const std::string_view value = TrimSpace(parameter).substr(kName.size());
    const bool quoted = value.size() >= 2 && value.front() == value.back() &&
                        (value.front() == '"' || value.front() == '\'');
    return quoted ? value.substr(1, value.size() - 2) : value;
  }
  return {};
}

}  // namespace

std::string_view TakeLine(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

Fields TakeHeaders(std::string_view& text) {
  Fields headers;
  for (std::string_view line; !(line = TakeLine(text)).empty();) {
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    headers.Add(TrimSpace(line.substr(0, colon)), TrimSpace(line.substr(colon + 1)));
  }
  return headers;
}

Result<std::unique_ptr<MultipartReader>> MultipartReader::Open(Body& body,
                                                               std::string_view content_type) {
  const std::string_view boundary = BoundaryOf(content_type);
  if (!StartsWithIgnoreCase(content_type, "multipart/") || boundary.empty() ||
      boundary.size() > kMaxBoundaryBytes) {
    return Invalid("The Content-Type must be multipart, with a boundary");
  }
  return std::unique_ptr<MultipartReader>(new MultipartReader(body, boundary));
}

// What comes before the first boundary is read as a part, so a line break is put ahead of it.
MultipartReader::MultipartReader(Body& body, std::string_view boundary)
    : body_(body), delimiter_(Format("\n--{}", boundary)), buffer_("\n") {}

Result<std::optional<Fields>> MultipartReader::NextPart() {
  TARN_CHECK(CopyTo([](std::string_view) { return Ok(); }));
  TARN_TRY(const std::string_view rest, ReadLine());
  if (rest.starts_with("--")) return std::nullopt;
  if (rest.ends_with("\r\n") && !delimiter_.starts_with('\r')) delimiter_.insert(0, "\r");
  std::string head;
  for (bool ended = false; !ended;) {
    TARN_TRY(const std::string_view line, ReadLine());
    if (!line.ends_with('\n')) return Malformed("it ends within a part's headers");
    ended = line == "\n" || line == "\r\n";
    head.append(line);
    if (head.size() > kMaxPartHeadBytes) return Malformed("a part's headers are too long");
  }
  at_delimiter_ = false;
  std::string_view text = head;
  return TakeHeaders(text);
}

Result<std::string_view> MultipartReader::Next() {
  while (!at_delimiter_) {
    const std::string_view unread = Unread();
    const auto* found = static_cast<const char*>(
        memmem(unread.data(), unread.size(), delimiter_.data(), delimiter_.size()));
    if (found != nullptr) {
      at_delimiter_ = true;
      used_ += found - unread.data() + delimiter_.size();
      return unread.substr(0, found - unread.data());
    }
    if (unread.size() >= delimiter_.size()) {  // the tail may be the start of a delimiter
      const size_t certain = unread.size() - delimiter_.size() + 1;
      used_ += certain;
      return unread.substr(0, certain);
    }
    TARN_TRY(const bool filled, Fill());
    if (!filled) return Malformed("it ends before its closing boundary");
  }
  return std::string_view();
}

// False at the end of the body.
Result<bool> MultipartReader::Fill() {
  TARN_TRY(const std::string_view piece, body_.Next());
  buffer_.erase(0, std::exchange(used_, 0)).append(piece);
  return !piece.empty();
}

// With its ending, unless the body ends first.
Result<std::string_view> MultipartReader::ReadLine() {
  for (bool more = true; more && Unread().find('\n') == std::string_view::npos;) {
    if (Unread().size() > kMaxPartHeadBytes) return Malformed("a line is too long");
    TARN_TRY(more, Fill());
  }
  const std::string_view line = Unread().substr(0, std::min(Unread().find('\n'), SIZE_MAX - 1) + 1);
  used_ += line.size();
  return line;
}

}  // namespace tarn::api::http
