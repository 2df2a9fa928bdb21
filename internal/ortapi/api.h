// cgo cannot call a function pointer, so each slot Name gets a function
// ortshim_Name(api, ...) that does.

#ifndef ORTSHIM_API_H
#define ORTSHIM_API_H

#include <stdlib.h>

#include "types.h"

#define ORTSHIM_WITH_API(...) (const OrtApi *api, __VA_ARGS__)
#define SLOT(index, result, name, parameters, arguments)             \
  static inline result ortshim_##name ORTSHIM_WITH_API parameters {  \
    return ((result(*const *) parameters)api)[index] arguments;      \
  }
#include "slots.h"
#undef SLOT

static inline const OrtApiBase *ortshim_GetApiBase(uintptr_t entry) { return ((const OrtApiBase *(*)(void))entry)(); }
static inline const OrtApi *ortshim_GetApi(const OrtApiBase *base, uint32_t version) { return base->GetApi(version); }
static inline const char *ortshim_GetVersionString(const OrtApiBase *base) { return base->GetVersionString(); }

#endif
