#include "values/crypto/hash.h"

#include <openssl/evp.h>

#include <array>
#include <bit>

#include "values/crypto/kernels.h"
#include "values/row_kernel.h"

namespace tarn {
namespace {

using std::rotr;
using std::string_view;

// FarmHash's three odd multipliers.
constexpr uint64_t kPrime0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kPrime1 = 0xb492b66fbe98f273;
constexpr uint64_t kPrime2 = 0x9ae16a3b2f90404f;

template <typename Word = uint64_t>
uint64_t Load(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

uint64_t Fold(uint64_t value) { return value ^ value >> 47; }

uint64_t Combine(uint64_t a, uint64_t b, uint64_t factor) {
  return Fold((b ^ Fold((a ^ b) * factor)) * factor) * factor;
}

uint64_t FingerprintUpTo16(string_view bytes, uint64_t factor) {
  const size_t size = bytes.size();
  if (size >= 8) {
    const uint64_t head = Load(bytes.begin()) + kPrime2;
    const uint64_t tail = Load(bytes.end() - 8);
    return Combine(rotr(tail, 37) * factor + head, (rotr(head, 25) + tail) * factor, factor);
  }
  if (size >= 4) {
    return Combine(size + Load<uint32_t>(bytes.begin()) * 8, Load<uint32_t>(bytes.end() - 4),
                   factor);
  }
  if (size == 0) return kPrime2;
  const auto byte = [&](size_t at) { return Load<uint8_t>(&bytes[at]); };
  return Fold((byte(0) + byte(size / 2) * 256) * kPrime2 ^ (size + byte(size - 1) * 4) * kPrime0) *
         kPrime2;
}

uint64_t FingerprintUpTo64(string_view bytes, uint64_t factor) {
  uint64_t partial = 0;
  const auto mix = [&](std::array<uint64_t, 4> words, uint64_t salt) {
    partial = rotr(words[0] + words[1], 43) + rotr(words[2], 30) + words[3];
    return Combine(partial, words[0] + rotr(words[1] + salt, 18) + words[2], factor);
  };
  const char* begin = bytes.begin();
  const char* end = bytes.end();
  const bool one_round = bytes.size() <= 32;
  const uint64_t head = Load(begin) * (one_round ? kPrime1 : kPrime2);
  const uint64_t first =
      mix({head, Load(begin + 8), Load(end - 8) * factor, Load(end - 16) * kPrime2}, kPrime2);
  if (one_round) return first;
  return mix({Load(begin + 16) * factor, Load(begin + 24), (partial + Load(end - 32)) * factor,
              (first + Load(end - 24)) * factor},
             head);
}

// Takes longer input 64 bytes at a time.
class LongFingerprint {
 public:
  static uint64_t Of(string_view bytes) {
    LongFingerprint state;
    state.x_ += Load(bytes.begin());
    const char* last_block = bytes.end() - 64;
    for (const char* block = bytes.begin(); block < last_block; block += 64) {
      state.Absorb(block, kPrime1, 1);
    }
    return state.Finish(last_block, (bytes.size() - 1) % 64);
  }

 private:
  using Pair = std::array<uint64_t, 2>;
  static constexpr uint64_t kSeed = 81;

  static Pair MixHalf(const char* half, uint64_t a, uint64_t b) {
    const uint64_t start = a + Load(half);
    const uint64_t sum = start + Load(half + 8) + Load(half + 16);
    const uint64_t last = Load(half + 24);
    return {sum + last, rotr(b + start + last, 21) + rotr(sum, 44) + start};
  }

  void Absorb(const char* block, uint64_t factor, uint64_t weight) {
    const uint64_t x = rotr(x_ + y_ + low_[0] + Load(block + 8), 37) * factor ^ high_[1] * weight;
    y_ = rotr(y_ + low_[1] + Load(block + 48), 42) * factor + low_[0] * weight + Load(block + 40);
    x_ = rotr(z_ + high_[0], 33) * factor;
    z_ = x;
    low_ = MixHalf(block, low_[1] * factor, z_ + high_[0]);
    high_ = MixHalf(block + 32, x_ + high_[1], y_ + Load(block + 16));
  }

  uint64_t Finish(const char* block, uint64_t remainder) {
    const uint64_t factor = kPrime1 + (z_ & 0xFF) * 2;
    high_[0] += remainder;
    low_[0] += high_[0];
    high_[0] += low_[0];
    Absorb(block, factor, 9);
    return Combine(Combine(low_[0], high_[0], factor) + Fold(y_) * kPrime0 + z_,
                   Combine(low_[1], high_[1], factor) + x_, factor);
  }

  uint64_t x_ = kSeed * kPrime2;
  uint64_t y_ = kSeed * kPrime1 + 113;
  uint64_t z_ = Fold(y_ * kPrime2 + 113) * kPrime2;
  Pair low_ = {};
  Pair high_ = {};
};

int64_t SignedFingerprint(string_view bytes) { return static_cast<int64_t>(Fingerprint64(bytes)); }

struct Digest {
  void AppendTo(ColumnBuilder& out) const {
    out.AppendText({reinterpret_cast<const char*>(bytes.data()), size});
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes;
  unsigned size;
};

// Looking an algorithm up takes a lock, so it is done once.
template <const EVP_MD* (*kAlgorithm)()>
Result<Digest> DigestOf(string_view bytes) {
  static const EVP_MD* const algorithm =
      EVP_MD_fetch(nullptr, EVP_MD_get0_name(kAlgorithm()), nullptr);
  thread_local const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                                EVP_MD_CTX_free);
  Digest digest;
  if (EVP_DigestInit_ex2(context.get(), algorithm, nullptr) == 1 &&
      EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) == 1 &&
      EVP_DigestFinal_ex(context.get(), digest.bytes.data(), &digest.size) == 1) {
    return digest;
  }
  return MakeError(Reason::kInternal, "OpenSSL cannot compute {}", EVP_MD_get0_name(kAlgorithm()));
}

}  // namespace

uint64_t Fingerprint64(string_view bytes) {
  const uint64_t factor = kPrime2 + bytes.size() * 2;
  if (bytes.size() <= 16) return FingerprintUpTo16(bytes, factor);
  return bytes.size() <= 64 ? FingerprintUpTo64(bytes, factor) : LongFingerprint::Of(bytes);
}

namespace crypto_kernels {

Result<Column> Md5(const KernelCall& call) { return RowKernel<DigestOf<EVP_md5>>(call); }
Result<Column> Sha1(const KernelCall& call) { return RowKernel<DigestOf<EVP_sha1>>(call); }
Result<Column> Sha256(const KernelCall& call) { return RowKernel<DigestOf<EVP_sha256>>(call); }
Result<Column> Sha512(const KernelCall& call) { return RowKernel<DigestOf<EVP_sha512>>(call); }
Result<Column> FarmFingerprint(const KernelCall& call) {
  return RowKernel<SignedFingerprint>(call);
}

}  // namespace crypto_kernels
}  // namespace tarn
