// Who is calling, and the one check of what they may do.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace tarn::catalog {

class ResourceStore;

inline constexpr std::string_view kOwnerMember = "user:owner@tarn.localhost";
// The root of every resource's ancestry.
inline constexpr std::string_view kOrganization = "organizations/1";

struct Caller {
  std::string member;   // "user:ana@example.com", "serviceAccount:..."
  std::string address;  // where the request came from; empty for Tarn's own work
  // Let in by `--anonymous` rather than identified: never allowed to run code on the server.
  bool anonymous = false;
  // The project of the job that is acting for the member, if one is.
  std::string job_project;
  // The resource name of the view or routine whose body is reading, which a dataset may authorize.
  std::string through;

  static Caller Owner() { return {std::string(kOwnerMember)}; }
  bool is_owner() const { return member == kOwnerMember; }
  std::string email() const { return member.substr(member.find(':') + 1); }
};

// Why a caller holds a permission.
struct Grant {
  std::string resource;  // whose policy or access list holds the binding
  std::string role;
  std::string member;
};

// Thread-safe. Nothing is cached, so a change holds from the next check.
class Access {
 public:
  explicit Access(const ResourceStore& resources) : resources_(resources) {}

  // `accessDenied` unless `caller` holds `permission` ("bigquery.tables.getData") on the resource
  // called `resource`, which need not exist, and no service perimeter stands between them.
  // The server's owner holds every permission but those that unveil protected columns.
  Status Check(const Caller& caller, std::string_view permission, std::string_view resource) const;
  // The nearest binding, on the resource or above it, that gives the permission.
  std::optional<Grant> Explain(const Caller& caller, std::string_view permission,
                               std::string_view resource) const;
  // Refuses to let data move between two resources that a service perimeter separates.
  Status CheckTransfer(std::string_view service, std::string_view from, std::string_view to) const;

  // True if `caller` is, or belongs to, the IAM principal `member`.
  bool IsMember(const Caller& caller, std::string_view member) const;

 private:
  const ResourceStore& resources_;
};

}  // namespace tarn::catalog
