// The kernels of the JSON functions.
#pragma once

#include "values/kernel.h"

namespace tarn::json_kernels {

using Signature = Result<Column>(const KernelCall& call);

// Extracting from JSON or from a STRING, by a standard path and by a legacy one.
Signature Query, QueryArray, Scalar, ScalarArray;
Signature LegacyQuery, LegacyQueryArray, LegacyScalar, LegacyScalarArray;
Signature Member, Element, Keys, Flatten;

// Converting.
Signature TypeName, Bool, Int64, Float64, String, LaxBool, LaxInt64, LaxFloat64, LaxString;
Signature Parse, ToJson, ToJsonString;

// Building and changing. The last three take their named BOOL last.
Signature Array, Object, ObjectOfArrays, Remove, StripNulls, Set, ArrayAppend, ArrayInsert;

}  // namespace tarn::json_kernels
