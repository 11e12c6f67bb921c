// TARN_VECTORISED compiles a function, with all that it calls, for AVX-512, for AVX2 and for
// neither. The processor's best is chosen when the program starts.
#pragma once

#ifdef __clang__
#define TARN_VECTORISED
#else
#define TARN_VECTORISED \
  [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#endif
