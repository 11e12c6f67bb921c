// The kernels of the string functions. Each takes STRING or BYTES wherever its function does.
#pragma once

#include <span>
#include <string_view>

#include "values/kernel.h"

namespace tarn::text_kernels {

using Signature = Result<Column>(const KernelCall& call);

// Measuring, cutting and joining.
Signature ByteLength, Length, Substr, Left, Right, Lpad, Rpad, Repeat, Reverse, Concat;
Signature Trim, Ltrim, Rtrim, Translate;

// Finding parts. These honour collation.
Signature StartsWith, EndsWith, Strpos, Instr, Replace, Split;
Signature Like, LikeAny, LikeAll, NotLikeAny, NotLikeAll;

// Letters.
Signature Lower, Upper, Initcap, Normalize, NormalizeAndCasefold, Soundex, EditDistance;

// Encodings.
Signature Ascii, Unicode, Chr, ToCodePoints, CodePointsToString, CodePointsToBytes;
Signature SafeConvertBytesToString, ToHex, FromHex, ToBase32, FromBase32, ToBase64, FromBase64;
Signature GenerateUuid;

Signature Format;
// Fails unless `format` is well formed and takes arguments of exactly these types.
Status CheckFormat(std::string_view format, std::span<const Type> arguments);

Signature RegexpContains, RegexpExtract, RegexpExtractAll, RegexpExtractGroups, RegexpInstr;
Signature RegexpReplace;
// The STRUCT that REGEXP_EXTRACT_GROUPS gives for `pattern`, a STRING or BYTES.
Result<Type> RegexpGroupsType(const Value& pattern);

}  // namespace tarn::text_kernels
