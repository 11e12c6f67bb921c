// `tarn env`: the variables and files that point Google's clients at Tarn and nowhere else.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "api/auth/identity.h"
#include "api/tls/authority.h"
#include "base/system.h"
#include "cli/client.h"
#include "cli/terminal.h"

namespace tarn::cli {
namespace {

constexpr Micros kTokenLifetime = 90 * kDay;

// gcloud's names for the APIs that it is told to call on Tarn, served or not: one that is not
// served then fails at once. It sends any other to a name under the universe domain.
constexpr std::string_view kApis =
    "ACCESSCONTEXTMANAGER CLOUDIDENTITY CLOUDQUOTAS TRANSFER "
    "BIGQUERY BIGQUERYDATATRANSFER CLOUDASSET CLOUDBILLING CLOUDBUILD CLOUDFUNCTIONS CLOUDKMS "
    "CLOUDRESOURCEMANAGER CLOUDSCHEDULER COMPOSER DATACATALOG DATALINEAGE RECOMMENDER DATAFLOW "
    "DATAPROC EVENTARC IAM "
    "IAMCREDENTIALS LOGGING MONITORING PUBSUB RUN SECRETMANAGER SERVICEUSAGE";

// The names that Terraform's provider has for the APIs that Tarn serves, with their paths.
constexpr std::string_view kProviderApis =
    "ACCESS_CONTEXT_MANAGER:v1 BIG_QUERY:bigquery/v2 BIGQUERY_CONNECTION:v1 BIGQUERY_DATAPOLICY:v1 "
    "BIGQUERY_DATA_TRANSFER:v1 BIGQUERY_RESERVATION:v1 CLOUD_BILLING:v1 CLOUD_IDENTITY:v1 "
    "CLOUDFUNCTIONS2:v2 COMPOSER:v1 DATA_CATALOG:v1 DATAFLOW:v1b3 DATAPROC:v1 IAM:v1 IAM_BETA:v1 "
    "IAM_CREDENTIALS:v1 LOGGING:v2 RESOURCE_MANAGER:v1 SECRET_MANAGER:v1 SERVICE_USAGE:v1 "
    "STORAGE:storage/v1 STORAGE_TRANSFER:v1";

// No value means that the variable is unset.
using Variables = std::map<std::string, std::optional<std::string>>;

class Environment {
 public:
  explicit Environment(const Client& client)
      : client_(client),
        url_(client.server().Url()),
        token_(client.Token(kTokenLifetime)),
        folder_(Format("{}/clients/{}", client.server().data_dir, client.member())) {
    std::ranges::replace(folder_.end() - std::ssize(client.member()), folder_.end(), ':', '-');
  }

  // `gcloud config set project` lasts until another project is asked for.
  Status WriteFiles(bool project_given) {
    TARN_TRY(const auto authority, api::tls::OpenLocalAuthority(client_.server().data_dir));
    authority_ = authority.certificate;
    TARN_CHECK(files_->CreateFolders(folder_ + "/gcloud/configurations"));
    const Result<std::string> last_project = ReadWholeFile(*files_, folder_ + "/project");
    if (project_given || !last_project.ok() || *last_project != client_.project()) {
      TARN_CHECK(Write("gcloud/configurations/config_default",
                       Format("[core]\nproject = {}\naccount = {}\n", client_.project(),
                              catalog::Caller{client_.member()}.email())));
      TARN_CHECK(Write("gcloud/active_config", "default"));
      TARN_CHECK(Write("project", client_.project()));
    }
    // gcloud looks for a metadata server unless this file says lately that there is none.
    TARN_CHECK(Write("gcloud/gce", "False"));
    const timespec far_off{.tv_sec = (Clock().Now() + 3650 * kDay) / kSecond};
    const std::array times = {far_off, far_off};
    utimensat(AT_FDCWD, (folder_ + "/gcloud/gce").c_str(), times.data(), 0);
    TARN_CHECK(Write("token", token_));
    TARN_CHECK(Write("bigqueryrc", ""));
    TARN_CHECK(Write("boto", BotoConfiguration()));
    return Write("adc.json", ToText(JsonObject{{"type", "external_account_authorized_user"},
                                               {"audience", "tarn"},
                                               {"token_url", url_ + "/token"},
                                               {"refresh_token", token_},
                                               {"client_id", "tarn"},
                                               {"client_secret", "tarn"}}));
  }

  Variables ToVariables() const {
    Variables variables = Inherited();
    AddForCommandLineTools(variables);
    AddForLibraries(variables);
    AddForTerraform(variables);
    for (const char* name : {"no_proxy", "NO_PROXY"}) variables[name] = ProxyExemptions();
    return variables;
  }

 private:
  // Other shells may be reading or writing the same file.
  Status Write(std::string_view name, std::string_view text) {
    const std::string path = Format("{}/{}", folder_, name);
    const std::string draft = Format("{}/{}.new", folder_, RandomHex(12));
    TARN_TRY(const auto file, files_->Create(draft));
    TARN_CHECK(file->Append(text));
    return files_->Rename(draft, path);
  }

  std::string BotoConfiguration() const {
    return Format(
        "[Credentials]\ngs_json_host = {0}\ngs_json_port = {1}\ngs_host = {0}\ngs_port = {1}\n"
        "gs_oauth2_refresh_token = {2}\n"
        "[OAuth2]\nprovider_token_uri = {3}/token\n"
        "[Boto]\nca_certificates_file = {5}\n"
        "[GSUtil]\nstate_dir = {4}/gsutil\nsoftware_update_check_period = 0\n",
        client_.server().host, client_.server().port, token_, url_, folder_, authority_);
  }

