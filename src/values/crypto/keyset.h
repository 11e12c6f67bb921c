// Tink's keysets: the message google.crypto.tink.Keyset, as bytes and as JSON.
// Failures are `invalidQuery` errors that never quote a key.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tarn {

enum class Cipher { kAesGcm, kAesSiv, kAesCbc, kOther };

struct TinkKey {
  // The values that Tink's enums give these.
  static constexpr uint64_t kSymmetric = 1;
  static constexpr uint64_t kEnabled = 1;
  static constexpr uint64_t kTinkPrefix = 1;
  static constexpr uint64_t kRawPrefix = 3;

  Cipher cipher() const;
  // The AES key in `value`. Fails unless it suits cipher().
  Result<std::string> Secret() const;
  // What this key's ciphertexts start with: a version and the id, or nothing.
  std::string Prefix() const;

  std::string type_url;
  std::string value;  // a message of that type
  uint64_t material_type = 0;
  uint64_t status = 0;
  uint64_t id = 0;
  uint64_t prefix_type = 0;
};

struct Keyset {
  static Result<Keyset> Parse(std::string_view bytes);
  static Result<Keyset> FromJson(std::string_view text);
  std::string Serialize() const;
  std::string ToJson() const;

  // Adds an enabled key under a new id, which it returns. Fails if `secret` does not suit `cipher`.
  Result<uint64_t> Add(Cipher cipher, std::string_view secret, uint64_t prefix_type);
  // Fails unless exactly one enabled key has the primary id.
  Result<const TinkKey*> Primary() const;

  uint64_t primary_id = 0;
  std::vector<TinkKey> keys;
};

}  // namespace tarn
