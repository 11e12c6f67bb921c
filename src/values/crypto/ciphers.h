// The ciphers of Tink's keys, on OpenSSL.
#pragma once

#include <string>
#include <string_view>

#include "values/crypto/keyset.h"

namespace tarn {

// Each appends to `out` and returns false, leaving anything there, if it fails. `secret` suits
// `cipher`. A ciphertext is a 12-byte nonce, the data and a 16-byte tag for GCM; a 16-byte IV and
// the data for SIV, which is deterministic, and for CBC, which only decrypts and checks nothing.
bool Seal(std::string& out, Cipher cipher, std::string_view secret, std::string_view plaintext,
          std::string_view additional_data);
bool Unseal(std::string& out, Cipher cipher, std::string_view secret, std::string_view ciphertext,
            std::string_view additional_data);

}  // namespace tarn
