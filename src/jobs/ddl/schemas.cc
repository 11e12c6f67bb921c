// CREATE, ALTER, DROP and UNDROP SCHEMA.
#include "jobs/ddl/ddl.h"
#include "jobs/ddl/targets.h"

namespace tarn::jobs {
namespace {

using catalog::DatasetName;

Outcome SchemaOutcome(std::string_view verb, Operation operation, const DatasetName& name) {
  return DdlOutcome(verb, ast::Object::kSchema, operation, {name.project, name.dataset});
}

bool Exists(const Context& context, const DatasetName& name) {
  return context.services.catalog.LocationOf(name).ok();
}

// The dataset is made where the job runs, or the job runs where the dataset is to be.
Status SettleLocation(Context& context, JsonObject& document) {
  if (!document.contains("location")) {
    document["location"] = context.location;
    return Ok();
  }
  TARN_TRY(const std::string wanted, catalog::CanonicalLocation(StringAt(document, "location")));
  if (!context.location.empty() && context.location != wanted) {
    return Invalid("The location {} in OPTIONS is not the job's location, {}", wanted,
                   context.location);
  }
  context.location = wanted;
  return Ok();
}

Status ApplyAction(Context& context, const ast::AlterAction& action, JsonObject& document) {
  if (action.kind == ast::AlterAction::Kind::kSetOptions) {
    return ApplyOptions(context, action.options, OptionsOf::kSchema, document);
  }
  if (action.kind != ast::AlterAction::Kind::kSetDefaultCollation) {
    return SqlError(action.at, "ALTER SCHEMA can only SET OPTIONS or SET DEFAULT COLLATE");
  }
  document["defaultCollation"] = action.collation;
  return Ok();
}

}  // namespace

Result<Outcome> RunCreateSchema(Context& context, const ast::CreateSchema& statement) {
  const ast::Creation& head = statement.head;
  if (head.or_replace || head.temporary) {
    return SqlError(head.name.at, "CREATE SCHEMA takes neither OR REPLACE nor TEMP");
  }
  TARN_TRY(const DatasetName name, ResolveDatasetName(context, head.name));
  TARN_CHECK(catalog::ValidateDatasetId(name.dataset));
  JsonObject document;
  if (statement.default_collation) document["defaultCollation"] = *statement.default_collation;
  TARN_CHECK(ApplyOptions(context, head.options, OptionsOf::kSchema, document));
  TARN_CHECK(SettleLocation(context, document));
  if (context.dry_run) {
    TARN_TRY(const Operation operation, CreationOperation(head, Exists(context, name)));
    return SchemaOutcome("CREATE", operation, name);
  }
  const auto created = context.services.catalog.CreateDataset(context.caller, name, document);
  if (created.Is(Reason::kDuplicate) && head.if_not_exists) {
    return SchemaOutcome("CREATE", Operation::kSkip, name);
  }
  TARN_CHECK(created.status());
  return SchemaOutcome("CREATE", Operation::kCreate, name);
}

Result<Outcome> RunUndropSchema(Context& context, const ast::UndropSchema& statement) {
  TARN_TRY(const DatasetName name, ResolveDatasetName(context, statement.head.name));
  JsonObject options;
  TARN_CHECK(ApplyOptions(context, statement.head.options, OptionsOf::kSchema, options));
  TARN_CHECK(RefuseUnknown(options, "UNDROP SCHEMA", "location"));
  TARN_CHECK(SettleLocation(context, options));
  TARN_TRY(const Operation operation, CreationOperation(statement.head, Exists(context, name)));
  if (operation != Operation::kSkip && !context.dry_run) {
    TARN_CHECK(context.services.catalog.UndeleteDataset(context.caller, name));
  }
  return SchemaOutcome("UNDROP", operation, name);
}

Result<Outcome> RunAlterSchema(Context& context, const ast::Alter& statement) {
  catalog::Catalog& catalog = context.services.catalog;
  TARN_TRY(const DatasetName name, ResolveDatasetName(context, statement.name));
  if (statement.if_exists && !Exists(context, name)) {
    return SchemaOutcome("ALTER", Operation::kSkip, name);
  }
  TARN_CHECK(context.UseLocation(name));
  // Options are evaluated outside the commit, so the edit starts again if the dataset has changed.
  while (true) {
    TARN_TRY(const catalog::ResourcePtr seen, catalog.GetDataset(context.caller, name));
    JsonObject edited = seen->document;
    for (const ast::AlterAction& action : statement.actions) {
      TARN_CHECK(ApplyAction(context, action, edited));
    }
    if (context.dry_run) break;
    const auto updated =
        catalog.UpdateDataset(context.caller, name, seen->etag, [&](JsonObject& document) {
          document = edited;
          return Ok();
        });
    if (updated.ok()) break;
    if (!updated.Is(Reason::kConditionNotMet)) return updated.status();
  }
  return SchemaOutcome("ALTER", Operation::kAlter, name);
}

Result<Outcome> RunDropSchema(Context& context, const ast::Drop& statement) {
  TARN_TRY(const DatasetName name, ResolveDatasetName(context, statement.name));
  if (statement.if_exists && !Exists(context, name)) {
    return SchemaOutcome("DROP", Operation::kSkip, name);
  }
  TARN_CHECK(context.UseLocation(name));
  if (!context.dry_run) {
    TARN_CHECK(context.services.catalog.DeleteDataset(context.caller, name, statement.cascade));
  }
  return SchemaOutcome("DROP", Operation::kDrop, name);
}

}  // namespace tarn::jobs
