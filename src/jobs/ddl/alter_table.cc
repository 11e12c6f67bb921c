// ALTER, for tables and views of every kind.
#include <algorithm>

#include "jobs/ddl/ddl.h"
#include "jobs/ddl/definitions.h"
#include "jobs/ddl/table_shape.h"
#include "jobs/ddl/targets.h"

namespace tarn::jobs {
namespace {

using Action = ast::AlterAction;
using Kind = ast::AlterAction::Kind;
using catalog::TableKind;

// True if a string anywhere in `json` is `column`, leaving aside what is about another table.
bool Mentions(const Json& json, std::string_view column) {
  if (json.is_string()) return EqualsIgnoreCase(json.get_string(), column);
  if (json.is_array()) {
    return std::ranges::any_of(json.get_array(),
                               [&](const Json& item) { return Mentions(item, column); });
  }
  return json.is_object() && std::ranges::any_of(json.get_object(), [&](const auto& member) {
           const std::string_view key = member.key();
           return key != "type" && key != "name" && !key.starts_with("referenced") &&
                  Mentions(member.value(), column);
         });
}

// Partitioning, clustering and keys hold on to their columns.
Status CheckUnused(const JsonObject& document, const Action& action, std::string_view change) {
  constexpr std::pair<std::string_view, std::string_view> kUses[] = {
      {"timePartitioning", "partitioning"},
      {"rangePartitioning", "partitioning"},
      {"clustering", "clustering"},
      {"tableConstraints", "key"}};
  const ast::Identifier& column = action.target.name;
  for (const auto& [member, use] : kUses) {
    const Json* setting = Find(document, member);
    if (setting != nullptr && Mentions(*setting, column.name)) {
      return SqlError(column.at, "Cannot {} {}, which is a {} column", change, column.name, use);
    }
  }
  return Ok();
}

// `old` under the types of `wanted`, with the limits that its values are known to keep. False if a
// type does not widen to the new one.
bool Widen(Field& old, Field& wanted) {
  using enum TypeKind;
  const bool repeated = old.type.Is(kArray);
  if (repeated != wanted.type.Is(kArray) || old.fields.size() != wanted.fields.size()) return false;
  for (size_t i = 0; i < old.fields.size(); ++i) {
    if (!Widen(old.fields[i], wanted.fields[i])) return false;
  }
  wanted.policy_tags = old.policy_tags;
  if (wanted.description.empty()) wanted.description = old.description;
  if (!old.fields.empty()) {
    RebuildType(old);
    return true;
  }
  const TypeKind from = repeated ? old.type.element().kind() : old.type.kind();
  const TypeKind to = repeated ? wanted.type.element().kind() : wanted.type.kind();
  if (to != kFloat64 && wanted.rounding_mode.empty()) wanted.rounding_mode = old.rounding_mode;
  if (from == to) return old.type.ContainsCollation() || !wanted.type.ContainsCollation();
  const bool widens = (from == kInt64 && IsNumber(to)) || (from == kNumeric && to == kBigNumeric) ||
                      (IsNumber(from) && to == kFloat64);
  old.type = wanted.type;
  if (from == kInt64) old.limits = {.precision = 19};
  if (from == kNumeric && !old.limits.precision) old.limits = {.precision = 38, .scale = 9};
  return widens;
}

// The actions of one statement on one table.
class Alteration {
 public:
  Alteration(Context& context, const catalog::Table& table, std::string_view text)
      : context_(context), name_(table.name), kind_(table.definition->kind), text_(text) {}

  Status Apply(const std::vector<Action>& actions, catalog::TableDraft& draft) const {
    for (const Action& action : actions) {
      const bool describes = action.kind == Kind::kSetOptions ||
                             (action.kind == Kind::kSetColumnOptions && kind_ == TableKind::kView);
      if (!describes && kind_ != TableKind::kTable) {
        return SqlError(action.at, "Only the options of a table of type {} can be altered",
                        KindName(kind_));
      }
      if ((action.kind == Kind::kRenameColumn) != (actions[0].kind == Kind::kRenameColumn)) {
        return SqlError(action.at, "RENAME COLUMN cannot be combined with other ALTER actions");
      }
      TARN_CHECK(ApplyOne(action, draft));
    }
    if (draft.document.contains("tableConstraints") &&
        ObjectAt(draft.document, "tableConstraints").empty()) {
      draft.document.erase("tableConstraints");
    }
    const bool rechecks = kind_ == TableKind::kTable || kind_ == TableKind::kExternal;
    return rechecks ? CompleteDraft(context_, name_, draft) : Ok();
  }

