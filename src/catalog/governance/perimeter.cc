#include "catalog/governance/perimeter.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "catalog/governance/policy.h"

namespace tarn::catalog {
namespace {

constexpr std::string_view kPerimeters = "accessPolicies/1/servicePerimeters/";

// An IPv4 address is held as its IPv6 mapping.
struct Subnet {
  std::array<unsigned char, 16> bytes{};
  int64_t bits = 128;

  static std::optional<Subnet> Parse(std::string_view text) {
    const size_t slash = text.find('/');
    std::string address(text.substr(0, slash));
    const bool v4 = address.find(':') == std::string::npos;
    if (v4 && address.find('.') == std::string::npos) return std::nullopt;
    Subnet subnet;
    if (inet_pton(AF_INET6, (v4 ? "::ffff:" + address : address).c_str(), subnet.bytes.data()) != 1)
      return std::nullopt;
    if (slash == std::string_view::npos) return subnet;
    const std::optional<int64_t> length = ParseInteger(text.substr(slash + 1));
    if (!length || *length < 0 || *length > (v4 ? 32 : 128)) return std::nullopt;
    subnet.bits = *length + (v4 ? 96 : 0);
    return subnet;
  }

  bool Holds(const Subnet& address) const {
    for (int64_t bit = 0; bit < bits; ++bit) {
      if (((bytes[bit / 8] ^ address.bytes[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
    }
    return true;
  }
};

bool Lists(const JsonObject& object, std::string_view key, std::string_view text) {
  return std::ranges::count(ArrayAt(object, key), Json(text)) != 0;
}

// A perimeter names a project by its number, or by its id.
bool Encloses(const Resource& perimeter, const Resource& project) {
  const JsonObject& status = ObjectAt(perimeter.document, "status");
  return Lists(status, "resources", project.name) ||
         Lists(status, "resources",
               Format("projects/{}", StringAt(project.document, "projectNumber")));
}

// The perimeter that restricts `service` for the resource's project, or nullptr.
ResourcePtr PerimeterOf(const ResourceStore& resources, std::span<const ResourcePtr> perimeters,
                        std::string_view service, std::string_view name) {
  ResourcePtr project = NearestResource(resources, name);
  while (project && project->name != Format("projects/{}", project->id()))
    project = ParentOf(resources, *project);
  for (const ResourcePtr& perimeter : perimeters) {
    if (project && Encloses(*perimeter, *project) &&
        Lists(ObjectAt(perimeter->document, "status"), "restrictedServices",
              Format("{}.googleapis.com", service))) {
      return perimeter;
    }
  }
  return nullptr;
}

bool Meets(const Caller& caller, const JsonObject& condition) {
  const std::optional<Subnet> address = Subnet::Parse(caller.address);
  const JsonArray& subnets = ArrayAt(condition, "ipSubnetworks");
  const bool from_there = subnets.empty() || std::ranges::any_of(subnets, [&](const Json& subnet) {
                            return address && Subnet::Parse(subnet.as_string())->Holds(*address);
                          });
  const bool listed =
      ArrayAt(condition, "members").empty() || Lists(condition, "members", caller.member);
  return (from_there && listed) != BoolAt(condition, "negate");
}

bool Admits(const ResourceStore& resources, const Resource& perimeter, const Caller& caller) {
  return std::ranges::any_of(
      ArrayAt(ObjectAt(perimeter.document, "status"), "accessLevels"), [&](const Json& name) {
        const ResourcePtr level = resources.Get(name.as_string());
        if (!level) return false;
        const JsonObject& basic = ObjectAt(level->document, "basic");
        const JsonArray& conditions = ArrayAt(basic, "conditions");
        const auto met = std::ranges::count_if(conditions, [&](const Json& condition) {
          return Meets(caller, condition.as_object());
        });
        return met > 0 &&
               (StringAt(basic, "combiningFunction") == "OR" || met == std::ssize(conditions));
      });
}

Error Prohibited(std::string_view why) {
  return MakeError(Reason::kAccessDenied,
                   "VPC Service Controls: Request is prohibited by organization's policy: {}.",
                   why);
}

}  // namespace

Status CheckSamePerimeter(const ResourceStore& resources, std::string_view service,
                          std::string_view a, std::string_view b) {
  const std::vector<ResourcePtr> perimeters = resources.Below(kPerimeters);
  if (perimeters.empty() || PerimeterOf(resources, perimeters, service, a) ==
                                PerimeterOf(resources, perimeters, service, b))
    return Ok();
  return Prohibited(Format("a service perimeter separates {} from {}", a, b));
}

Status CheckPerimeters(const ResourceStore& resources, const Caller& caller,
                       std::string_view service, std::string_view resource) {
  if (caller.address.empty() && caller.job_project.empty()) return Ok();
  const std::vector<ResourcePtr> perimeters = resources.Below(kPerimeters);
  if (perimeters.empty()) return Ok();
  if (!caller.job_project.empty()) {
    // A job is BigQuery's work, whichever service holds what it touches.
    for (const std::string_view restricted : {service, std::string_view("bigquery")}) {
      TARN_CHECK(
          CheckSamePerimeter(resources, restricted, "projects/" + caller.job_project, resource));
    }
  }
  const ResourcePtr perimeter = PerimeterOf(resources, perimeters, service, resource);
  if (!perimeter || caller.address.empty() || Admits(resources, *perimeter, caller)) return Ok();
  return Prohibited(
      Format("no access level of the perimeter {} admits this caller", perimeter->id()));
}

bool IsIpRange(std::string_view text) { return Subnet::Parse(text).has_value(); }

Status ValidateAccessLevel(const JsonObject& level) {
  const JsonObject& basic = ObjectAt(level, "basic");
  TARN_TRY(const auto conditions, GetObjects(basic, "conditions"));
  if (conditions.empty()) return Invalid("An access level needs basic.conditions");
  for (const JsonObject* condition : conditions) {
    TARN_CHECK(RefuseUnknown(*condition, "basic.conditions", "ipSubnetworks members negate"));
    TARN_CHECK(GetStrings(*condition, "members"));
    TARN_TRY(const std::vector<std::string> subnets, GetStrings(*condition, "ipSubnetworks"));
    for (const std::string& subnet : subnets) {
      if (!Subnet::Parse(subnet))
        return Invalid("{} is not an address range, such as 192.0.2.0/24", subnet);
    }
  }
  return Ok();
}

Status ValidatePerimeter(const ResourceStore& resources, const Resource& perimeter) {
  const std::string_view type = StringAt(perimeter.document, "perimeterType");
  if (!type.empty() && type != "PERIMETER_TYPE_REGULAR") return NotImplemented("perimeter bridges");
  const JsonObject& status = ObjectAt(perimeter.document, "status");
  TARN_CHECK(RefuseUnknown(status, "status", "resources restrictedServices accessLevels"));
  TARN_CHECK(GetStrings(status, "restrictedServices"));
  TARN_TRY(const std::vector<std::string> levels, GetStrings(status, "accessLevels"));
  for (const std::string& level : levels) {
    if (!level.starts_with(Format("{}/accessLevels/", kAccessPolicy)) || !resources.Get(level))
      return Invalid("There is no access level {}", level);
  }
  TARN_TRY(const std::vector<std::string> names, GetStrings(status, "resources"));
  size_t known = 0;
  for (const ResourcePtr& project : resources.List("projects").items) {
    if (!Encloses(perimeter, *project)) continue;
    ++known;
    for (const ResourcePtr& other : resources.Below(kPerimeters)) {
      if (other->name != perimeter.name && Encloses(*other, *project))
        return Invalid("{} is already in the perimeter {}", project->name, other->id());
    }
  }
  return known == names.size() ? Ok()
                               : Invalid(
                                     "A perimeter's resources are projects that exist, each "
                                     "written once as projects/NUMBER");
}

}  // namespace tarn::catalog
