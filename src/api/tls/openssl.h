// Owning pointers to OpenSSL's objects, and their PEM text.
#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>

#include <memory>
#include <string>

#include "base/error.h"

namespace tarn::api::tls {

template <auto kFree>
struct Freer {
  void operator()(auto* object) const { kFree(object); }
};

using BioPtr = std::unique_ptr<BIO, Freer<BIO_free>>;
using KeyPtr = std::unique_ptr<EVP_PKEY, Freer<EVP_PKEY_free>>;

// What `write(BIO*)` writes.
std::string Written(const auto& write) {
  const BioPtr memory(BIO_new(BIO_s_mem()));
  write(memory.get());
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<size_t>(size)};
}

inline std::string PrivateKeyPem(const EVP_PKEY& key) {
  return Written([&](BIO* out) {
    PEM_write_bio_PrivateKey(out, &key, nullptr, nullptr, 0, nullptr, nullptr);
  });
}

// Why OpenSSL last failed on this thread.
inline std::string LastFailure() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason == nullptr ? "it cannot be read" : reason;
}

}  // namespace tarn::api::tls