 private:
  Status ApplyOne(const Action& action, catalog::TableDraft& draft) const {
    switch (action.kind) {
      case Kind::kSetOptions:
        if (draft.document.contains("timePartitioning")) {  // it would outlive the table's own
          MutableObject(draft.document, "timePartitioning").erase("requirePartitionFilter");
        }
        return ApplyOptions(context_, action.options, OptionsOfTable(ObjectOf(kind_)),
                            draft.document);
      case Kind::kSetDefaultCollation:
        draft.document["defaultCollation"] = action.collation;
        return Ok();
      case Kind::kRename:
        return SqlError(action.at, "RENAME TO cannot be combined with other ALTER actions");
      case Kind::kAddColumn:
        return AddColumn(action, draft.schema);
      case Kind::kAddConstraint:
        return AddConstraint(context_, action.constraint, name_, draft);
      case Kind::kDropConstraint:
        if (RemoveForeignKey(draft.document, action.target.name.name) || action.conditional) {
          return Ok();
        }
        return SqlError(action.at, "Constraint {} not found", action.target.name.name);
      case Kind::kDropPrimaryKey:
        if (MutableObject(draft.document, "tableConstraints").erase("primaryKey") > 0 ||
            action.conditional) {
          return Ok();
        }
        return SqlError(action.at, "Table {} has no primary key", name_.ToSql());
      default:
        return ChangeColumn(action, draft);
    }
  }

  Status AddColumn(const Action& action, Schema& schema) const {
    const ast::Identifier& name = action.target.name;
    if (FindField(schema, name.name)) {
      return action.conditional ? Ok() : SqlError(name.at, "Column already exists: {}", name.name);
    }
    if (action.target.type->not_null) {
      return SqlError(name.at, "Cannot add required fields to an existing schema. (field: {})",
                      name.name);
    }
    if (action.target.default_value) {
      return SqlError(name.at,
                      "A column cannot be added with a default value. Add it, and then use ALTER "
                      "COLUMN {} SET DEFAULT",
                      name.name);
    }
    TARN_TRY(schema.emplace_back(), DefineColumn(context_, action.target, text_));
    return Ok();
  }

  Status ChangeColumn(const Action& action, catalog::TableDraft& draft) const {
    const ast::Identifier& name = action.target.name;
    const std::optional<size_t> index = FindField(draft.schema, name.name);
    if (!index) {
      return action.conditional
                 ? Ok()
                 : SqlError(name.at, "Column {} not found in table {}", name.name, name_.ToSql());
    }
    Field& field = draft.schema[*index];
    switch (action.kind) {
      case Kind::kDropColumn:
        TARN_CHECK(CheckUnused(draft.document, action, "drop"));
        TARN_CHECK(CheckNoRowPolicies(action));
        if (draft.schema.size() == 1) return SqlError(name.at, "Cannot drop a table's last column");
        draft.schema.erase(draft.schema.begin() + static_cast<ptrdiff_t>(*index));
        return Ok();
      case Kind::kRenameColumn:
        TARN_CHECK(CheckUnused(draft.document, action, "rename"));
        TARN_CHECK(CheckNoRowPolicies(action));
        if (FindField(draft.schema, action.new_name.parts[0]).value_or(*index) != *index) {
          return SqlError(action.new_name.at, "Column already exists: {}",
                          action.new_name.parts[0]);
        }
        field.name = action.new_name.parts[0];
        return Ok();
      case Kind::kSetColumnOptions:
        return ApplyColumnOptions(context_, action.options, field);
      case Kind::kSetColumnType:
        return SetType(action, draft.document, field);
      case Kind::kSetColumnDefault:
        field.default_expression = action.target.default_value->span.In(text_);
        return Ok();
      case Kind::kDropColumnDefault:
        field.default_expression.clear();
        return Ok();
      default:
        if (std::exchange(field.required, false)) return Ok();
        return SqlError(name.at, "Column {} does not have a NOT NULL constraint", name.name);
    }
  }

