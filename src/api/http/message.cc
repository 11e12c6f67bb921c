#include "api/http/message.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <ctime>

#define ZLIB_CONST
#include <zlib.h>

namespace tarn::api::http {
namespace {

constexpr size_t kMaxParameters = 1000;

class GzipBody final : public Body {
 public:
  explicit GzipBody(Body& compressed) : compressed_(compressed) {
    constexpr int kGzipFraming = 16;
    inflateInit2(&stream_, MAX_WBITS + kGzipFraming);
  }
  ~GzipBody() override { inflateEnd(&stream_); }

  Result<std::string_view> Next() override {
    while (true) {
      if (stream_.avail_in == 0 && !output_pending_) {
        TARN_TRY(const std::string_view input, compressed_.Next());
        if (input.empty() && in_member_) return Invalid("The gzip data is cut short");
        if (input.empty()) return input;
        stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
        stream_.avail_in = input.size();
      }
      stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
      stream_.avail_out = output_.size();
      const int code = inflate(&stream_, Z_NO_FLUSH);
      if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR) {
        return Invalid("The data is declared as gzip but is not valid gzip");
      }
      const size_t produced = output_.size() - stream_.avail_out;
      in_member_ = code != Z_STREAM_END;
      output_pending_ = in_member_ && stream_.avail_out == 0;
      if (!in_member_) inflateReset(&stream_);
      if (produced > 0) return std::string_view(output_.data(), produced);
    }
  }

 private:
  Body& compressed_;
  z_stream stream_{};
  bool in_member_ = false;
  bool output_pending_ = false;
  std::array<char, 64 << 10> output_;
};

std::string_view Phrase(int status) {
  constexpr std::pair<int, std::string_view> kPhrases[] = {{200, "OK"},
                                                           {201, "Created"},
                                                           {204, "No Content"},
                                                           {206, "Partial Content"},
                                                           {302, "Found"},
                                                           {304, "Not Modified"},
                                                           {308, "Resume Incomplete"},
                                                           {400, "Bad Request"},
                                                           {401, "Unauthorized"},
                                                           {403, "Forbidden"},
                                                           {404, "Not Found"},
                                                           {409, "Conflict"},
                                                           {412, "Precondition Failed"},
                                                           {413, "Content Too Large"},
                                                           {416, "Range Not Satisfiable"},
                                                           {499, "Client Closed Request"},
                                                           {500, "Internal Server Error"},
                                                           {501, "Not Implemented"}};
  const auto* known = std::ranges::find(kPhrases, status, &std::pair<int, std::string_view>::first);
  return known == std::end(kPhrases) ? "Unknown" : known->second;
}

bool CanSend(std::string_view name, std::string_view value) {
  const auto in_name = [](char c) { return c > ' ' && c < 127 && c != ':'; };
  const auto in_value = [](unsigned char c) { return (c >= ' ' && c != 127) || c == '\t'; };
  return std::ranges::all_of(name, in_name) && std::ranges::all_of(value, in_value);
}

Result<std::string> Decode(std::string_view text, bool plus_is_space) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  if (!encoded) return Invalid("The URL has a % that is not followed by two hexadecimal digits");
  boost::urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  std::string decoded = encoded->decode(options);
  if (!IsValidUtf8(decoded)) return Invalid("The URL is not valid UTF-8");
  return decoded;
}

}  // namespace

std::optional<std::string_view> Fields::Find(std::string_view name) const {
  for (const auto& [key, value] : fields_) {
    if (key.size() == name.size() && EqualsIgnoreCase(key, name)) return value;
  }
  return std::nullopt;
}

std::vector<std::string> Fields::All(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : fields_) {
    if (EqualsIgnoreCase(key, name)) values.push_back(value);
  }
  return values;
}

Status Body::CopyTo(const ByteSink& sink) {
  while (true) {
    TARN_TRY(const std::string_view piece, Next());
    if (piece.empty()) return Ok();
    TARN_CHECK(sink(piece));
  }
}

Result<std::string> Body::ReadAll(size_t limit) {
  std::string all;
  TARN_CHECK(CopyTo([&](std::string_view piece) -> Status {
    if (all.size() + piece.size() > limit) {
      return MakeError(Reason::kRequestTooLarge,
                       "Request payload size exceeds the limit: {} bytes.", limit);
    }
    all.append(piece);
    return Ok();
  }));
  return all;
}

std::unique_ptr<Body> Gunzip(Body& compressed) { return std::make_unique<GzipBody>(compressed); }

Status Request::SetTarget(std::string_view target) {
  if (StartsWithIgnoreCase(target, "http://") || StartsWithIgnoreCase(target, "https://")) {
    target.remove_prefix(target.find("//") + 2);
    host = target.substr(0, target.find_first_of("/?"));
    target.remove_prefix(host.size());
  } else if (!target.starts_with('/')) {
    return Invalid("The request's target must be a path or an http URL");
  }
  const size_t mark = target.find('?');
  path = target.substr(0, mark);
  if (path.empty()) path = "/";
  if (mark == std::string_view::npos) return Ok();
  TARN_TRY(parameters, ParseForm(target.substr(mark + 1)));
  return Ok();
}

Response MakeResponse(int status, std::string_view content_type, std::string body) {
  Response response{.status = status, .body = std::move(body)};
  response.headers.Add("Content-Type", content_type);
  return response;
}

std::string FormatHead(const Response& response) {
  std::string head = Format("HTTP/1.1 {} {}\r\n", response.status, Phrase(response.status));
  for (const auto& [name, value] : response.headers) {
    if (CanSend(name, value)) head.append(name).append(": ").append(value).append("\r\n");
  }
  return head;
}

Result<std::string> PercentDecode(std::string_view text) { return Decode(text, false); }

std::string PercentEncode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

Result<Fields> ParseForm(std::string_view text) {
  if (static_cast<size_t>(std::ranges::count(text, '&')) >= kMaxParameters) {
    return Invalid("A request can have at most {} parameters", kMaxParameters);
  }
  Fields fields;
  for (const std::string_view pair : Split(text, '&')) {
    if (pair.empty()) continue;
    const std::string_view key = pair.substr(0, pair.find('='));
    TARN_TRY(const std::string name, Decode(key, true));
    TARN_TRY(const std::string value,
             Decode(pair.substr(std::min(key.size() + 1, pair.size())), true));
    fields.Add(name, value);
  }
  return fields;
}

std::string FormatDate(Micros time) {
  const std::time_t seconds = time / kSecond;
  std::tm fields{};
  std::array<char, 40> text{};
  std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&seconds, &fields));
  return text.data();
}

Authority SplitAuthority(std::string_view authority) {
  Authority parts{authority};
  const size_t colon = authority.rfind(':');
  if (colon != std::string_view::npos && !authority.ends_with(']')) {
    parts = {authority.substr(0, colon), authority.substr(colon + 1)};
  }
  if (parts.host.starts_with('[') && parts.host.ends_with(']')) {
    parts.host = parts.host.substr(1, parts.host.size() - 2);
  }
  return parts;
}

std::string JoinAuthority(std::string_view host, int port) {
  const bool ipv6 = host.find(':') != std::string_view::npos;
  return ipv6 ? Format("[{}]:{}", host, port) : Format("{}:{}", host, port);
}

bool IsLoopbackHost(std::string_view host) {
  const std::string name = ToLower(host);
  in_addr address{};
  if (inet_pton(AF_INET, name.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  return name == "::1" || name == "localhost" || name.ends_with(".localhost");
}

}  // namespace tarn::api::http
