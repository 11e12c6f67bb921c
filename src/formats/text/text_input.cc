#include <unicode/ucnv.h>

#include <algorithm>

#include "formats/compression.h"
#include "formats/text/records.h"

namespace tarn::formats {
namespace {

constexpr int64_t kStepBytes = 256 << 10;
constexpr std::string_view kGzipMagic = "\x1F\x8B";
constexpr std::string_view kByteOrderMark = "\uFEFF";

// From a declared encoding to UTF-8.
class Decoder {
 public:
  Decoder(std::string encoding, bool replace) : encoding_(std::move(encoding)) {
    from_.adoptInstead(ucnv_open(encoding_.c_str(), &status_));
    to_.adoptInstead(ucnv_open("UTF-8", &status_));
    if (replace) return;
    ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                        &status_);
  }

  Status Decode(std::string_view bytes, bool last, std::string& text) {
    const size_t start = text.size();
    text.resize(start + 2 * bytes.size() + 16);
    char* out = text.data() + start;
    const char* in = bytes.data();
    ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, text.data() + text.size(), &in,
                   in + bytes.size(), pivot_.data(), &pivot_read_, &pivot_written_,
                   pivot_.data() + pivot_.size(), 0, static_cast<UBool>(last), &status_);
    text.resize(out - text.data());
    if (U_SUCCESS(status_) != 0) return Ok();
    return Invalid("The text is not valid {}; set encoding to the one that the file was saved in.",
                   encoding_);
  }

 private:
  std::string encoding_;
  UErrorCode status_ = U_ZERO_ERROR;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<UChar, 4096> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_written_ = pivot_.data();
};

}  // namespace

struct TextInput::Impl {
  Status ReadStored(std::string& out) {
    const size_t start = out.size();
    const int64_t count = std::min(kStepBytes, file->size() - offset);
    out.resize(start + count);
    return file->ReadAt(std::exchange(offset, offset + count), std::span(out).subspan(start));
  }

  // Appends the next bytes, expanded.
  Status ReadBytes(std::string& out) {
    if (!gzip) {
      TARN_CHECK(ReadStored(out));
      at_end = offset == file->size();
      return Ok();
    }
    if (unexpanded.empty()) {
      compressed.clear();
      TARN_CHECK(ReadStored(compressed));
      unexpanded = compressed;
    }
    TARN_CHECK(gzip->Run(unexpanded, offset == file->size(), out, out.size() + kStepBytes));
    at_end = offset == file->size() && unexpanded.empty() && gzip->finished();
    return Ok();
  }

  Status ReadText(std::string& text) {
    if (!decoder) return ReadBytes(text);
    std::string bytes;
    TARN_CHECK(ReadBytes(bytes));
    return decoder->Decode(bytes, at_end, text);
  }

  ReadableFilePtr file;
  int64_t offset = 0;
  bool at_end = false;
  std::optional<ZlibStream> gzip;
  std::string compressed;
  std::string_view unexpanded;
  std::optional<Decoder> decoder;
};

TextInput::TextInput(ReadableFilePtr file, const SourceOptions& options)
    : impl_(std::make_unique<Impl>()) {
  impl_->file = std::move(file);
  if (options.encoding != "UTF-8")
    impl_->decoder.emplace(options.encoding, !options.values.lenient);
}

TextInput::~TextInput() = default;

bool TextInput::at_end() const { return impl_->at_end; }

Status TextInput::Fill(std::string& text, size_t size) {
  const bool first = impl_->offset == 0;
  if (first && impl_->file->size() >= std::ssize(kGzipMagic)) {
    TARN_TRY(const std::string magic, ReadRange(*impl_->file, 0, kGzipMagic.size()));
    if (magic == kGzipMagic) impl_->gzip.emplace(ZlibStream::Direction::kExpand, Codec::kGzip);
  }
  while (text.size() < size && !impl_->at_end) TARN_CHECK(impl_->ReadText(text));
  if (first && text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return Ok();
}

}  // namespace tarn::formats
