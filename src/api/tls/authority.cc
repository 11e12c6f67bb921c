#include "api/tls/authority.h"

#include <fcntl.h>
#include <openssl/x509v3.h>
#include <sys/file.h>

#include "api/http/transport.h"
#include "api/tls/openssl.h"
#include "base/file_system.h"
#include "base/system.h"

namespace tarn::api::tls {
namespace {

struct Identity {
  KeyPtr key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  std::unique_ptr<X509, Freer<X509_free>> certificate{X509_new()};

  std::string CertificatePem() const {
    return Written([&](BIO* out) { PEM_write_bio_X509(out, certificate.get()); });
  }
};

using Extensions = std::initializer_list<std::pair<int, std::string>>;

// With no `issuer` it signs itself.
Result<Identity> MakeIdentity(const std::string& name, const Identity* issuer,
                              Extensions extensions) {
  constexpr int kDays = 7300;
  Identity made;
  const Identity& signer = issuer == nullptr ? made : *issuer;
  X509* certificate = made.certificate.get();
  bool ok = made.key != nullptr && certificate != nullptr;
  ok =
      ok && X509_set_version(certificate, X509_VERSION_3) &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate),
                              std::stoull("1" + RandomHex(15), nullptr, 16)) &&
      X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr) &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), kDays, 0, nullptr) &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "O", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) &&
      X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) &&
      X509_set_pubkey(certificate, made.key.get());
  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, Freer<X509_EXTENSION_free>> extension(
        ok ? X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()) : nullptr);
    ok = extension != nullptr && X509_add_ext(certificate, extension.get(), -1);
  }
  if (ok && X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0) return made;
  return MakeError(Reason::kInternal, "Could not make a certificate: {}", LastFailure());
}

Status WriteServerIdentity(FileSystem& files, const std::string& path, const Identity& authority,
                           const std::string& names) {
  TARN_TRY(const Identity server, MakeIdentity("Tarn", &authority,
                                               {{NID_basic_constraints, "critical,CA:FALSE"},
                                                {NID_key_usage, "critical,digitalSignature"},
                                                {NID_ext_key_usage, "serverAuth"},
                                                {NID_authority_key_identifier, "keyid"},
                                                {NID_subject_alt_name, names}}));
  return ReplaceFile(files, path, server.CertificatePem() + PrivateKeyPem(*server.key));
}

Status Generate(FileSystem& files, const LocalAuthority& paths) {
  const std::string permitted = Format(
      "critical,permitted;DNS:localhost,permitted;DNS:{},permitted;IP:127.0.0.0/255.0.0.0,"
      "permitted;IP:::1/ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff",
      kStorageApiHost);
  TARN_TRY(const Identity authority,
           MakeIdentity("Tarn local authority " + RandomHex(8), nullptr,
                        {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                         {NID_key_usage, "critical,keyCertSign"},
                         {NID_subject_key_identifier, "hash"},
                         {NID_name_constraints, permitted}}));
  TARN_CHECK(WriteServerIdentity(files, paths.loopback, authority,
                                 "DNS:localhost,DNS:*.tarn.localhost,IP:127.0.0.1,IP:::1"));
  // Apart, since BoringSSL refuses a constrained certificate that holds an address.
  TARN_CHECK(
      WriteServerIdentity(files, paths.storage_api, authority, Format("DNS:{}", kStorageApiHost)));
  return ReplaceFile(files, paths.certificate, authority.CertificatePem());
}

}  // namespace

Result<LocalAuthority> OpenLocalAuthority(const std::string& data_dir) {
  const std::string folder = data_dir + "/tls";
  LocalAuthority paths{folder + "/ca.pem", folder + "/loopback.pem", folder + "/storage-api.pem"};
  const std::unique_ptr<FileSystem> files = MakeLocalFileSystem(true);
  TARN_CHECK(files->CreateFolders(folder));
  const http::Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (flock(lock.get(), LOCK_EX) != 0) return Invalid("Could not lock {}", folder);
  // The authority's certificate is written last, so it stands for all three.
  if (files->Open(paths.certificate).Is(Reason::kNotFound)) TARN_CHECK(Generate(*files, paths));
  return paths;
}

}  // namespace tarn::api::tls
