// A function's code on disk, and the processes that run it.
//
// A host program (runtime/) loads the code and talks on its descriptor 3, a line of JSON at a time.
// It says `{}` once it is ready. It then answers each {method, target, headers, body} with
// {status, headers, body}, where headers are pairs and a body is base64.
#pragma once

#include <mutex>
#include <optional>

#include "jobs/services.h"
#include "services/engines/child_process.h"
#include "services/functions/definition.h"
#include "services/functions/runtimes.h"

namespace tarn::services {

using HeaderList = std::vector<std::pair<std::string, std::string>>;

struct FunctionRequest {
  std::string method = "POST";
  std::string target = "/";  // the path and the query, percent-encoded
  HeaderList headers;
  std::string body;
};

struct FunctionResponse {
  int status = 200;
  HeaderList headers;
  std::string body;
};

// What a caller is told: why a function failed is for its log.
FunctionResponse AsHttp(Result<FunctionResponse> result);

// Where the MetaStore holds the archive of the function with this name.
std::string SourceKey(std::string_view function);

// One deployment of a function. Its folder can be made again from its archive. Thread-safe.
class Revision {
 public:
  Revision(jobs::Services& services, const catalog::Resource& function);
  // Removes the folder, unless it is kept.
  ~Revision();

  // The folder that has a folder for each revision.
  static std::string Root(const jobs::Services& services);

  const FunctionDefinition& definition() const { return definition_; }
  void set_kept(bool kept) { kept_ = kept; }

  // Once in this process, unpacks the source and installs what it needs. The archive is the stored
  // one if none is given. A failure quotes the end of what the installer printed.
  Status Prepare(const std::atomic<bool>& cancelled, std::optional<std::string_view> archive = {});
  // The host program's command, with `action` "build" or "serve".
  ChildProcess::Command HostCommand(std::string_view action, Variables environment) const;

 private:
  Status Unpack(std::string_view archive) const;

  jobs::Services& services_;
  const FunctionDefinition definition_;
  const std::string folder_;
  std::atomic<bool> kept_ = false;
  std::mutex mutex_;
  bool prepared_ = false;
  Interpreter interpreter_;  // set once it is prepared
};

// A process that serves one request at a time, and logs what it prints. For the thread that
// started it only.
class Instance {
 public:
  // Waits until the code has loaded. A failure quotes the end of what it printed.
  static Result<std::unique_ptr<Instance>> Start(jobs::Services& services,
                                                 std::shared_ptr<Revision> revision,
                                                 const std::atomic<bool>& cancelled);

  // False once it has ended, has grown old or runs another revision.
  bool CanServe(const Revision& revision);
  // A failure is logged, and ends the process.
  Result<FunctionResponse> Invoke(const FunctionRequest& request);

 private:
  Instance(jobs::Services& services, std::shared_ptr<Revision> revision,
           const std::atomic<bool>& cancelled)
      : services_(services), revision_(std::move(revision)), cancelled_(cancelled) {}

  Status Load();
  Result<Variables> Environment() const;

  jobs::Services& services_;
  const std::shared_ptr<Revision> revision_;
  const std::atomic<bool>& cancelled_;
  const Micros started_ = SteadyNow();
  std::unique_ptr<ChildProcess> process_;
};

}  // namespace tarn::services
