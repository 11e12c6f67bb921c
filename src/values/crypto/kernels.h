// The kernels of the hash, encryption and keyset functions.
#pragma once

#include "values/kernel.h"

namespace tarn::crypto_kernels {

using Signature = Result<Column>(const KernelCall& call);

Signature Md5, Sha1, Sha256, Sha512, FarmFingerprint;

// Decryption to a STRING also checks that the plaintext is UTF-8.
Signature Encrypt, Decrypt, DeterministicEncrypt, DeterministicDecrypt;

Signature NewKeyset, RotateKeyset, AddKeyFromRawBytes, KeysetLength, KeysetToJson, KeysetFromJson;

}  // namespace tarn::crypto_kernels
