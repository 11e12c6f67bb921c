#include "jobs/governance/statements.h"

#include "catalog/governance/policy.h"
#include "catalog/registry.h"
#include "jobs/query.h"
#include "jobs/query_environment.h"
#include "sql/analyzer/analyzer.h"
#include "sql/syntax/ast_statement.h"

namespace tarn::jobs {
namespace {

using catalog::IfExists;

Result<std::vector<std::string>> Grantees(Context& context, std::span<const ast::ExprPtr> written) {
  std::vector<std::string> members;
  for (const ast::ExprPtr& expr : written) {
    TARN_TRY(const sql::ExprPtr analyzed,
             sql::AnalyzeExpression(*MakeEnvironment(context), *expr, {.type = TypeKind::kString}));
    Cost cost;
    TARN_TRY(const Value member, Evaluate(context, analyzed, cost));
    TARN_CHECK(
        catalog::ValidatePrincipal(members.emplace_back(member.is_null() ? "" : member.text())));
  }
  return members;
}

Result<catalog::TableName> LocatedTable(Context& context, const ast::Path& path) {
  TARN_TRY(catalog::TableName name, context.ResolveTable(path.parts));
  TARN_CHECK(context.UseLocation(name.parent()));
  return name;
}

// The permissions' prefix and the resource name of what a GRANT is on.
Result<std::pair<std::string_view, std::string>> GrantTarget(Context& context,
                                                             const ast::Grant& statement) {
  using Target = std::pair<std::string_view, std::string>;
  if (!statement.object)
    return Target("resourcemanager.projects", catalog::ProjectResource(statement.name.ToString()));
  if (statement.object == ast::Object::kSchema) {
    TARN_TRY(const catalog::DatasetName dataset, context.ResolveDataset(statement.name.parts));
    TARN_CHECK(context.UseLocation(dataset));
    return Target("bigquery.datasets", dataset.Resource());
  }
  TARN_TRY(const catalog::TableName name, LocatedTable(context, statement.name));
  if (statement.object >= ast::Object::kFunction)
    return Target("bigquery.routines", name.Resource("routines"));
  return Target("bigquery.tables", name.Resource());
}

}  // namespace

Result<Outcome> RunGrant(Context& context, const ast::Grant& statement) {
  TARN_TRY(const std::vector<std::string> members, Grantees(context, statement.grantees));
  TARN_TRY(const auto target, GrantTarget(context, statement));
  Outcome outcome{.statement_type = statement.revoke ? "REVOKE" : "GRANT"};
  if (context.dry_run) return outcome;
  Services& services = context.services;
  catalog::Registry registry(services.meta, services.resources, services.access);
  TARN_CHECK(
      registry.ChangePolicy(context.caller, target.first, target.second, [&](JsonObject& policy) {
        for (const ast::Identifier& role : statement.roles) {
          for (const std::string& member : members)
            (statement.revoke ? catalog::RemoveBinding : catalog::AddBinding)(policy, role.name,
                                                                              member);
        }
        return Ok();
      }));
  return outcome;
}

Result<catalog::ResourcePtr> PutRowPolicy(Context& context, const catalog::TableName& name,
                                          const catalog::RowPolicy& policy, IfExists if_exists) {
  TARN_TRY(
      const catalog::Table table,
      context.services.catalog.GetTable(context.caller, name, "bigquery.rowAccessPolicies.create"));
  TARN_CHECK(sql::AnalyzeExpression(
      *MakeDefinitionEnvironment(context, name.parent()), policy.filter,
      {.type = TypeKind::kBool, .columns = &table.schema(), .clause = "a row access policy"}));
  if (context.dry_run) return nullptr;
  return context.services.catalog.PutRowPolicy(context.caller, name, policy, if_exists);
}

Result<Outcome> RunCreateRowPolicy(Context& context, const ast::CreateRowAccessPolicy& statement,
                                   std::string_view text) {
  TARN_TRY(const catalog::TableName table, LocatedTable(context, statement.table));

  catalog::RowPolicy policy{statement.name.name, std::string(statement.filter->span.In(text))};
  TARN_TRY(policy.grantees, Grantees(context, statement.grantees));
  const bool exists = context.services.resources.Get(
                          Format("{}/{}", catalog::RowPolicies(table), policy.id)) != nullptr;
  TARN_CHECK(PutRowPolicy(context, table, policy,
                          statement.or_replace      ? IfExists::kReplace
                          : statement.if_not_exists ? IfExists::kSkip
                                                    : IfExists::kFail));
  JsonObject target = ToJson(table);
  target["policyId"] = policy.id;
  return Outcome{.statement_type = "CREATE_ROW_ACCESS_POLICY",
                 .statistics = {{"ddlOperationPerformed", !exists                ? "CREATE"
                                                          : statement.or_replace ? "REPLACE"
                                                                                 : "SKIP"},
                                {"ddlTargetRowAccessPolicy", std::move(target)}}};
}

Result<Outcome> RunDropRowPolicy(Context& context, const ast::DropRowAccessPolicy& statement) {
  TARN_TRY(const catalog::TableName table, LocatedTable(context, statement.table));
  catalog::Catalog& catalog = context.services.catalog;
  TARN_CHECK(catalog.GetTable(context.caller, table, "bigquery.rowAccessPolicies.delete"));
  const std::string& id = statement.name.name;
  Outcome outcome{.statement_type = "DROP_ROW_ACCESS_POLICY",
                  .statistics = {{"ddlOperationPerformed", "DROP"}}};
  if (id.empty()) {
    outcome.statistics["ddlTargetTable"] = ToJson(table);
    outcome.statistics["ddlAffectedRowAccessPolicyCount"] =
        std::to_string(context.services.resources.List(catalog::RowPolicies(table)).items.size());
  }
  const Status dropped =
      context.dry_run ? Ok()
                      : catalog.DeleteRowPolicies(context.caller, table,
                                                  id.empty() ? std::nullopt : std::optional(id));
  if (dropped.Is(Reason::kNotFound) && statement.if_exists) {
    outcome.statistics["ddlOperationPerformed"] = "SKIP";
  } else {
    TARN_CHECK(dropped);
  }
  return outcome;
}

}  // namespace tarn::jobs
