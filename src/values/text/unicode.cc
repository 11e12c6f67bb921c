#include "values/text/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/normalizer2.h>

#include "base/result.h"
#include "values/text/utf8.h"

namespace tarn {
namespace {

using Sink = icu::StringByteSink<std::string>;

template <char (*kMap)(char)>
bool AppendIfAscii(std::string& out, std::string_view text) {
  if (!IsAscii(text)) return false;
  const size_t start = out.size();
  out += text;
  for (char& c : std::span(out).subspan(start)) c = kMap(c);
  return true;
}

const icu::Normalizer2* NormalizerOf(NormalForm form, UErrorCode& status) {
  switch (form) {
    case NormalForm::kNfc:
      return icu::Normalizer2::getNFCInstance(status);
    case NormalForm::kNfkc:
      return icu::Normalizer2::getNFKCInstance(status);
    case NormalForm::kNfd:
      return icu::Normalizer2::getNFDInstance(status);
    case NormalForm::kNfkd:
      break;
  }
  return icu::Normalizer2::getNFKDInstance(status);
}

}  // namespace

std::optional<NormalForm> NormalFormNamed(std::string_view name) {
  if (name == "NFC") return NormalForm::kNfc;
  if (name == "NFKC") return NormalForm::kNfkc;
  if (name == "NFD") return NormalForm::kNfd;
  if (name == "NFKD") return NormalForm::kNfkd;
  return std::nullopt;
}

void AppendLowerCase(std::string& out, std::string_view text) {
  if (AppendIfAscii<AsciiLower>(out, text)) return;
  Sink sink(&out);
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8ToLower("", 0, text, sink, nullptr, status);
}

void AppendUpperCase(std::string& out, std::string_view text) {
  if (AppendIfAscii<AsciiUpper>(out, text)) return;
  Sink sink(&out);
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8ToUpper("", 0, text, sink, nullptr, status);
}

void AppendNormalized(std::string& out, std::string_view text, NormalForm form) {
  if (IsAscii(text)) {
    out += text;
    return;
  }
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = NormalizerOf(form, status);
  TARN_ASSERT(U_SUCCESS(status));
  Sink sink(&out);
  normalizer->normalizeUTF8(0, text, sink, nullptr, status);
}

void AppendNormalizedAndFolded(std::string& out, std::string_view text, NormalForm form) {
  if (AppendIfAscii<AsciiLower>(out, text)) return;
  std::string normalized;
  AppendNormalized(normalized, text, form);
  Sink sink(&out);
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8Fold(0, normalized, sink, nullptr, status);
}

}  // namespace tarn
