#include "sql/functions/families.h"
#include "values/crypto/kernels.h"

namespace tarn::sql {
namespace {

namespace k = crypto_kernels;

constexpr Function kFunctions[] = {
    {"FARM_FINGERPRINT", "(STRING) -> INT64", k::FarmFingerprint},
    {"FARM_FINGERPRINT", "(BYTES) -> INT64", k::FarmFingerprint},
    {"MD5", "(STRING) -> BYTES", k::Md5},
    {"MD5", "(BYTES) -> BYTES", k::Md5},
    {"SHA1", "(STRING) -> BYTES", k::Sha1},
    {"SHA1", "(BYTES) -> BYTES", k::Sha1},
    {"SHA256", "(STRING) -> BYTES", k::Sha256},
    {"SHA256", "(BYTES) -> BYTES", k::Sha256},
    {"SHA512", "(STRING) -> BYTES", k::Sha512},
    {"SHA512", "(BYTES) -> BYTES", k::Sha512},
    {"AEAD.DECRYPT_BYTES", "(BYTES, BYTES, BYTES) -> BYTES", k::Decrypt},
    {"AEAD.DECRYPT_BYTES", "(BYTES, BYTES, STRING) -> BYTES", k::Decrypt},
    {"AEAD.DECRYPT_STRING", "(BYTES, BYTES, STRING) -> STRING", k::Decrypt, kKeepsCollation},
    {"AEAD.ENCRYPT", "(BYTES, STRING, STRING) -> BYTES", k::Encrypt, kVolatile},
    {"AEAD.ENCRYPT", "(BYTES, BYTES, BYTES) -> BYTES", k::Encrypt, kVolatile},
    {"DETERMINISTIC_DECRYPT_BYTES", "(BYTES, BYTES, BYTES) -> BYTES", k::DeterministicDecrypt},
    {"DETERMINISTIC_DECRYPT_BYTES", "(BYTES, BYTES, STRING) -> BYTES", k::DeterministicDecrypt},
    {"DETERMINISTIC_DECRYPT_STRING", "(BYTES, BYTES, STRING) -> STRING", k::DeterministicDecrypt,
     kKeepsCollation},
    {"DETERMINISTIC_ENCRYPT", "(BYTES, STRING, STRING) -> BYTES", k::DeterministicEncrypt},
    {"DETERMINISTIC_ENCRYPT", "(BYTES, BYTES, BYTES) -> BYTES", k::DeterministicEncrypt},
    {"KEYS.ADD_KEY_FROM_RAW_BYTES", "(BYTES, STRING, BYTES) -> BYTES", k::AddKeyFromRawBytes,
     kVolatile},
    {"KEYS.KEYSET_FROM_JSON", "(STRING) -> BYTES", k::KeysetFromJson},
    {"KEYS.KEYSET_LENGTH", "(BYTES) -> INT64", k::KeysetLength},
    {"KEYS.KEYSET_TO_JSON", "(BYTES) -> STRING", k::KeysetToJson},
    {"KEYS.NEW_KEYSET", "(STRING) -> BYTES", k::NewKeyset, kVolatile},
    {"KEYS.ROTATE_KEYSET", "(BYTES, STRING) -> BYTES", k::RotateKeyset, kVolatile},
};

}  // namespace

std::span<const Function> CryptoFunctions() { return kFunctions; }

}  // namespace tarn::sql
