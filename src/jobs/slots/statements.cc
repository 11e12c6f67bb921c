#include "jobs/slots/statements.h"

#include <algorithm>

#include "catalog/catalog.h"
#include "jobs/ddl/options.h"
#include "jobs/slots/reservations.h"

namespace tarn::jobs {
namespace {

constexpr std::string_view kRegionPrefix = "region-";

// One statement, once its target is known.
class Definition {
 public:
  Definition(Context& context, const ast::SlotDefinition& statement)
      : context_(context),
        services_(context.services),
        statement_(statement),
        is_assignment_(statement.object == "ASSIGNMENT"),
        is_capacity_(statement.object == "CAPACITY") {}

  Status Run() {
    TARN_CHECK(ResolveName());
    if (is_assignment_ && statement_.verb == "ALTER") return NotImplemented("ALTER ASSIGNMENT");
    JsonObject document;
    TARN_CHECK(Apply(document));
    if (context_.dry_run) return Ok();
    if (statement_.verb == "CREATE") return Create(std::move(document));
    return statement_.verb == "ALTER" ? Alter() : Drop();
  }

 private:
  // From [PROJECT.]region-LOCATION.ID, where an assignment's has its reservation's before it.
  Status ResolveName() {
    const std::span<const std::string> parts = statement_.name.parts;
    const size_t own = is_assignment_ ? 3 : 2;
    if (parts.size() < own || !StartsWithIgnoreCase(parts[parts.size() - own], kRegionPrefix) ||
        std::ranges::count(statement_.name.ToString(), '/') > 0) {
      return SqlError(statement_.name.at,
                      "The name must have the form project.region-location.{}id",
                      is_assignment_ ? "reservation." : "");
    }
    const std::span<const std::string> rest = parts.last(own);
    const std::string project =
        parts.size() == own ? context_.project : Join(parts.first(parts.size() - own), ".");
    TARN_TRY(const std::string location,
             catalog::CanonicalLocation(rest[0].substr(kRegionPrefix.size())));
    if (!context_.location.empty() && context_.location != location) {
      return Invalid("A job in {} cannot change the slots of {}", context_.location, location);
    }
    context_.location = location;
    if (context_.caller.is_owner() && !context_.dry_run) {
      TARN_CHECK(services_.catalog.GetProject(context_.caller, project));
    }
    parent_ = Format("projects/{}/locations/{}/{}", project, ToLower(location),
                     is_capacity_ ? "capacityCommitments" : "reservations");
    if (is_assignment_) parent_ += "/" + rest[1];
    id_ = rest.back();
    return Ok();
  }

  std::string name() const {
    return Format("{}/{}{}", parent_, is_assignment_ ? "assignments/" : "", id_);
  }
  const catalog::Kind& kind() const {
    return is_capacity_ ? reservation::kCommitmentKind : reservation::kReservationKind;
  }
  catalog::Registry registry() const {
    return {services_.meta, services_.resources, services_.access};
  }

  Status Apply(JsonObject& document) const {
    const OptionsOf owner = is_assignment_ ? OptionsOf::kAssignment
                            : is_capacity_ ? OptionsOf::kCapacity
                                           : OptionsOf::kReservation;
    return ApplyOptions(context_, statement_.options, owner, document);
  }

  Status Create(JsonObject document) const {
    const catalog::Caller& caller = context_.caller;
    if (is_assignment_) {
      return reservation::Assign(services_, caller, parent_, id_, std::move(document)).status();
    }
    return registry().Create(caller, kind(), parent_, id_, std::move(document)).status();
  }

  // Options are evaluated before the commit, which must not wait for a query.
  Status Alter() const {
    TARN_TRY(const catalog::ResourcePtr seen,
             registry().Get(context_.caller, kind(), name(), "update"));
    JsonObject document = seen->document;
    TARN_CHECK(Apply(document));
    const auto edit = [&](catalog::Resource& resource) {
      resource.document = document;
      return catalog::CheckEtag(resource, seen->etag);
    };
    return registry().Update(context_.caller, kind(), name(), edit).status();
  }

  Status Drop() const {
    if (is_assignment_) return reservation::Unassign(services_, context_.caller, name());
    if (is_capacity_) return reservation::DeleteCommitment(services_, context_.caller, name());
    return registry().Delete(context_.caller, kind(), name());
  }

  Context& context_;
  Services& services_;
  const ast::SlotDefinition& statement_;
  const bool is_assignment_;
  const bool is_capacity_;
  std::string parent_;  // the collection, or an assignment's reservation
  std::string id_;
};

}  // namespace

Result<Outcome> RunSlotDefinition(Context& context, const ast::SlotDefinition& statement) {
  const Status done = Definition(context, statement).Run();
  const bool skipped = statement.conditional &&
                       done.Is(statement.verb == "CREATE" ? Reason::kDuplicate : Reason::kNotFound);
  if (!skipped) TARN_CHECK(done);
  return Outcome{.statement_type = Format("{}_{}", statement.verb, statement.object),
                 .statistics = {{"ddlOperationPerformed", skipped ? "SKIP" : statement.verb}}};
}

}  // namespace tarn::jobs
