// ORT's ABI for runs that choose where their outputs are allocated.

#ifndef ORTSHIM_ABI_BINDING_H
#define ORTSHIM_ABI_BINDING_H

#include "abi_session.h"

typedef struct OrtIoBinding OrtIoBinding;

SLOT(133, OrtStatus *, RunWithBinding, (OrtSession *session, const OrtRunOptions *options, const OrtIoBinding *binding),
     (session, options, binding))
SLOT(134, OrtStatus *, CreateIoBinding, (OrtSession *session, OrtIoBinding **out), (session, out))
SLOT(135, void, ReleaseIoBinding, (OrtIoBinding *binding), (binding))
SLOT(136, OrtStatus *, BindInput, (OrtIoBinding *binding, const char *name, const OrtValue *value), (binding, name, value))
SLOT(137, OrtStatus *, BindOutput, (OrtIoBinding *binding, const char *name, const OrtValue *value), (binding, name, value))
SLOT(138, OrtStatus *, BindOutputToDevice, (OrtIoBinding *binding, const char *name, const OrtMemoryInfo *memory),
     (binding, name, memory))
SLOT(140, OrtStatus *, GetBoundOutputValues,
     (const OrtIoBinding *binding, OrtAllocator *allocator, OrtValue ***out, size_t *count), (binding, allocator, out, count))

#endif