  // A policy's filter names columns, and must go on meaning the same ones.
  Status CheckNoRowPolicies(const Action& action) const {
    TARN_TRY(const std::vector<catalog::ResourcePtr> policies,
             context_.services.catalog.ListRowPolicies(catalog::Caller::Owner(), name_));
    if (policies.empty()) return Ok();
    return SqlError(action.at,
                    "Cannot drop or rename a column of a table with row access policies");
  }

  Status SetType(const Action& action, const JsonObject& document, Field& field) const {
    TARN_TRY(Field wanted, DefineColumn(context_, action.target, text_));
    if (wanted.type != field.type) TARN_CHECK(CheckUnused(document, action, "change the type of"));
    wanted.name = field.name;
    wanted.required = field.required;
    wanted.default_expression = field.default_expression;
    const std::string type = wanted.type.ToString();
    if (Field old = field; Widen(old, wanted)) {
      if (Result<Schema> evolved = catalog::EvolveSchema({old}, {wanted}, /*may_add=*/false);
          evolved.ok()) {
        field = std::move(evolved->front());
        return Ok();
      }
    }
    return SqlError(action.target.type->at,
                    "ALTER TABLE ALTER COLUMN SET DATA TYPE requires that the existing column type "
                    "({}) is assignable to the new type ({}), with limits that are no narrower",
                    field.type.ToString(), type);
  }

  Context& context_;
  const catalog::TableName& name_;
  TableKind kind_;
  std::string_view text_;
};

Status Rename(Context& context, const catalog::Table& table, const Action& action) {
  if (const TableKind kind = table.definition->kind;
      kind != TableKind::kTable && kind != TableKind::kSnapshot) {
    return SqlError(action.at, "A table of type {} cannot be renamed", KindName(kind));
  }
  if (action.new_name.parts.size() > 1) {
    return SqlError(action.new_name.at, "The new name of a table cannot include a dataset");
  }
  const std::string& id = action.new_name.parts[0];
  TARN_CHECK(catalog::ValidateTableId(id));
  if (context.dry_run) return Ok();
  return context.services.catalog.RenameTable(context.caller, table.name, id);
}

Status Alter(Context& context, const catalog::Table& table, const std::vector<Action>& actions,
             std::string_view text) {
  if (actions.size() == 1 && actions[0].kind == Kind::kRename) {
    return Rename(context, table, actions[0]);
  }
  const Alteration alteration(context, table, text);
  const auto edit = [&](catalog::TableDraft& draft) { return alteration.Apply(actions, draft); };
  if (!context.dry_run) {
    return context.services.catalog.UpdateTable(context.caller, table.name, "", edit).status();
  }
  catalog::TableDraft draft = table.definition->Draft();
  TARN_CHECK(edit(draft));
  return catalog::Define(std::move(draft), table.definition.get()).status();
}

}  // namespace

Result<Outcome> RunAlterTable(Context& context, const ast::Alter& statement,
                              std::string_view text) {
  TARN_TRY(const catalog::TableName name, ResolveTableName(context, statement.name));
  const Result<catalog::Table> table =
      context.services.catalog.GetTable(context.caller, name, "bigquery.tables.update");
  if (table.Is(Reason::kNotFound) && statement.if_exists) {
    return DdlOutcome("ALTER", statement.object, Operation::kSkip, name);
  }
  TARN_CHECK(table.status());
  TARN_CHECK(CheckKind("ALTER", statement.object, *table));
  TARN_CHECK(Alter(context, *table, statement.actions, text));
  return DdlOutcome("ALTER", statement.object, Operation::kAlter, name);
}

}  // namespace tarn::jobs
