// The abi_*.h files declare just the parts of ONNX Runtime's C ABI that ortshim
// uses. TestDeclarationsMatchHeader checks each enum, struct and slot in them
// against the real header.

#ifndef ORTSHIM_SLOT_H
#define ORTSHIM_SLOT_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct OrtApi OrtApi;

enum { ORTSHIM_SLOTS = 390 };  // the length of the table in API 23

// SLOT declares an entry of the OrtApi table. cgo cannot call a function
// pointer, so it defines ortshim_NAME(api, ...), which does, and the index as
// ORTSHIM_SLOT_NAME.
#define SLOT(index, result, name, parameters, arguments)            \
  enum { ORTSHIM_SLOT_##name = index };                             \
  static inline result ortshim_##name ORTSHIM_WITH_API parameters { \
    return ((result(*const *) parameters)api)[index] arguments;     \
  }
#define ORTSHIM_WITH_API(...) (const OrtApi *api, __VA_ARGS__)

#endif
