// The rules for statements that the parser's files share.
#pragma once

#include "sql/syntax/ast_statement.h"
#include "sql/syntax/grammar.h"

namespace tarn::syntax {

// Statements up to the end of the text, or to a keyword that closes a block.
ast::Statements ParseStatements(Cursor& in);
ast::Statement ParseStatement(Cursor& in);

// DDL, access control, EXPORT DATA and LOAD DATA. It fails at anything else.
ast::Statement::Node ParseDefinitionStatement(Cursor& in);

}  // namespace tarn::syntax
