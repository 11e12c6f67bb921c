#include "values/crypto/ciphers.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <array>
#include <cstring>
#include <memory>

#include "base/system.h"

namespace tarn {
namespace {

using std::string_view;

constexpr size_t kBlockBytes = 16;
constexpr size_t kNonceBytes = 12;

using Block = std::array<unsigned char, kBlockBytes>;

const unsigned char* Unsigned(string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
string_view View(const Block& block) {
  return {reinterpret_cast<const char*>(block.data()), block.size()};
}
Block BlockAt(string_view bytes) {
  Block block;
  std::memcpy(block.data(), bytes.data(), block.size());
  return block;
}

// One run of AES in some mode.
class Aes {
 public:
  enum Direction { kDecrypt, kEncrypt };

  bool Start(string_view mode, string_view key, string_view iv, Direction direction) {
    const std::string name = Format("AES-{}-{}", key.size() * 8, mode);
    return EVP_CipherInit_ex2(context_.get(), EVP_get_cipherbyname(name.c_str()), Unsigned(key),
                              Unsigned(iv), direction, nullptr) == 1;
  }
  bool Authenticate(string_view data) {
    int size = 0;
    return EVP_CipherUpdate(context_.get(), nullptr, &size, Unsigned(data),
                            static_cast<int>(data.size())) == 1;
  }
  // `operation` gets or sets GCM's tag.
  bool Tag(int operation, Block& tag) {
    return EVP_CIPHER_CTX_ctrl(context_.get(), operation, kBlockBytes, tag.data()) == 1;
  }
  bool Run(std::string& out, string_view data) {
    const size_t start = out.size();
    out.resize(start + data.size() + kBlockBytes);
    auto* target = reinterpret_cast<unsigned char*>(out.data() + start);
    int size = 0;
    int tail = 0;
    const bool done = EVP_CipherUpdate(context_.get(), target, &size, Unsigned(data),
                                       static_cast<int>(data.size())) == 1 &&
                      EVP_CipherFinal_ex(context_.get(), target + size, &tail) == 1;
    out.resize(start + size + tail);
    return done;
  }

 private:
  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context_{EVP_CIPHER_CTX_new(),
                                                                      EVP_CIPHER_CTX_free};
};

// AES-SIV (RFC 5297) is put together here because OpenSSL's own cannot take an empty plaintext.

bool Cmac(Block& mac, string_view key, string_view data) {
  return EVP_Q_mac(nullptr, "CMAC", nullptr, "AES-256-CBC", nullptr, key.data(), key.size(),
                   Unsigned(data), data.size(), mac.data(), mac.size(), nullptr) != nullptr;
}

// Multiplies by x in GF(2^128).
void Double(Block& block) {
  const int carry = block[0] >> 7;
  for (size_t i = 0; i + 1 < kBlockBytes; ++i) block[i] = block[i] << 1 | block[i + 1] >> 7;
  block.back() = block.back() << 1 ^ carry * 0x87;
}

bool SyntheticIv(Block& iv, string_view secret, string_view plaintext, string_view additional) {
  const string_view key = secret.substr(0, secret.size() / 2);
  Block sum;
  Block mac;
  if (!Cmac(sum, key, View(Block{})) || !Cmac(mac, key, additional)) return false;
  Double(sum);
  for (size_t i = 0; i < kBlockBytes; ++i) sum[i] ^= mac[i];
  std::string last(plaintext);
  if (last.size() < kBlockBytes) {
    Double(sum);
    last.append("\x80").resize(kBlockBytes);
  }
  char* tail = last.data() + last.size() - kBlockBytes;
  for (size_t i = 0; i < kBlockBytes; ++i) tail[i] = static_cast<char>(tail[i] ^ sum[i]);
  return Cmac(iv, key, last);
}

bool RunSivCounter(std::string& out, string_view secret, Block iv, string_view data) {
  iv[8] &= 0x7F;
  iv[12] &= 0x7F;
  Aes aes;
  return aes.Start("CTR", secret.substr(secret.size() / 2), View(iv), Aes::kEncrypt) &&
         aes.Run(out, data);
}

}  // namespace

bool Seal(std::string& out, Cipher cipher, string_view secret, string_view plaintext,
          string_view additional_data) {
  Block block;
  if (cipher == Cipher::kAesSiv) {
    return SyntheticIv(block, secret, plaintext, additional_data) &&
           RunSivCounter(out.append(View(block)), secret, block, plaintext);
  }
  const std::string nonce = RandomBytes(kNonceBytes);
  Aes aes;
  if (cipher != Cipher::kAesGcm || !aes.Start("GCM", secret, nonce, Aes::kEncrypt) ||
      !aes.Authenticate(additional_data) || !aes.Run(out.append(nonce), plaintext) ||
      !aes.Tag(EVP_CTRL_AEAD_GET_TAG, block)) {
    return false;
  }
  out += View(block);
  return true;
}

bool Unseal(std::string& out, Cipher cipher, string_view secret, string_view ciphertext,
            string_view additional_data) {
  if (ciphertext.size() < kBlockBytes + (cipher == Cipher::kAesGcm ? kNonceBytes : 0)) return false;
  Aes aes;
  if (cipher == Cipher::kAesGcm) {
    Block tag = BlockAt(ciphertext.substr(ciphertext.size() - kBlockBytes));
    ciphertext.remove_suffix(kBlockBytes);
    return aes.Start("GCM", secret, ciphertext, Aes::kDecrypt) &&
           aes.Tag(EVP_CTRL_AEAD_SET_TAG, tag) && aes.Authenticate(additional_data) &&
           aes.Run(out, ciphertext.substr(kNonceBytes));
  }
  const Block iv = BlockAt(ciphertext);
  ciphertext.remove_prefix(kBlockBytes);
  if (cipher == Cipher::kAesCbc) {
    return aes.Start("CBC", secret, View(iv), Aes::kDecrypt) && aes.Run(out, ciphertext);
  }
  const size_t start = out.size();
  Block expected;
  return RunSivCounter(out, secret, iv, ciphertext) &&
         SyntheticIv(expected, secret, string_view(out).substr(start), additional_data) &&
         CRYPTO_memcmp(expected.data(), iv.data(), kBlockBytes) == 0;
}

}  // namespace tarn
