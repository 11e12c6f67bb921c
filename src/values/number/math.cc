// Powers, logarithms, trigonometry and RAND.
#include <cmath>
#include <limits>
#include <random>

#include "values/number/decimal_math.h"
#include "values/number/kernels.h"
#include "values/number/number_text.h"
#include "values/row_kernel.h"

namespace tarn::number_kernels {
namespace {

using NumericMath = DecimalMath<Numeric>;
using BigMath = DecimalMath<BigNumeric>;

// A FLOAT64 function of one argument, which fails where a finite argument has no finite result.
struct Unary {
  std::string_view name;
  double (*function)(double);
};

[[gnu::cold]] Error Undefined(double result, std::string_view call) {
  return QueryError("Floating point {} in function: {}", std::isnan(result) ? "error" : "overflow",
                    call);
}

// One loop serves them all, since the call into the C library costs far more than choosing it.
Result<Column> Apply(const KernelCall& call, const Unary& unary) {
  row_kernel::FixedBuilder<double> out(call.result_type, call.rows);
  const row_kernel::Reader<double> argument(call, 0);
  const bool may_skip = argument.MaySkip();
  const bool is_root = unary.name == "SQRT";  // one instruction
  for (size_t row = 0, rows = call.rows; row < rows; ++row) {
    if (may_skip && argument.Skips(row)) {
      out.AppendNull();
      continue;
    }
    const double x = argument.Get(row);
    const double result = is_root ? std::sqrt(x) : unary.function(x);
    if (std::isfinite(result) || !std::isfinite(x)) [[likely]] {
      out.Append(result);
    } else if (call.safe) {
      out.AppendNull();
    } else if (is_root) {
      return QueryError("Argument to SQRT cannot be negative: {}", ToString(x));
    } else {
      // A pole, as of LN at zero, is not an overflow.
      return Undefined(std::abs(x) <= 1 ? NAN : result, Format("{}({})", unary.name, ToString(x)));
    }
  }
  return out.Finish();
}

template <double (*kFunction)(double)>
double Reciprocal(double x) {
  return 1 / kFunction(x);
}

// Runs the decimal overload if the call is one, and else `on_floats`.
template <auto kOnNumeric, auto kOnBigNumeric, typename OnFloats>
Result<Column> ByType(const KernelCall& call, const OnFloats& on_floats) {
  if (call.result_type.Is(TypeKind::kNumeric)) return RowKernel<kOnNumeric>(call);
  if (call.result_type.Is(TypeKind::kBigNumeric)) return RowKernel<kOnBigNumeric>(call);
  if constexpr (std::is_same_v<OnFloats, Unary>) {
    return Apply(call, on_floats);
  } else {
    return on_floats(call);
  }
}

Result<double> Power(double x, double y) {
  const double result = std::pow(x, y);
  if (std::isfinite(result) || !std::isfinite(x) || !std::isfinite(y)) return result;
  return Undefined(x == 0 ? NAN : result, Format("POW({}, {})", ToString(x), ToString(y)));
}

Result<double> Logarithm(double x, double base) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (x == -kInfinity || base == kInfinity) return std::numeric_limits<double>::quiet_NaN();
  if (x <= 0 || base == 1 || (base <= 0 && base != -kInfinity)) {
    return Undefined(NAN, Format("LOG({}, {})", ToString(x), ToString(base)));
  }
  return std::log(x) / std::log(base);
}

double Angle(double y, double x) { return std::atan2(y, x); }

}  // namespace

Result<Column> Sqrt(const KernelCall& call) {
  return ByType<NumericMath::Sqrt, BigMath::Sqrt>(call, Unary{"SQRT", sqrt});
}
Result<Column> Exp(const KernelCall& call) {
  return ByType<NumericMath::Exp, BigMath::Exp>(call, Unary{"EXP", exp});
}
Result<Column> Ln(const KernelCall& call) {
  return ByType<NumericMath::Ln, BigMath::Ln>(call, Unary{"LN", log});
}
Result<Column> Log10(const KernelCall& call) {
  return ByType<NumericMath::Log10, BigMath::Log10>(call, Unary{"LOG10", log10});
}
Result<Column> Pow(const KernelCall& call) {
  return ByType<NumericMath::Pow, BigMath::Pow>(call, RowKernel<Power>);
}
Result<Column> Log(const KernelCall& call) {
  return ByType<NumericMath::Log, BigMath::Log>(call, RowKernel<Logarithm>);
}
Result<Column> Cbrt(const KernelCall& call) { return Apply(call, {"CBRT", cbrt}); }

Result<Column> Sin(const KernelCall& call) { return Apply(call, {"SIN", sin}); }
Result<Column> Cos(const KernelCall& call) { return Apply(call, {"COS", cos}); }
Result<Column> Tan(const KernelCall& call) { return Apply(call, {"TAN", tan}); }
Result<Column> Csc(const KernelCall& call) { return Apply(call, {"CSC", Reciprocal<sin>}); }
Result<Column> Sec(const KernelCall& call) { return Apply(call, {"SEC", Reciprocal<cos>}); }
Result<Column> Cot(const KernelCall& call) { return Apply(call, {"COT", Reciprocal<tan>}); }
Result<Column> Asin(const KernelCall& call) { return Apply(call, {"ASIN", asin}); }
Result<Column> Acos(const KernelCall& call) { return Apply(call, {"ACOS", acos}); }
Result<Column> Atan(const KernelCall& call) { return Apply(call, {"ATAN", atan}); }
Result<Column> Atan2(const KernelCall& call) { return RowKernel<Angle>(call); }

Result<Column> Sinh(const KernelCall& call) { return Apply(call, {"SINH", sinh}); }
Result<Column> Cosh(const KernelCall& call) { return Apply(call, {"COSH", cosh}); }
Result<Column> Tanh(const KernelCall& call) { return Apply(call, {"TANH", tanh}); }
Result<Column> Csch(const KernelCall& call) { return Apply(call, {"CSCH", Reciprocal<sinh>}); }
Result<Column> Sech(const KernelCall& call) { return Apply(call, {"SECH", Reciprocal<cosh>}); }
Result<Column> Coth(const KernelCall& call) { return Apply(call, {"COTH", Reciprocal<tanh>}); }
Result<Column> Asinh(const KernelCall& call) { return Apply(call, {"ASINH", asinh}); }
Result<Column> Acosh(const KernelCall& call) { return Apply(call, {"ACOSH", acosh}); }
Result<Column> Atanh(const KernelCall& call) { return Apply(call, {"ATANH", atanh}); }

Result<Column> Rand(const KernelCall& call) {
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed = {device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  ColumnBuilder out(call.result_type, call.rows);
  for (size_t row = 0; row < call.rows; ++row) {
    out.Append(static_cast<double>(generator() >> 11) * 0x1p-53);
  }
  return out.Finish();
}

}  // namespace tarn::number_kernels
