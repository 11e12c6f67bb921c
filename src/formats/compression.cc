#include "formats/compression.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "formats/columnar.h"

namespace tarn::formats {
namespace {

constexpr size_t kStepBytes = 256 << 10;

bool IsZlib(Codec codec) { return codec == Codec::kGzip || codec == Codec::kDeflate; }

}  // namespace

ZlibStream::ZlibStream(Direction direction, Codec codec)
    : stream_(std::make_unique<z_stream>()), direction_(direction), codec_(codec) {
  constexpr int kQuickLevel = 3;
  const int window = codec == Codec::kGzip ? MAX_WBITS + 16 : -MAX_WBITS;
  // If these fail, so does Run.
  if (direction == Direction::kExpand) {
    inflateInit2(stream_.get(), window);
  } else {
    deflateInit2(stream_.get(), kQuickLevel, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY);
  }
}

ZlibStream::~ZlibStream() {
  direction_ == Direction::kExpand ? inflateEnd(stream_.get()) : deflateEnd(stream_.get());
}

Status ZlibStream::Run(std::string_view& in, bool last, std::string& out, size_t enough) {
  while (out.size() < enough) {
    if (finished_ && (in.empty() || codec_ != Codec::kGzip)) return Ok();
    if (std::exchange(finished_, false)) inflateReset(stream_.get());
    const size_t offered = std::min(in.size(), kStepBytes);
    const size_t start = out.size();
    out.resize(start + kStepBytes);
    stream_->next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_->avail_in = offered;
    stream_->next_out = reinterpret_cast<Bytef*>(out.data() + start);
    stream_->avail_out = kStepBytes;
    const int code =
        direction_ == Direction::kExpand
            ? inflate(stream_.get(), Z_NO_FLUSH)
            : deflate(stream_.get(), last && offered == in.size() ? Z_FINISH : Z_NO_FLUSH);
    in.remove_prefix(offered - stream_->avail_in);
    out.resize(out.size() - stream_->avail_out);
    finished_ = code == Z_STREAM_END;
    if (code == Z_BUF_ERROR) return last ? Invalid("The compressed data ends early.") : Ok();
    if (code != Z_OK && !finished_) return Invalid("The compressed data is damaged.");
  }
  return Ok();
}

Result<std::string> CompressBlock(Codec codec, std::string_view bytes) {
  if (!IsZlib(codec)) {
    TARN_TRY(const ArrowModule* arrow, ArrowModule::Load());
    return arrow->Compress(codec, bytes);
  }
  std::string out;
  TARN_CHECK(ZlibStream(ZlibStream::Direction::kCompress, codec).Run(bytes, true, out));
  return out;
}

Result<std::string> ExpandBlock(Codec codec, std::string_view bytes, size_t most) {
  std::string out;
  if (IsZlib(codec)) {
    TARN_CHECK(ZlibStream(ZlibStream::Direction::kExpand, codec).Run(bytes, true, out, most + 1));
  } else {
    TARN_TRY(const ArrowModule* arrow, ArrowModule::Load());
    TARN_TRY(out, arrow->Expand(codec, bytes, most));
  }
  if (out.size() > most) return Invalid("A block expands to more than {} bytes.", most);
  return out;
}

uint32_t Crc32(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace tarn::formats