  // Settings of the user's own that would outrank Tarn's.
  static Variables Inherited() {
    Variables variables;
    for (const char* name : {"GOOGLE_CLOUD_UNIVERSE_DOMAIN", "GCLOUD_PROJECT",
                             "GOOGLE_CLOUD_QUOTA_PROJECT", "API_ENDPOINT_OVERRIDE"}) {
      variables[name];
    }
    const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view name = Split(*entry, '=').front();
      const bool about_the_tools = name.find("PYTHON") != std::string_view::npos ||
                                   name == "CLOUDSDK_ROOT_DIR" ||
                                   name == "CLOUDSDK_CORE_DISABLE_PROMPTS";
      if (name.starts_with("CLOUDSDK_") && !about_the_tools && std::ranges::all_of(name, in_name)) {
        variables[std::string(name)];
      }
    }
    return variables;
  }

  void AddForCommandLineTools(Variables& variables) const {
    variables["CLOUDSDK_CONFIG"] = folder_ + "/gcloud";
    variables["BIGQUERYRC"] = folder_ + "/bigqueryrc";
    variables["BOTO_CONFIG"] = folder_ + "/boto";
    variables["CLOUDSDK_AUTH_ACCESS_TOKEN_FILE"] = folder_ + "/token";
    variables["CLOUDSDK_AUTH_TOKEN_HOST"] = url_ + "/token";
    variables["CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"] = url_ + "/storage/v1/";
    for (const std::string_view api : Split(kApis, ' ')) {
      variables[Format("CLOUDSDK_API_ENDPOINT_OVERRIDES_{}", api)] = url_ + "/";
    }
    variables["CLOUDSDK_CORE_UNIVERSE_DOMAIN"] = "tarn.localhost";
    variables["CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE"] = authority_;
    variables["CLOUDSDK_PROXY_TYPE"] = "http";
    variables["CLOUDSDK_PROXY_ADDRESS"] = client_.server().host;
    variables["CLOUDSDK_PROXY_PORT"] = std::to_string(client_.server().port);
    variables["CLOUDSDK_CORE_DISABLE_USAGE_REPORTING"] = "true";
    variables["CLOUDSDK_SURVEY_DISABLE_PROMPTS"] = "true";
    variables["CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK"] = "true";
    variables["CLOUDSDK_CORE_CHECK_GCE_METADATA"] = "false";
  }

  void AddForLibraries(Variables& variables) const {
    // Some libraries send no token to an emulator, so the endpoint itself says who is calling,
    // unless a request with no token is the right member's anyway.
    const bool implied = client_.member() == catalog::kOwnerMember &&
                         api::http::IsLoopbackHost(client_.server().host);
    const std::string endpoint =
        implied ? url_ : Format("{}{}{}", url_, api::kBoundEndpointPrefix, token_);
    variables["BIGQUERY_EMULATOR_HOST"] = endpoint;
    variables["STORAGE_EMULATOR_HOST"] = endpoint;
    variables["GOOGLE_CLOUD_PROJECT"] = client_.project();
    variables["GOOGLE_APPLICATION_CREDENTIALS"] = folder_ + "/adc.json";
    variables["grpc_proxy"] = url_;
    // Without it gRPC goes by `no_proxy`, which might exempt Google's hosts.
    variables["no_grpc_proxy"] = client_.server().host + ",localhost";
    variables["TARN_GRPC_ENDPOINT"] =
        api::http::JoinAuthority(client_.server().host, client_.server().grpc_port);
    variables["GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"] = authority_;
    variables["NO_GCE_CHECK"] = "true";
    variables["METADATA_SERVER_DETECTION"] = "none";
    for (const char* name : {"GCE_METADATA_ROOT", "GCE_METADATA_HOST", "GCE_METADATA_IP"}) {
      variables[name] = api::http::JoinAuthority(client_.server().host, client_.server().port);
    }
  }

  void AddForTerraform(Variables& variables) const {
    for (const std::string_view api : Split(kProviderApis, ' ')) {
      const std::vector<std::string_view> parts = Split(api, ':');
      variables[Format("GOOGLE_{}_CUSTOM_ENDPOINT", parts[0])] = Format("{}/{}/", url_, parts[1]);
    }
    variables["GOOGLE_OAUTH_ACCESS_TOKEN"] = token_;
    for (const char* outranking :
         {"GOOGLE_PROJECT", "GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON",
          "GCLOUD_KEYFILE_JSON", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"}) {
      variables[outranking] = std::nullopt;
    }
  }

  std::string ProxyExemptions() const {
    const char* current = std::getenv("no_proxy");
    if (current == nullptr) current = std::getenv("NO_PROXY");
    const std::string& host = client_.server().host;
    if (current == nullptr || *current == '\0') return host;
    const bool listed = std::ranges::count(Split(current, ','), host) != 0;
    return listed || std::string_view(current) == "*" ? current : Format("{},{}", current, host);
  }

  const Client& client_;
  const std::string url_;
  const std::string token_;
  std::string folder_;
  std::string authority_;  // the only one that gRPC clients and gsutil then trust
  const std::unique_ptr<FileSystem> files_ = MakeLocalFileSystem(false);
};

}  // namespace

Status PrintEnvironment(const ClientOptions& client, bool as_json) {
  TARN_TRY(const Client found, Client::Find(client));
  Environment environment(found);
  TARN_CHECK(environment.WriteFiles(!client.project.empty()));
  JsonObject json;
  std::string script;
  for (const auto& [name, value] : environment.ToVariables()) {
    json[name] = value ? Json(*value) : Json();
    // The semicolons let an unquoted `eval $(tarn env)` work too.
    script += value ? Format("export {}={};\n", name, QuoteForShell(*value))
                    : Format("unset {};\n", name);
  }
  Print(as_json ? ToText(json) + "\n" : script);
  return Ok();
}

}  // namespace tarn::cli
