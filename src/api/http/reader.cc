#include "api/http/reader.h"

#include <poll.h>

#include <boost/beast/http/basic_parser.hpp>
#include <cstring>

namespace tarn::api::http {

// One message, as Beast's parser finds it.
class Reader::Parser {
 public:
  virtual ~Parser() = default;
  // Takes the head or one piece of the body, and returns how many bytes it used.
  virtual size_t Put(std::string_view bytes, boost::system::error_code& error) = 0;
  virtual bool done() const = 0;

  Head head;
  bool head_done = false;
  std::string_view piece;
};

namespace {

namespace beast = boost::beast;

constexpr size_t kBufferBytes = kMaxHeadBytes + (32 << 10);

template <bool kIsRequest>
class BeastParser final : public Reader::Parser, beast::http::basic_parser<kIsRequest> {
 public:
  BeastParser() {
    this->header_limit(kMaxHeadBytes);
    this->body_limit(boost::none);
  }

  size_t Put(std::string_view bytes, beast::error_code& error) override {
    const size_t used = this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    if (!head_done && this->is_header_done()) {
      head_done = true;
      head.keep_alive = this->keep_alive();
    }
    return used;
  }
  bool done() const override { return this->is_done(); }

 private:
  using Chars = beast::string_view;
  using Code = beast::error_code;

  void on_request_impl(beast::http::verb, Chars method, Chars target, int version, Code&) override {
    head.method = method;
    head.target = target;
    head.http_1_1 = version >= 11;
  }
  void on_response_impl(int status, Chars, int, Code&) override { head.status = status; }
  void on_field_impl(beast::http::field, Chars name, Chars value, Code&) override {
    head.headers.Add(name, value);
  }
  size_t on_body_impl(Chars bytes, Code&) override { return (piece = bytes).size(); }
  size_t on_chunk_body_impl(uint64_t, Chars bytes, Code&) override {
    return (piece = bytes).size();
  }
  void on_trailer_field_impl(beast::http::field, Chars, Chars, Code&) override {}
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, Code&) override {}
  void on_chunk_header_impl(uint64_t, Chars, Code&) override {}
  void on_finish_impl(Code&) override {}
};

Error HeadTooLarge() {
  return MakeError(Reason::kRequestTooLarge, "The URL and headers exceed the limit: {} bytes.",
                   kMaxHeadBytes);
}

}  // namespace

Reader::Reader(Transport& transport, Kind kind) : transport_(transport), kind_(kind) {}
Reader::~Reader() = default;

Result<std::optional<Head>> Reader::TryReadHead() {
  if (parser_ == nullptr || parser_->head_done) {
    owes_continue_ = false;
    if (kind_ == Kind::kRequests) {
      parser_ = std::make_unique<BeastParser<true>>();
    } else {
      parser_ = std::make_unique<BeastParser<false>>();
    }
  }
  while (true) {
    TARN_CHECK(Parse());
    if (parser_->head_done) return std::move(parser_->head);
    TARN_TRY(const bool filled, Fill());
    if (!filled) return std::nullopt;
  }
}

Result<std::string_view> Reader::Next() {
  TARN_CHECK(failure_);
  Result<std::string_view> piece = ReadPiece();
  failure_ = piece.status();
  return piece;
}

Result<std::string_view> Reader::ReadPiece() {
  if (std::exchange(owes_continue_, false)) {
    TARN_CHECK(transport_.Write("HTTP/1.1 100 Continue\r\n\r\n", {}));
  }
  while (!parser_->done()) {
    TARN_TRY(const bool progressed, Parse());
    if (!parser_->piece.empty()) return std::exchange(parser_->piece, {});
    if (progressed) continue;
    TARN_TRY(const bool filled, Fill());
    if (!filled) TARN_CHECK(AwaitSocket(transport_.socket(), POLLIN, kStallTimeout));
  }
  return std::string_view();
}

bool Reader::done() const { return parser_ == nullptr || parser_->done(); }

bool Reader::HasBuffered() const { return begin_ < end_ || transport_.HasBuffered(); }

void Reader::Rest() {
  if (begin_ == end_) buffer_.reset();
}

// False if nothing has arrived.
Result<bool> Reader::Fill() {
  if (buffer_ == nullptr) buffer_ = std::make_unique_for_overwrite<char[]>(kBufferBytes);
  if (begin_ < end_) std::memmove(buffer_.get(), buffer_.get() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (end_ == kBufferBytes) return HeadTooLarge();
  TARN_TRY(const size_t count, transport_.TryRead({buffer_.get() + end_, kBufferBytes - end_}));
  end_ += count;
  return count > 0;
}

// False if the parser needs more bytes.
Result<bool> Reader::Parse() {
  if (begin_ == end_) return false;
  beast::error_code error;
  begin_ += parser_->Put({buffer_.get() + begin_, end_ - begin_}, error);
  if (error == beast::http::error::header_limit) return HeadTooLarge();
  if (error && error != beast::http::error::need_more) {
    return MakeError(Reason::kBadRequest, "Malformed HTTP: {}", error.message());
  }
  return !error;
}

}  // namespace tarn::api::http
