#include "services/functions/instance.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "base/system.h"
#include "services/functions/function_log.h"
#include "services/functions/zip.h"
#include "services/secrets/secrets.h"
#include "storage/data_directory.h"

namespace tarn {
extern const std::string_view kPythonHost, kPythonFramework, kNodeHost, kNodeFramework;
}

namespace tarn::services {
namespace {

constexpr Micros kBuildTimeout = 20 * kMinute;
constexpr Micros kStartTimeout = 4 * kMinute;
constexpr Micros kLongestLife = kDay;  // well within that of its token

// Keeps the end of what a process prints, to explain its failure.
class Tail {
 public:
  void Add(std::string_view lines) {
    constexpr size_t kLength = 2000;
    text_ += lines;
    if (text_.size() > kLength) text_.erase(0, text_.find('\n', text_.size() - kLength) + 1);
  }

  Status Explain(const Status& status, std::string_view what) const {
    if (status.ok() || status.Is(Reason::kStopped)) return status;
    return Invalid("{}. {}.\n{}", what, status.error().message,
                   IsValidUtf8(text_) ? TrimSpace(text_) : "");
  }

 private:
  std::string text_;
};

Variables ServerVariables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::string Setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? fallback : value;
}

Status WriteFile(FileSystem& files, const std::string& path, std::string_view bytes) {
  TARN_CHECK(files.CreateFolders(path.substr(0, path.rfind('/'))));
  TARN_TRY(const auto file, files.Create(path));
  return file->Append(bytes);
}

// What `tarn env` gives for the function's account, with null for a variable to unset.
Result<JsonObject> ClientVariables(const jobs::Services& services,
                                   const FunctionDefinition& function,
                                   const std::atomic<bool>& cancelled) {
  TARN_TRY(const auto command,
           ChildProcess::Start(
               {{"/proc/self/exe", "env", "--json", "--as=" + function.member(),
                 "--project=" + function.project, "--data-dir=" + services.directory.path()},
                {},
                "."}));
  std::string json;
  Tail errors;
  const auto print = [&](std::string_view lines, bool is_error) {
    is_error ? errors.Add(lines) : void(json += lines);
  };
  TARN_CHECK(
      errors.Explain(command->Finish({.timeout = kMinute, .cancelled = cancelled, .print = print}),
                     "The function's clients cannot be pointed at Tarn"));
  return ParseJsonObject(json);
}

std::string Encode(const FunctionRequest& request) {
  JsonArray headers;
  for (const auto& [name, value] : request.headers) {
    if (IsValidUtf8(value)) headers.emplace_back(JsonArray{name, value});
  }
  JsonObject json{
      {"method", request.method}, {"target", request.target}, {"body", ToBase64(request.body)}};
  json["headers"] = std::move(headers);
  return ToText(json) + "\n";
}

Result<FunctionResponse> Decode(std::string_view line) {
  TARN_TRY(const JsonObject json, ParseJsonObject(line));
  const int64_t status = IntegerAt(json, "status");
  std::optional<std::string> body = FromBase64(StringAt(json, "body"));
  if (status < 200 || status > 599 || !body) return Invalid("The response is malformed");
  FunctionResponse response{.status = static_cast<int>(status), .body = *std::move(body)};
  for (const Json& header : ArrayAt(json, "headers")) {
    const JsonArray* pair = header.if_array();
    if (pair != nullptr && pair->size() == 2 && pair->front().is_string() &&
        pair->back().is_string()) {
      response.headers.emplace_back(pair->front().as_string(), pair->back().as_string());
    }
  }
  return response;
}

}  // namespace

std::string SourceKey(std::string_view function) { return Format("functions/source/{}", function); }

std::string Revision::Root(const jobs::Services& services) {
  std::error_code ignored;
  return std::filesystem::absolute(services.directory.path() + "/functions", ignored);
}

Revision::Revision(jobs::Services& services, const catalog::Resource& function)
    : services_(services),
      definition_(function),
      folder_(Root(services) + "/" + definition_.revision) {}

// Thousands of installed files take seconds to remove, and nothing need wait for that.
Revision::~Revision() {
  if (kept_) return;
  std::thread([folder = folder_] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }).detach();
}

Status Revision::Prepare(const std::atomic<bool>& cancelled,
                         std::optional<std::string_view> archive) {
  const std::lock_guard lock(mutex_);
  if (prepared_) return Ok();
  std::optional<std::string> stored;
  if (!archive) {
    TARN_TRY(stored, services_.meta.Get(SourceKey(definition_.name)));
    if (!stored) return MakeError(Reason::kStopped, "The function was deleted");
  }
  TARN_CHECK(Unpack(archive ? *archive : *stored));
  TARN_TRY(const auto builder, ChildProcess::Start([&] {
             ChildProcess::Command command = HostCommand("build");
             command.environment = definition_.build_variables;
             command.environment.merge(ServerVariables());
             return command;
           }()));
  Tail output;
  const auto print = [&](std::string_view lines, bool /*is_error*/) { output.Add(lines); };
  TARN_CHECK(output.Explain(
      builder->Finish({.timeout = kBuildTimeout, .cancelled = cancelled, .print = print}),
      "Build failed"));
  prepared_ = true;
  return Ok();
}

