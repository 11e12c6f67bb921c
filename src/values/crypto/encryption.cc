// The AEAD, DETERMINISTIC_ and KEYS functions.
#include "base/system.h"
#include "values/crypto/ciphers.h"
#include "values/crypto/kernels.h"
#include "values/row_kernel.h"
#include "values/text/utf8.h"

namespace tarn::crypto_kernels {
namespace {

using std::string_view;

struct UsableKey {
  Cipher cipher;
  std::string prefix;
  std::string secret;
};

// The enabled keys of a keyset, in the order to try them: those that a ciphertext names first, and
// those that cannot tell a wrong ciphertext last.
template <bool kDeterministic>
struct Keyring {
  static Result<Keyring> Prepare(string_view bytes) {
    TARN_TRY(const Keyset keyset, Keyset::Parse(bytes));
    TARN_TRY(const TinkKey* primary, keyset.Primary());
    Keyring ring;
    for (const TinkKey& key : keyset.keys) {
      if (key.status != TinkKey::kEnabled) continue;
      TARN_TRY(std::string secret, key.Secret());
      if ((key.cipher() == Cipher::kAesSiv) != kDeterministic) {
        return QueryError("Invalid keyset: {} encryption cannot use a key of type {}",
                          kDeterministic ? "deterministic" : "AEAD", key.type_url);
      }
      ring.keys.push_back({key.cipher(), key.Prefix(), std::move(secret)});
      if (&key == primary) ring.primary = ring.keys.back();
    }
    std::ranges::stable_sort(ring.keys, {}, [](const UsableKey& key) {
      return std::pair(key.cipher == Cipher::kAesCbc, key.prefix.empty());
    });
    return ring;
  }

  UsableKey primary;
  std::vector<UsableKey> keys;
};

template <bool kDeterministic>
Result<string_view> Encrypted(const Keyring<kDeterministic>& ring, string_view plaintext,
                              string_view additional_data) {
  const UsableKey& key = ring.primary;
  std::string& out = RowBuffer();
  if (Seal(out.append(key.prefix), key.cipher, key.secret, plaintext, additional_data)) {
    return string_view(out);
  }
  return QueryError("The primary key of the keyset cannot be used for encryption");
}

template <bool kDeterministic>
Status AppendDecrypted(ColumnBuilder& out, const Keyring<kDeterministic>& ring,
                       string_view ciphertext, string_view additional_data) {
  for (const UsableKey& key : ring.keys) {
    std::string& plaintext = RowBuffer();
    if (!ciphertext.starts_with(key.prefix) ||
        !Unseal(plaintext, key.cipher, key.secret, ciphertext.substr(key.prefix.size()),
                additional_data)) {
      continue;
    }
    if (out.type().Is(TypeKind::kString) && !IsValidUtf8(plaintext)) {
      return QueryError("Decrypted plaintext is not a valid UTF-8 string; decrypt it to BYTES");
    }
    out.AppendText(plaintext);
    return Ok();
  }
  return QueryError(
      "Failed to decrypt ciphertext: no key of the keyset fits it and its additional data");
}

Result<std::string> WithNewPrimary(Keyset keyset, string_view key_type) {
  const bool deterministic = key_type == "DETERMINISTIC_AEAD_AES_SIV_CMAC_256";
  if (!deterministic && key_type != "AEAD_AES_GCM_256") {
    return QueryError(
        "Invalid key type {}; it must be AEAD_AES_GCM_256 or DETERMINISTIC_AEAD_AES_SIV_CMAC_256",
        key_type);
  }
  const Cipher cipher = deterministic ? Cipher::kAesSiv : Cipher::kAesGcm;
  if (!keyset.keys.empty()) {
    TARN_TRY(const TinkKey* primary, keyset.Primary());
    if (primary->cipher() != cipher) {
      return QueryError("The key type {} does not match that of the keyset's primary key",
                        key_type);
    }
  }
  TARN_TRY(keyset.primary_id,
           keyset.Add(cipher, RandomBytes(deterministic ? 64 : 32), TinkKey::kTinkPrefix));
  return keyset.Serialize();
}

Result<std::string> Created(string_view key_type) { return WithNewPrimary({}, key_type); }

Result<std::string> Rotated(string_view bytes, string_view key_type) {
  TARN_TRY(Keyset keyset, Keyset::Parse(bytes));
  return WithNewPrimary(std::move(keyset), key_type);
}

Result<std::string> WithRawKey(string_view bytes, string_view key_type, string_view secret) {
  if (key_type != "AES_GCM" && key_type != "AES_CBC_PKCS") {
    return QueryError("Invalid key type {}; it must be AES_GCM or AES_CBC_PKCS", key_type);
  }
  TARN_TRY(Keyset keyset, Keyset::Parse(bytes));
  const Cipher cipher = key_type == "AES_GCM" ? Cipher::kAesGcm : Cipher::kAesCbc;
  TARN_TRY(const uint64_t id, keyset.Add(cipher, secret, TinkKey::kRawPrefix));
  if (keyset.keys.size() == 1) keyset.primary_id = id;
  return keyset.Serialize();
}

Result<int64_t> CountKeys(string_view bytes) {
  TARN_TRY(const Keyset keyset, Keyset::Parse(bytes));
  return keyset.keys.size();
}

Result<std::string> JsonOfKeyset(string_view bytes) {
  TARN_TRY(const Keyset keyset, Keyset::Parse(bytes));
  return keyset.ToJson();
}

Result<std::string> KeysetOfJson(string_view text) {
  TARN_TRY(const Keyset keyset, Keyset::FromJson(text));
  return keyset.Serialize();
}

}  // namespace

Result<Column> Encrypt(const KernelCall& call) { return RowKernel<Encrypted<false>>(call); }
Result<Column> Decrypt(const KernelCall& call) { return RowKernel<AppendDecrypted<false>>(call); }
Result<Column> DeterministicEncrypt(const KernelCall& call) {
  return RowKernel<Encrypted<true>>(call);
}
Result<Column> DeterministicDecrypt(const KernelCall& call) {
  return RowKernel<AppendDecrypted<true>>(call);
}
Result<Column> NewKeyset(const KernelCall& call) { return RowKernel<Created>(call); }
Result<Column> RotateKeyset(const KernelCall& call) { return RowKernel<Rotated>(call); }
Result<Column> AddKeyFromRawBytes(const KernelCall& call) { return RowKernel<WithRawKey>(call); }
Result<Column> KeysetLength(const KernelCall& call) { return RowKernel<CountKeys>(call); }
Result<Column> KeysetToJson(const KernelCall& call) { return RowKernel<JsonOfKeyset>(call); }
Result<Column> KeysetFromJson(const KernelCall& call) { return RowKernel<KeysetOfJson>(call); }

}  // namespace tarn::crypto_kernels
