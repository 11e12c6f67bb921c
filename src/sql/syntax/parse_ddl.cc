// DDL, access control, EXPORT DATA and LOAD DATA.
#include "sql/syntax/statement_grammar.h"

namespace tarn::syntax {
namespace {

using ast::Object;
using Node = ast::Statement::Node;

// TABLE FUNCTION comes before TABLE, which it starts with.
constexpr Object kObjects[] = {
    Object::kSchema,        Object::kTableFunction,    Object::kTable,
    Object::kExternalTable, Object::kSnapshotTable,    Object::kView,
    Object::kFunction,      Object::kMaterializedView, Object::kProcedure};

constexpr std::string_view kUnparsedObjects[] = {
    "MODEL",   "SEARCH INDEX", "VECTOR INDEX", "EXTERNAL SCHEMA", "ORGANIZATION",
    "PROJECT", "BI_CAPACITY",  "DATA_POLICY",  "CONNECTION",      "PROPERTY GRAPH"};

Node SkipStatement(Cursor& in, std::string what) {
  while (!in.AtStatementEnd()) in.Take();
  return ast::Unparsed{std::move(what)};
}

std::optional<Object> AcceptObject(Cursor& in) {
  for (const Object object : kObjects) {
    if (in.Accept(ast::ObjectName(object))) return object;
  }
  return std::nullopt;
}

Node ParseSlotDefinition(Cursor& in, std::string_view verb, std::string_view object) {
  ast::SlotDefinition definition{
      verb, object, in.Accept(verb == "CREATE" ? "IF NOT EXISTS" : "IF EXISTS"), ParsePath(in)};
  if (verb == "DROP") return definition;
  in.Expect(verb == "ALTER" ? "SET OPTIONS" : "OPTIONS");
  definition.options = ParseOptionList(in);
  return definition;
}

Node ParseOtherObject(Cursor& in, std::string_view verb) {
  for (const std::string_view object : {"CAPACITY", "RESERVATION", "ASSIGNMENT"}) {
    if (in.Accept(object)) return ParseSlotDefinition(in, verb, object);
  }
  for (const std::string_view words : kUnparsedObjects) {
    if (in.At(words)) return SkipStatement(in, Format("{} {}", verb, words));
  }
  in.FailUnexpected();
  return {};
}

// ---- Columns and constraints

void ParseReference(Cursor& in, ast::Constraint& constraint) {
  in.Expect("REFERENCES");
  constraint.referenced_table = ParsePath(in);
  constraint.referenced_columns = ParseParenthesizedList(in, ParseIdentifier);
}

void ParseNotEnforced(Cursor& in) {
  if (!in.Accept("NOT ENFORCED")) {
    in.Fail(in.here(), "Keys cannot be enforced; add NOT ENFORCED to the constraint");
  }
}

bool AtConstraint(const Cursor& in) {
  return in.At("PRIMARY KEY") || in.At("FOREIGN KEY") ||
         (in.At("CONSTRAINT") && (in.At("IF", 1) || in.At("FOREIGN", 2) || in.At("PRIMARY", 2)));
}

ast::Constraint ParseConstraint(Cursor& in) {
  ast::Constraint constraint{.at = in.here()};
  if (in.Accept("CONSTRAINT")) {
    constraint.if_not_exists = in.Accept("IF NOT EXISTS");
    constraint.name = ParseIdentifier(in);
  }
  const bool primary = in.Accept("PRIMARY KEY");
  if (!primary) in.Expect("FOREIGN KEY");
  constraint.columns = ParseParenthesizedList(in, ParseIdentifier);
  if (!primary) ParseReference(in, constraint);
  ParseNotEnforced(in);
  return constraint;
}

ast::Constraint ParseColumnConstraint(Cursor& in, const ast::Identifier& column) {
  ast::Constraint constraint{.at = in.here(), .columns = {column}};
  if (in.Accept("CONSTRAINT")) constraint.name = ParseIdentifier(in);
  if (!in.Accept("PRIMARY KEY")) ParseReference(in, constraint);
  ParseNotEnforced(in);
  return constraint;
}

// Keys declared on the column go to `constraints`, and are refused without it.
ast::ColumnDefinition ParseColumn(Cursor& in, std::vector<ast::Constraint>* constraints) {
  ast::ColumnDefinition column{.name = ParseIdentifier(in)};
  ast::Type type = ParseColumnType(in);
  while (true) {
    if (!column.default_value && in.At("DEFAULT")) {
      column.default_value = ParseExprAfter(in, "DEFAULT");
    } else if (in.At("GENERATED") || in.At("AS IDENTITY")) {
      in.Refuse("generated and identity columns");
    } else if (!type.not_null && in.Accept("NOT NULL")) {
      type.not_null = true;
    } else if (constraints != nullptr &&
               (in.At("PRIMARY KEY") || in.At("REFERENCES") || in.At("CONSTRAINT"))) {
      constraints->push_back(ParseColumnConstraint(in, column.name));
    } else {
      break;
    }
  }
  type.options = ParseOptions(in);
  column.type = std::make_shared<ast::Type>(std::move(type));
  return column;
}

void ParseTableElements(Cursor& in, ast::TableShape& shape) {
  if (!in.Accept("(")) return;
  do {
    if (in.At(")")) break;
    if (AtConstraint(in)) {
      shape.constraints.push_back(ParseConstraint(in));
    } else {
      shape.columns.push_back(ParseColumn(in, &shape.constraints));
    }
  } while (in.Accept(","));
  if (!in.Accept(")")) in.FailExpected("\")\" or \",\"");
}

std::optional<std::string> ParseDefaultCollation(Cursor& in) {
  if (!in.Accept("DEFAULT COLLATE")) return std::nullopt;
  return ParseQuoted(in);
}

void ParseLayout(Cursor& in, ast::TableShape& shape) {
  shape.partition_by = ParseExprAfter(in, "PARTITION BY");
  if (in.Accept("CLUSTER BY")) shape.cluster_by = ParseList(in, ParseIdentifier);
}

ast::Path ParseConnection(Cursor& in) {
  if (!in.Accept("WITH CONNECTION")) return {};
  return in.At("DEFAULT") ? ast::Path{in.Take().at, {"DEFAULT"}} : ParsePath(in);
}

void ParseExternalClauses(Cursor& in, ast::TableShape& shape) {
  shape.connection = ParseConnection(in);
  if (!in.Accept("WITH PARTITION COLUMNS")) return;
  shape.hive_columns.emplace();
  if (in.At("(")) {
    shape.hive_columns =
        ParseParenthesizedList(in, [](Cursor& list) { return ParseColumn(list, nullptr); });
  }
  if (shape.connection.empty()) shape.connection = ParseConnection(in);
}

// ---- CREATE

Node ParseCreateTable(Cursor& in, ast::Creation head) {
  using enum ast::CreateTable::From;
  ast::CreateTable create{std::move(head)};
  ParseTableElements(in, create.shape);
  if (create.head.object == Object::kSnapshotTable && !in.At("CLONE")) in.Expect("CLONE");
  create.from = in.Accept("LIKE")    ? kLike
                : in.Accept("COPY")  ? kCopy
                : in.Accept("CLONE") ? kClone
                                     : kNothing;
  if (create.from != kNothing) create.source = ParseTableName(in);
  create.shape.default_collation = ParseDefaultCollation(in);
  ParseLayout(in, create.shape);
  ParseExternalClauses(in, create.shape);
  create.head.options = ParseOptions(in);
  const bool takes_query =
      create.head.object == Object::kTable && (create.from == kNothing || create.from == kLike);
  if (takes_query && in.Accept("AS")) create.query = ParseQueryExpr(in);
  return create;
}

ast::NamedOptions ParseNamedOptions(Cursor& in) { return {ParseIdentifier(in), ParseOptions(in)}; }

Node ParseCreateView(Cursor& in, ast::Creation head) {
  ast::CreateView create{std::move(head)};
  if (in.At("(")) create.columns = ParseParenthesizedList(in, ParseNamedOptions);
  if (create.head.object == Object::kMaterializedView) ParseLayout(in, create.shape);
  create.head.options = ParseOptions(in);
  in.Expect("AS");
  if (in.At("REPLICA OF")) return SkipStatement(in, "materialized view replicas");
  create.query = ParseQueryExpr(in);
  return create;
}

ast::RoutineParameter::Mode ParseParameterMode(Cursor& in) {
  using enum ast::RoutineParameter::Mode;
  if (in.Accept("IN")) return kIn;
  // OUT and INOUT are not reserved: each is a mode only if a name and a type follow.
  if (!in.AtName(1) || !(in.AtName(2) || in.At(Token::Kind::kKeyword, 2))) return kDefault;
  return in.Accept("OUT") ? kOut : in.Accept("INOUT") ? kInOut : kDefault;
}

ast::RoutineParameter ParseRoutineParameter(Cursor& in, bool procedure) {
  ast::RoutineParameter parameter;
  if (procedure) parameter.mode = ParseParameterMode(in);
  parameter.name = ParseIdentifier(in);
  if (in.Accept("ANY")) {
    parameter.table = in.Accept("TABLE");
    if (!parameter.table) in.Expect("TYPE");
  } else {
    parameter.table = in.Accept("TABLE");
    parameter.type = parameter.table ? ParseTableColumns(in) : ParseTypeName(in);
  }
  parameter.not_aggregate = in.Accept("NOT AGGREGATE");
  return parameter;
}

// The clauses that may come before or after a routine's body.
void ParseRoutineClauses(Cursor& in, ast::CreateRoutine& create) {
  while (true) {
    if (!create.deterministic && (in.At("DETERMINISTIC") || in.At("NOT DETERMINISTIC"))) {
      create.deterministic = !in.Accept("NOT");
      in.Take();
    } else if (create.language.empty() && in.Accept("LANGUAGE")) {
      create.language = ParseIdentifier(in);
    } else if (create.connection.empty() && (in.Accept("REMOTE") || in.At("WITH CONNECTION"))) {
      if (!in.At("WITH CONNECTION")) in.Expect("WITH CONNECTION");
      create.connection = ParseConnection(in);
    } else if (create.head.options.empty() && in.At("OPTIONS")) {
      create.head.options = ParseOptions(in);
    } else {
      return;
    }
  }
}

void ParseRoutineBody(Cursor& in, ast::CreateRoutine& create) {
  if (in.At(Token::Kind::kString, 1) && in.Accept("AS")) {
    create.code = ParseQuoted(in);
  } else if (create.head.object == Object::kProcedure && create.language.empty()) {
    if (!in.At("BEGIN")) in.Expect("BEGIN");
    create.body_at = in.here();
    create.body = ParseStatement(in).span;
  } else if (create.connection.empty() || in.At("AS")) {
    in.Expect("AS");
    if (create.head.object == Object::kFunction) {
      create.body_at = in.Peek(1).at;
      create.body = ParseParenthesized(in, ParseExpr)->span;
    } else {
      const ast::QueryPtr query = ParseQueryExpr(in);
      create.body_at = ast::Unparenthesized(*query).at;
      create.body = ast::Unparenthesized(*query).span;
    }
  }
}

Node ParseCreateRoutine(Cursor& in, ast::Creation head, bool aggregate) {
  ast::CreateRoutine create{std::move(head), aggregate};
  const Object object = create.head.object;
  in.Expect("(");
  create.parameters = ParseListUntil(in, ")", [object](Cursor& list) {
    return ParseRoutineParameter(list, object == Object::kProcedure);
  });
  if (object != Object::kProcedure && in.Accept("RETURNS")) {
    if (object == Object::kTableFunction) in.Expect("TABLE");
    create.returns = object == Object::kTableFunction ? ParseTableColumns(in) : ParseTypeName(in);
  }
  ParseRoutineClauses(in, create);
  ParseRoutineBody(in, create);
  if (object != Object::kProcedure && create.head.options.empty()) {
    create.head.options = ParseOptions(in);
  }
  return create;
}

std::optional<ast::IndexKind> AcceptIndex(Cursor& in) {
  if (in.Accept("SEARCH INDEX")) return ast::IndexKind::kSearch;
  return in.Accept("VECTOR INDEX") ? std::optional(ast::IndexKind::kVector) : std::nullopt;
}

Node ParseCreateIndex(Cursor& in, ast::IndexKind kind, bool or_replace) {
  const bool vector = kind == ast::IndexKind::kVector;
  if (or_replace && !vector) in.Fail(in.here(), "A search index cannot be created OR REPLACE");
  ast::CreateIndex create{kind, or_replace, in.Accept("IF NOT EXISTS"), ParseIdentifier(in)};
  in.Expect("ON");
  create.table = ParsePath(in);
  const Token& first = in.Peek();
  create.all_columns = !vector && in.Accept("( ALL COLUMNS");
  if (!create.all_columns || in.Accept("WITH COLUMN OPTIONS")) {
    create.columns = ParseParenthesizedList(in, ParseNamedOptions);
  }
  if (create.all_columns) in.Expect(")");
  if (vector && in.Accept("STORING")) create.stored = ParseParenthesizedList(in, ParseIdentifier);
  if (vector && in.Accept("PARTITION BY")) create.partition_by = ParseExpr(in);
  create.options = ParseOptions(in);
  create.definition = in.SpanFrom(first);
  return create;
}

Node ParseCreateRowAccessPolicy(Cursor& in, bool or_replace) {
  ast::CreateRowAccessPolicy create{.or_replace = or_replace,
                                    .if_not_exists = in.Accept("IF NOT EXISTS")};
  create.name = ParseIdentifier(in);
  in.Expect("ON");
  create.table = ParsePath(in);
  if (in.Accept("GRANT TO")) create.grantees = ParseParenthesizedList(in, ParseExpr);
  in.Expect("FILTER USING");
  create.filter = ParseParenthesized(in, ParseExpr);
  return create;
}

Node ParseCreate(Cursor& in) {
  ast::Creation head{.or_replace = in.Accept("OR REPLACE"),
                     .temporary = in.Accept("TEMP") || in.Accept("TEMPORARY")};
  if (const auto kind = head.temporary ? std::nullopt : AcceptIndex(in))
    return ParseCreateIndex(in, *kind, head.or_replace);
  if (in.Accept("ROW ACCESS POLICY")) return ParseCreateRowAccessPolicy(in, head.or_replace);
  const bool aggregate = in.At("FUNCTION", 1) && in.Accept("AGGREGATE");
  const std::optional<Object> object = AcceptObject(in);
  if (!object) return ParseOtherObject(in, "CREATE");
  head.object = *object;
  head.if_not_exists = in.Accept("IF NOT EXISTS");
  head.name = ParsePath(in);
  switch (*object) {
    case Object::kSchema: {
      std::optional<std::string> collation = ParseDefaultCollation(in);
      head.options = ParseOptions(in);
      return ast::CreateSchema{std::move(head), std::move(collation)};
    }
    case Object::kTable:
    case Object::kExternalTable:
    case Object::kSnapshotTable:
      return ParseCreateTable(in, std::move(head));
    case Object::kView:
    case Object::kMaterializedView:
      return ParseCreateView(in, std::move(head));
    default:
      return ParseCreateRoutine(in, std::move(head), aggregate);
  }
}

// ---- DROP and UNDROP

Node ParseDropRowAccessPolicy(Cursor& in, bool all) {
  ast::DropRowAccessPolicy drop;
  if (!all) {
    drop.if_exists = in.Accept("IF EXISTS");
    drop.name = ParseIdentifier(in);
  }
  in.Expect("ON");
  drop.table = ParsePath(in);
  return drop;
}

Node ParseDropIndex(Cursor& in, ast::IndexKind kind) {
  ast::DropIndex drop{kind, in.Accept("IF EXISTS"), ParseIdentifier(in)};
  in.Expect("ON");
  drop.table = ParsePath(in);
  return drop;
}

Node ParseDrop(Cursor& in) {
  if (const auto kind = AcceptIndex(in)) return ParseDropIndex(in, *kind);
  if (in.Accept("ROW ACCESS POLICY")) return ParseDropRowAccessPolicy(in, /*all=*/false);
  if (in.Accept("ALL ROW ACCESS POLICIES")) return ParseDropRowAccessPolicy(in, /*all=*/true);
  const std::optional<Object> object = AcceptObject(in);
  if (!object) return ParseOtherObject(in, "DROP");
  ast::Drop drop{.object = *object, .if_exists = in.Accept("IF EXISTS")};
  drop.name = ParsePath(in);
  drop.cascade = object == Object::kSchema && !in.Accept("RESTRICT") && in.Accept("CASCADE");
  return drop;
}

Node ParseUndrop(Cursor& in) {
  in.Expect("SCHEMA");
  ast::Creation head{.object = Object::kSchema, .if_not_exists = in.Accept("IF NOT EXISTS")};
  head.name = ParsePath(in);
  head.options = ParseOptions(in);
  return ast::UndropSchema{std::move(head)};
}

// ---- ALTER

using Action = ast::AlterAction::Kind;

void ParseAlterTarget(Cursor& in, ast::AlterAction& action) {
  action.conditional = in.Accept("IF EXISTS");
  action.target.name = ParseIdentifier(in);
}

Action ParseColumnChange(Cursor& in, ast::AlterAction& action) {
  ParseAlterTarget(in, action);
  if (in.Accept("SET OPTIONS")) {
    action.options = ParseOptionList(in);
    return Action::kSetColumnOptions;
  }
  if (in.Accept("SET DATA TYPE")) {
    action.target.type = std::make_shared<ast::Type>(ParseColumnType(in));
    return Action::kSetColumnType;
  }
  if (in.Accept("SET DEFAULT")) {
    action.target.default_value = ParseExpr(in);
    return Action::kSetColumnDefault;
  }
  if (in.Accept("DROP DEFAULT")) return Action::kDropColumnDefault;
  in.Expect("DROP NOT NULL");
  return Action::kDropColumnNotNull;
}

Action ParseAddition(Cursor& in, ast::AlterAction& action) {
  if (AtConstraint(in)) {
    action.constraint = ParseConstraint(in);
    return Action::kAddConstraint;
  }
  in.Expect("COLUMN");
  action.conditional = in.Accept("IF NOT EXISTS");
  action.target = ParseColumn(in, nullptr);
  return Action::kAddColumn;
}

Action ParseRemoval(Cursor& in, ast::AlterAction& action) {
  if (in.Accept("PRIMARY KEY")) {
    action.conditional = in.Accept("IF EXISTS");
    return Action::kDropPrimaryKey;
  }
  const bool constraint = in.Accept("CONSTRAINT");
  if (!constraint) in.Expect("COLUMN");
  ParseAlterTarget(in, action);
  return constraint ? Action::kDropConstraint : Action::kDropColumn;
}

Action ParseRename(Cursor& in, ast::AlterAction& action) {
  const bool column = in.Accept("COLUMN");
  if (column) ParseAlterTarget(in, action);
  in.Expect("TO");
  action.new_name = column ? ast::Path{in.here(), {ParseIdentifier(in).name}} : ParsePath(in);
  return column ? Action::kRenameColumn : Action::kRename;
}

Action ParseAlterVerb(Cursor& in, ast::AlterAction& action) {
  if (in.Accept("ALTER COLUMN")) return ParseColumnChange(in, action);
  if (in.Accept("ADD")) return ParseAddition(in, action);
  if (in.Accept("DROP")) return ParseRemoval(in, action);
  if (in.Accept("RENAME")) return ParseRename(in, action);
  if (in.Accept("SET DEFAULT COLLATE")) {
    action.collation = ParseQuoted(in);
    return Action::kSetDefaultCollation;
  }
  in.Expect("SET OPTIONS");
  action.options = ParseOptionList(in);
  return Action::kSetOptions;
}

Node ParseAlter(Cursor& in) {
  const std::optional<Object> object = AcceptObject(in);
  if (!object) return ParseOtherObject(in, "ALTER");
  ast::Alter alter{.object = *object, .if_exists = in.Accept("IF EXISTS")};
  alter.name = ParsePath(in);
  if (in.At("REPLICA", 1)) return SkipStatement(in, "dataset replicas");
  alter.actions = ParseList(in, [](Cursor& list) {
    ast::AlterAction action{.at = list.here()};
    action.kind = ParseAlterVerb(list, action);
    return action;
  });
  return alter;
}

// ---- The rest

Node ParseGrant(Cursor& in) {
  ast::Grant grant{.revoke = in.Take().key == "REVOKE", .roles = ParseList(in, ParseIdentifier)};
  in.Expect("ON");
  grant.object = AcceptObject(in);
  if (!grant.object) in.Expect("PROJECT");
  grant.name = ParsePath(in);
  in.Expect(grant.revoke ? "FROM" : "TO");
  grant.grantees = ParseList(in, ParseExpr);
  return grant;
}

Node ParseExportData(Cursor& in) {
  ast::ExportData data{ParseConnection(in), ParseOptions(in)};
  in.Expect("AS");
  data.query = ParseQueryExpr(in);
  return data;
}

void ParseLoadPartition(Cursor& in, ast::LoadData& load) {
  load.overwrite_partition = in.At("PARTITIONS", 1) && in.Accept("OVERWRITE");
  if (in.Accept("PARTITIONS")) load.partition = ParseParenthesized(in, ParseExpr);
}

Node ParseLoadData(Cursor& in) {
  ast::LoadData load{.overwrite = in.Accept("OVERWRITE")};
  if (!load.overwrite) in.Expect("INTO");
  load.head.temporary = in.Accept("TEMP TABLE") || in.Accept("TEMPORARY TABLE");
  load.head.name = ParsePath(in);
  ParseTableElements(in, load.shape);
  if (!load.overwrite) ParseLoadPartition(in, load);
  load.shape.default_collation = ParseDefaultCollation(in);
  ParseLayout(in, load.shape);
  load.head.options = ParseOptions(in);
  in.Expect("FROM FILES");
  load.files = ParseOptionList(in);
  ParseExternalClauses(in, load.shape);
  return load;
}

}  // namespace

Node ParseDefinitionStatement(Cursor& in) {
  if (in.Accept("CREATE")) return ParseCreate(in);
  if (in.Accept("DROP")) return ParseDrop(in);
  if (in.Accept("ALTER")) return ParseAlter(in);
  if (in.Accept("UNDROP")) return ParseUndrop(in);
  if (in.At("GRANT") || in.At("REVOKE")) return ParseGrant(in);
  if (in.Accept("EXPORT DATA")) return ParseExportData(in);
  if (in.Accept("LOAD DATA")) return ParseLoadData(in);
  if (in.At("EXPORT MODEL")) return SkipStatement(in, "EXPORT MODEL");
  if (in.At("EXPORT TABLE METADATA")) return SkipStatement(in, "EXPORT TABLE METADATA");
  in.FailUnexpected();
  return {};
}

}  // namespace tarn::syntax
