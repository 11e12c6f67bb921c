#include "api/tls/terminator.h"

#include <openssl/ssl.h>
#include <poll.h>

#include <mutex>

#include "api/tls/authority.h"
#include "api/tls/openssl.h"

namespace tarn::api::tls {
namespace {

using ContextPtr = std::unique_ptr<SSL_CTX, Freer<SSL_CTX_free>>;

class TlsTransport final : public http::Transport {
 public:
  TlsTransport(int socket, SSL* session, Protocol protocol)
      : Transport(socket), session_(session), protocol_(protocol) {
    SSL_set_fd(session, socket);
    SSL_set_app_data(session, this);
    SSL_set_accept_state(session);
  }
  ~TlsTransport() override {
    if (!failed_ && SSL_is_init_finished(session_.get()) != 0) SSL_shutdown(session_.get());
    ERR_clear_error();
  }

  Protocol protocol() const { return protocol_; }

  Result<size_t> TryRead(std::span<char> into) override {
    while (true) {
      size_t count = 0;
      ERR_clear_error();
      if (SSL_read_ex(session_.get(), into.data(), into.size(), &count) == 1) return count;
      TARN_TRY(const short awaited, Awaited());
      if (awaited == POLLIN) return 0;
      TARN_CHECK(http::AwaitSocket(socket(), awaited, http::kStallTimeout));
    }
  }

  bool HasBuffered() const override { return SSL_pending(session_.get()) > 0; }

  Status Write(std::string_view first, std::string_view second) override {
    for (const std::string_view bytes : {first, second}) {
      ERR_clear_error();
      for (size_t count = 0; !bytes.empty() && SSL_write_ex(session_.get(), bytes.data(),
                                                            bytes.size(), &count) != 1;) {
        TARN_TRY(const short awaited, Awaited());
        TARN_CHECK(http::AwaitSocket(socket(), awaited, http::kStallTimeout));
      }
    }
    return Ok();
  }

 private:
  // What the call that has just failed is waiting for.
  Result<short> Awaited() {
    const int code = SSL_get_error(session_.get(), 0);
    if (code == SSL_ERROR_WANT_READ) return POLLIN;
    if (code == SSL_ERROR_WANT_WRITE) return POLLOUT;
    failed_ = true;
    return MakeError(Reason::kStopped, "The connection was closed");
  }

  std::unique_ptr<SSL, Freer<SSL_free>> session_;
  Protocol protocol_;
  bool failed_ = false;
};

int ChooseProtocol(SSL* session, const unsigned char** chosen, unsigned char* length,
                   const unsigned char* offered, unsigned offered_length, void* /*unused*/) {
  const auto& transport = *static_cast<const TlsTransport*>(SSL_get_app_data(session));
  const std::string_view own = transport.protocol() == Protocol::kGrpc ? "\2h2" : "\10http/1.1";
  const int found = SSL_select_next_proto(const_cast<unsigned char**>(chosen), length,
                                          reinterpret_cast<const unsigned char*>(own.data()),
                                          own.size(), offered, offered_length);
  return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

Result<ContextPtr> LoadContext(const std::string& chain, const std::string& key) {
  ContextPtr context(SSL_CTX_new(TLS_server_method()));
  if (context == nullptr || SSL_CTX_use_certificate_chain_file(context.get(), chain.c_str()) != 1) {
    return Invalid("Cannot use the certificate in {}: {}", chain, LastFailure());
  }
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_PrivateKey_file(context.get(), key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return Invalid("Cannot use the key in {}: {}", key, LastFailure());
  }
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_alpn_select_cb(context.get(), &ChooseProtocol, nullptr);
  return context;
}

}  // namespace

struct Terminator::Impl {
  Result<SSL_CTX*> ContextFor(Protocol protocol, bool tunnelled) {
    if (own != nullptr && !tunnelled) return own.get();
    const std::lock_guard lock(mutex);
    if (loopback == nullptr) {
      TARN_TRY(const LocalAuthority files, OpenLocalAuthority(data_dir));
      TARN_TRY(storage_api, LoadContext(files.storage_api, files.storage_api));
      TARN_TRY(loopback, LoadContext(files.loopback, files.loopback));
    }
    return (tunnelled && protocol == Protocol::kGrpc ? storage_api : loopback).get();
  }

  std::string data_dir;
  ContextPtr own;
  std::mutex mutex;
  ContextPtr loopback;
  ContextPtr storage_api;
};

Result<std::unique_ptr<Terminator>> Terminator::Open(std::string data_dir,
                                                     const OwnCertificate& own) {
  auto impl = std::make_unique<Impl>();
  impl->data_dir = std::move(data_dir);
  if (!own.chain.empty()) {
    TARN_TRY(impl->own, LoadContext(own.chain, own.key.empty() ? own.chain : own.key));
  }
  return std::unique_ptr<Terminator>(new Terminator(std::move(impl)));
}

Terminator::Terminator(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Terminator::~Terminator() = default;

Result<std::unique_ptr<http::Transport>> Terminator::Secure(int socket, Protocol protocol,
                                                            bool tunnelled) {
  TARN_TRY(SSL_CTX * context, impl_->ContextFor(protocol, tunnelled));
  SSL* session = SSL_new(context);
  if (session == nullptr) return MakeError(Reason::kResourcesExceeded, "Out of memory");
  return std::make_unique<TlsTransport>(socket, session, protocol);
}

}  // namespace tarn::api::tls
