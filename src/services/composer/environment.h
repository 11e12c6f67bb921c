// The Environment resource of the Cloud Composer API: its rules, and what Tarn acts on.
#pragma once

#include "catalog/registry.h"
#include "services/engines/python_host.h"

namespace tarn::services::composer {

// For reading. Changes go through Composer.
inline constexpr catalog::Kind kEnvironmentKind{"Environment", "composer.environments"};

// The folders of an environment's bucket whose files Airflow runs.
inline constexpr std::string_view kCodeFolders[] = {"dags/", "plugins/"};
inline constexpr std::string_view kAirflowUser = "admin";

// Checks an environment's name and the document that a client gave, and fills in its defaults.
Status CompleteEnvironment(catalog::Resource& environment);
// The `internal` member of a new one: its id, and the keys and the password of its Airflow.
JsonObject NewIdentity();

// Of a resource that has passed.
std::string_view ProjectOf(const catalog::Resource& environment);
std::string_view LocationOf(const catalog::Resource& environment);
std::string_view BucketOf(const catalog::Resource& environment);
std::string_view AccountOf(const catalog::Resource& environment);
std::string_view PasswordOf(const catalog::Resource& environment);
std::string_view UuidOf(const catalog::Resource& environment);
// False if its web interface is only for loopback.
bool HasAllowedAddresses(const catalog::Resource& environment);
PythonHost HostOf(const catalog::Resource& environment, std::string folder);

}  // namespace tarn::services::composer