// Nothing is synced, since the next process unpacks it again.
Status Revision::Unpack(std::string_view archive) const {
  TARN_TRY(const std::vector<ZipEntry> entries, Unzip(archive));
  const std::unique_ptr<FileSystem> files = MakeLocalFileSystem(false);
  TARN_CHECK(files->CreateFolders(folder_ + "/source"));
  for (const ZipEntry& entry : entries) {
    const std::string path = Format("{}/source/{}", folder_, entry.path);
    if (!WriteFile(*files, path, entry.bytes).ok()) return Invalid("Cannot unpack {}", entry.path);
    if (entry.executable) chmod(path.c_str(), S_IRWXU);
  }
  if (definition_.is_python) {
    TARN_CHECK(WriteFile(*files, folder_ + "/host/functions_framework.py", kPythonFramework));
    return WriteFile(*files, folder_ + "/host/host.py", kPythonHost);
  }
  TARN_CHECK(WriteFile(*files, folder_ + "/host/framework.cjs", kNodeFramework));
  return WriteFile(*files, folder_ + "/host/host.cjs", kNodeHost);
}

ChildProcess::Command Revision::HostCommand(std::string_view action) const {
  const bool python = definition_.is_python;
  return {{python ? Setting("TARN_PYTHON", "python3") : Setting("TARN_NODE", "node"),
           folder_ + (python ? "/host/host.py" : "/host/host.cjs"), std::string(action)},
          {},
          folder_ + "/source"};
}

Result<std::unique_ptr<Instance>> Instance::Start(jobs::Services& services,
                                                  std::shared_ptr<Revision> revision,
                                                  const std::atomic<bool>& cancelled) {
  std::unique_ptr<Instance> instance(new Instance(services, std::move(revision), cancelled));
  const Status status = instance->Load();
  if (status.ok()) return instance;
  if (!status.Is(Reason::kStopped)) {
    const std::string_view summary = Split(status.error().message, '\n').front();
    FunctionLog(services, instance->revision_->definition()).Failure(summary);
  }
  return status;
}

Status Instance::Load() {
  const FunctionDefinition& function = revision_->definition();
  TARN_CHECK(revision_->Prepare(cancelled_));
  ChildProcess::Command command = revision_->HostCommand("serve");
  TARN_TRY(command.environment, Environment());
  TARN_TRY(process_, ChildProcess::Start(command));
  FunctionLog log(services_, function);
  Tail output;
  const auto print = [&](std::string_view lines, bool is_error) {
    log.Printed(lines, is_error);
    output.Add(lines);
  };
  return output.Explain(
      process_->Exchange({}, {kStartTimeout, function.memory_limit, cancelled_, print}).status(),
      "The function failed to start");
}

// Nothing of the server's own environment but what finds programs, lest it hold credentials.
Result<Variables> Instance::Environment() const {
  const FunctionDefinition& function = revision_->definition();
  Variables variables = function.variables;
  for (const auto& [name, version] : function.secrets) {
    TARN_TRY(const auto secret, secrets::AccessVersion(services_, {function.member()}, version));
    if (secret.data.find('\0') != std::string::npos) {
      return Invalid("The secret {} holds a zero byte, which a variable cannot", secret.version);
    }
    variables[name] = secret.data;
  }
  variables.insert({{"PATH", Setting("PATH", "/usr/bin:/bin")},
                    {"HOME", Setting("HOME", "/")},
                    {"LANG", "C.UTF-8"},
                    {"TZ", "UTC"},
                    {"PYTHONUNBUFFERED", "1"},
                    {"GOOGLE_CLOUD_PROJECT", function.project},
                    {"FUNCTION_TARGET", function.entry_point},
                    {"FUNCTION_SIGNATURE_TYPE", function.is_http() ? "http" : "event"},
                    {"K_SERVICE", function.service},
                    {"K_REVISION", function.revision}});
  TARN_TRY(JsonObject routing, ClientVariables(services_, function, cancelled_));
  routing.erase("GOOGLE_CLOUD_PROJECT");
  for (const auto& [name, value] : routing) {
    variables.erase(name);
    if (value.is_string()) variables[name] = value.as_string();
  }
  return variables;
}

bool Instance::CanServe(const Revision& revision) {
  return process_ != nullptr && !process_->HasEnded() && revision_.get() == &revision &&
         SteadyNow() - started_ < kLongestLife;
}

Result<FunctionResponse> Instance::Invoke(const FunctionRequest& request) {
  const FunctionDefinition& function = revision_->definition();
  FunctionLog log(services_, function, RandomHex(12));
  const auto print = [&](std::string_view lines, bool is_error) { log.Printed(lines, is_error); };
  const Result<std::string> reply = process_->Exchange(
      Encode(request), {function.timeout, function.memory_limit, cancelled_, print});
  Result<FunctionResponse> response = reply.ok() ? Decode(*reply) : reply.status();
  if (!response.ok()) {
    process_.reset();
    if (!response.Is(Reason::kStopped)) log.Failure(response.error().message);
  }
  return response;
}

}  // namespace tarn::services
