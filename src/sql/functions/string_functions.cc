#include "sql/functions/collation_check.h"
#include "sql/functions/families.h"
#include "values/text/kernels.h"
#include "values/text/unicode.h"

namespace tarn::sql {
namespace {

namespace k = text_kernels;

using Arguments = std::span<const CheckedArgument>;

Status CheckFormat(Arguments arguments, Type& result) {
  if (arguments[0].type.collated()) result = Type::CollatedString();
  if (arguments[0].constant == nullptr || arguments[0].constant->is_null()) return Ok();
  std::vector<Type> types;
  for (const CheckedArgument& argument : arguments.subspan(1)) types.push_back(argument.type);
  return k::CheckFormat(arguments[0].constant->text(), types);
}

Status CheckNormalForm(Arguments arguments, Type& /*result*/) {
  const Value* form = arguments[1].constant;
  if (form == nullptr || NormalFormNamed(form->text())) return Ok();
  return QueryError("Argument is not a valid NORMALIZE mode: {}", form->text());
}

constexpr uint32_t kKeeps = kKeepsCollation;
constexpr uint32_t kUses = kUsesCollation;

constexpr Function kFunctions[] = {
    {"$like", "(STRING, STRING) -> BOOL", k::Like, kUses},
    {"$like", "(BYTES, BYTES) -> BOOL", k::Like},
    {"$like_all", "(STRING, ARRAY<STRING>) -> BOOL", k::LikeAll, kUses},
    {"$like_all", "(BYTES, ARRAY<BYTES>) -> BOOL", k::LikeAll},
    {"$like_any", "(STRING, ARRAY<STRING>) -> BOOL", k::LikeAny, kUses},
    {"$like_any", "(BYTES, ARRAY<BYTES>) -> BOOL", k::LikeAny},
    {"$not_like_all", "(STRING, ARRAY<STRING>) -> BOOL", k::NotLikeAll, kUses},
    {"$not_like_all", "(BYTES, ARRAY<BYTES>) -> BOOL", k::NotLikeAll},
    {"$not_like_any", "(STRING, ARRAY<STRING>) -> BOOL", k::NotLikeAny, kUses},
    {"$not_like_any", "(BYTES, ARRAY<BYTES>) -> BOOL", k::NotLikeAny},
    {"ASCII", "(STRING) -> INT64", k::Ascii},
    {"ASCII", "(BYTES) -> INT64", k::Ascii},
    {"BYTE_LENGTH OCTET_LENGTH", "(STRING) -> INT64", k::ByteLength, 0, "strlen($0)"},
    {"BYTE_LENGTH OCTET_LENGTH", "(BYTES) -> INT64", k::ByteLength, 0, "octet_length($0)"},
    {"CHAR_LENGTH CHARACTER_LENGTH", "(STRING) -> INT64", k::Length, 0, "length($0)"},
    {"CHR", "(INT64) -> STRING", k::Chr},
    {"CODE_POINTS_TO_BYTES", "(ARRAY<INT64>) -> BYTES", k::CodePointsToBytes},
    {"CODE_POINTS_TO_STRING", "(ARRAY<INT64>) -> STRING", k::CodePointsToString},
    {"CONCAT", "(STRING, STRING...) -> STRING", k::Concat, kKeeps},
    {"CONCAT", "(BYTES, BYTES...) -> BYTES", k::Concat},
    {"EDIT_DISTANCE", "(STRING, STRING, max_distance => INT64 = 9223372036854775807) -> INT64",
     k::EditDistance, 0, "", RefuseCollation},
    {"EDIT_DISTANCE", "(BYTES, BYTES, max_distance => INT64 = 9223372036854775807) -> INT64",
     k::EditDistance},
    {"ENDS_WITH", "(STRING, STRING) -> BOOL", k::EndsWith, kUses, "suffix($0, $1)"},
    {"ENDS_WITH", "(BYTES, BYTES) -> BOOL", k::EndsWith},
    {"FORMAT", "(STRING, ANY...) -> STRING", k::Format, 0, "", CheckFormat},
    {"FROM_BASE32", "(STRING) -> BYTES", k::FromBase32},
    {"FROM_BASE64", "(STRING) -> BYTES", k::FromBase64},
    {"FROM_HEX", "(STRING) -> BYTES", k::FromHex},
    {"GENERATE_UUID", "() -> STRING", k::GenerateUuid, kVolatile},
    {"INITCAP", "(STRING) -> STRING", k::Initcap, 0, "", RefuseCollation},
    {"INITCAP", "(STRING, STRING) -> STRING", k::Initcap, 0, "", RefuseCollation},
    {"INSTR", "(STRING, STRING, INT64 = 1, INT64 = 1) -> INT64", k::Instr, kUses},
    {"INSTR", "(BYTES, BYTES, INT64 = 1, INT64 = 1) -> INT64", k::Instr},
    {"LEFT", "(STRING, INT64) -> STRING", k::Left, kKeeps},
    {"LEFT", "(BYTES, INT64) -> BYTES", k::Left},
    {"LENGTH", "(STRING) -> INT64", k::Length, 0, "length($0)"},
    {"LENGTH", "(BYTES) -> INT64", k::Length, 0, "octet_length($0)"},
    {"LOWER", "(STRING) -> STRING", k::Lower, kKeeps},
    {"LOWER", "(BYTES) -> BYTES", k::Lower},
    {"LPAD", "(STRING, INT64, STRING = ' ') -> STRING", k::Lpad, kKeeps},
    {"LPAD", "(BYTES, INT64, BYTES = ' ') -> BYTES", k::Lpad},
    {"LTRIM", "(STRING) -> STRING", k::Ltrim, 0, "", RefuseCollation},
    {"LTRIM", "(STRING, STRING) -> STRING", k::Ltrim, 0, "", RefuseCollation},
    {"LTRIM", "(BYTES, BYTES) -> BYTES", k::Ltrim},
    {"NORMALIZE", "(STRING, WORD = NFC) -> STRING", k::Normalize, kKeeps, "", CheckNormalForm},
    {"NORMALIZE_AND_CASEFOLD", "(STRING, WORD = NFC) -> STRING", k::NormalizeAndCasefold, kKeeps,
     "", CheckNormalForm},
    {"REPEAT", "(STRING, INT64) -> STRING", k::Repeat, kKeeps},
    {"REPEAT", "(BYTES, INT64) -> BYTES", k::Repeat},
    {"REPLACE", "(STRING, STRING, STRING) -> STRING", k::Replace, kUses | kKeeps},
    {"REPLACE", "(BYTES, BYTES, BYTES) -> BYTES", k::Replace},
    {"REVERSE", "(STRING) -> STRING", k::Reverse, kKeeps},
    {"REVERSE", "(BYTES) -> BYTES", k::Reverse},
    {"RIGHT", "(STRING, INT64) -> STRING", k::Right, kKeeps},
    {"RIGHT", "(BYTES, INT64) -> BYTES", k::Right},
    {"RPAD", "(STRING, INT64, STRING = ' ') -> STRING", k::Rpad, kKeeps},
    {"RPAD", "(BYTES, INT64, BYTES = ' ') -> BYTES", k::Rpad},
    {"RTRIM", "(STRING) -> STRING", k::Rtrim, 0, "", RefuseCollation},
    {"RTRIM", "(STRING, STRING) -> STRING", k::Rtrim, 0, "", RefuseCollation},
    {"RTRIM", "(BYTES, BYTES) -> BYTES", k::Rtrim},
    {"SAFE_CONVERT_BYTES_TO_STRING", "(BYTES) -> STRING", k::SafeConvertBytesToString},
    {"SOUNDEX", "(STRING) -> STRING", k::Soundex, kKeeps},
    {"SPLIT", "(STRING, STRING = ',') -> ARRAY<STRING>", k::Split, kUses | kKeeps},
    {"SPLIT", "(BYTES, BYTES) -> ARRAY<BYTES>", k::Split},
    {"STARTS_WITH", "(STRING, STRING) -> BOOL", k::StartsWith, kUses, "prefix($0, $1)"},
    {"STARTS_WITH", "(BYTES, BYTES) -> BOOL", k::StartsWith},
    {"STRPOS", "(STRING, STRING) -> INT64", k::Strpos, kUses},
    {"STRPOS", "(BYTES, BYTES) -> INT64", k::Strpos},
    {"SUBSTR SUBSTRING", "(STRING, INT64, INT64 = 9223372036854775807) -> STRING", k::Substr,
     kKeeps},
    {"SUBSTR SUBSTRING", "(BYTES, INT64, INT64 = 9223372036854775807) -> BYTES", k::Substr},
    {"TO_BASE32", "(BYTES) -> STRING", k::ToBase32},
    {"TO_BASE64", "(BYTES) -> STRING", k::ToBase64},
    {"TO_CODE_POINTS", "(STRING) -> ARRAY<INT64>", k::ToCodePoints},
    {"TO_CODE_POINTS", "(BYTES) -> ARRAY<INT64>", k::ToCodePoints},
    {"TO_HEX", "(BYTES) -> STRING", k::ToHex},
    {"TRANSLATE", "(STRING, STRING, STRING) -> STRING", k::Translate, 0, "", RefuseCollation},
    {"TRANSLATE", "(BYTES, BYTES, BYTES) -> BYTES", k::Translate},
    {"TRIM", "(STRING) -> STRING", k::Trim, 0, "", RefuseCollation},
    {"TRIM", "(STRING, STRING) -> STRING", k::Trim, 0, "", RefuseCollation},
    {"TRIM", "(BYTES, BYTES) -> BYTES", k::Trim},
    {"UNICODE", "(STRING) -> INT64", k::Unicode},
    {"UPPER", "(STRING) -> STRING", k::Upper, kKeeps},
    {"UPPER", "(BYTES) -> BYTES", k::Upper},
};

}  // namespace

std::span<const Function> StringFunctions() { return kFunctions; }

}  // namespace tarn::sql
