#include "api/auth/key_files.h"

#include "api/resource_routes.h"
#include "api/tls/openssl.h"
#include "base/system.h"
#include "catalog/governance/kinds.h"
#include "catalog/names.h"

namespace tarn::api {
namespace {

using catalog::ResourcePtr;

constexpr Micros kLongestAssertion = kHour + 5 * kMinute;  // with room for clocks that differ

const catalog::Kind kKeyKind{"Service account key", "iam.serviceAccountKeys",
                             "publicKeyData keyAlgorithm keyOrigin keyType validAfterTime "
                             "validBeforeTime"};
const ResourceStyle kKeys{kKeyKind, "keys"};

JsonObject KeyFile(const Call& call, const catalog::Resource& account, std::string_view id,
                   const EVP_PKEY& key) {
  // Not `base_url`, which may hold the token of whoever asked for the key.
  const std::string token_uri = Format("{}://{}/token", call.request.scheme, call.request.host);
  return {{"type", "service_account"},    {"project_id", StringAt(account.document, "projectId")},
          {"private_key_id", id},         {"private_key", tls::PrivateKeyPem(key)},
          {"client_email", account.id()}, {"client_id", StringAt(account.document, "uniqueId")},
          {"auth_uri", token_uri},        {"token_uri", token_uri}};
}

Result<Response> CreateKey(Call& call) {
  TARN_TRY(const std::string collection, NameInPath(call));
  const std::string owner = collection.substr(0, collection.rfind('/'));
  TARN_CHECK(call.services.access.Check(call.caller, "iam.serviceAccountKeys.create", owner));
  TARN_TRY(const ResourcePtr account,
           RegistryOf(call).Get(call.caller, catalog::kServiceAccountKind, owner));
  TARN_TRY(const JsonObject body, call.BodyJson());
  if (StringAt(body, "privateKeyType") == "TYPE_PKCS12_FILE" ||
      StringAt(body, "keyAlgorithm") == "KEY_ALG_RSA_1024") {
    return NotImplemented("keys other than 2,048-bit RSA in a JSON file");
  }
  const tls::KeyPtr key(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", size_t{2048}));
  if (!key) return MakeError(Reason::kInternal, "Could not make a key: {}", tls::LastFailure());
  const std::string id = RandomHex(40);
  const std::string public_key =
      tls::Written([&](BIO* out) { PEM_write_bio_PUBKEY(out, key.get()); });
  TARN_TRY(const ResourcePtr created,
           RegistryOf(call).Create(call.caller, kKeyKind, collection, id,
                                   {{"publicKeyData", ToBase64(public_key)},
                                    {"keyAlgorithm", "KEY_ALG_RSA_2048"},
                                    {"keyOrigin", "GOOGLE_PROVIDED"},
                                    {"keyType", "USER_MANAGED"},
                                    {"validAfterTime", FormatRfc3339(Clock().Now())},
                                    {"validBeforeTime", "9999-12-31T23:59:59Z"}}));
  JsonObject answer = ResourceJson(*created);
  answer["privateKeyType"] = "TYPE_GOOGLE_CREDENTIALS_FILE";
  answer["privateKeyData"] = ToBase64(ToText(KeyFile(call, *account, id, *key)));
  return JsonResponse(answer);
}

bool IsSignedBy(const catalog::Resource& key, std::string_view text, std::string_view signature) {
  const std::string pem = FromBase64(StringAt(key.document, "publicKeyData")).value_or("");
  const tls::BioPtr source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  const tls::KeyPtr parsed(PEM_read_bio_PUBKEY(source.get(), nullptr, nullptr, nullptr));
  const std::unique_ptr<EVP_MD_CTX, tls::Freer<EVP_MD_CTX_free>> check(EVP_MD_CTX_new());
  const auto bytes = [](std::string_view view) {
    return reinterpret_cast<const unsigned char*>(view.begin());
  };
  const bool valid =
      parsed != nullptr && check != nullptr &&
      EVP_DigestVerifyInit(check.get(), nullptr, EVP_sha256(), nullptr, parsed.get()) == 1 &&
      EVP_DigestVerify(check.get(), bytes(signature), signature.size(), bytes(text), text.size()) ==
          1;
  ERR_clear_error();
  return valid;
}

constexpr Route kRoutes[] = {
    {"POST", "", &CreateKey},
    {"GET", "", &Styled<ListResources, kKeys>},
    {"GET", "/{id}", &Styled<GetResource, kKeys>},
    {"DELETE", "/{id}", &Styled<DeleteResource, kKeys>},
};

}  // namespace

void AddKeyRoutes(Router& router) {
  router.Add("/v1/projects/{project}/serviceAccounts/{account}/keys", kRoutes,
             &PromptErrorResponse);
}

bool IsSignedByAccount(const catalog::ResourceStore& resources, std::string_view email,
                       std::string_view text, std::string_view signature) {
  const ResourcePtr account = resources.Get(catalog::ServiceAccountResource(email));
  // A key that is older than its account belonged to a deleted one of the same name.
  const auto fits = [&](const catalog::Resource& key) {
    return key.created >= account->created && IsSignedBy(key, text, signature);
  };
  return account != nullptr && account->id() == email && !BoolAt(account->document, "disabled") &&
         !resources.List(account->name + "/keys", {}, fits).items.empty();
}

// The audience is not checked: clients name Google's endpoint whatever `token_uri` says.
Result<std::string> VerifyAssertion(const catalog::ResourceStore& resources,
                                    std::string_view assertion) {
  const auto refuse = [](std::string_view why) {
    return MakeError(Reason::kUnauthenticated, "Invalid JWT: {}", why);
  };
  const std::vector<std::string_view> parts = Split(assertion, '.');
  if (parts.size() != 3) return refuse("it does not have three parts");
  TARN_TRY(const JsonObject claims, ParseJsonObject(FromBase64(parts[1]).value_or("")));
  const std::string_view email = StringAt(claims, "iss");
  const std::string signature = FromBase64(parts[2]).value_or("");
  if (!IsSignedByAccount(resources, email, assertion.substr(0, assertion.rfind('.')), signature)) {
    return refuse("it is not signed by a key of an enabled service account");
  }
  const int64_t now = Clock().Now() / kSecond;
  const int64_t expires = IntegerAt(claims, "exp");
  if (expires <= now || expires > now + kLongestAssertion / kSecond) {
    return refuse("it must expire within the next hour");
  }
  if (Find(claims, "target_audience") != nullptr) return NotImplemented("ID tokens");
  if (const std::string_view subject = StringAt(claims, "sub");
      !subject.empty() && subject != email) {
    return NotImplemented("domain-wide delegation");
  }
  return Format("serviceAccount:{}", email);
}

}  // namespace tarn::api
