// The tables of an execution provider that forwards to Go. Each comes first in
// its struct, so that ORT's pointer to it points to the whole. A handle is a
// cgo.Handle of the Go side.

#ifndef ORTSHIM_EP_H
#define ORTSHIM_EP_H

#include "abi_ep.h"

// ORT tests a table's optional fields for NULL, some whatever its version says.
// This many zero words cover them.
enum { ORTSHIM_OPTIONAL_FIELDS = 64 };

typedef struct {
  OrtDataTransferImpl vtable;
  void *optional[ORTSHIM_OPTIONAL_FIELDS];
  uintptr_t handle;
} ortshim_transfer;

typedef struct {
  OrtEpFactory vtable;
  void *optional[ORTSHIM_OPTIONAL_FIELDS];
  uintptr_t handle;
  const char *name;
  uint32_t vendor;
  ortshim_transfer transfer;
} ortshim_factory;

typedef struct {
  OrtEp vtable;
  void *optional[ORTSHIM_OPTIONAL_FIELDS];
  uintptr_t handle;
  const char *name;
} ortshim_ep;

typedef struct {
  OrtNodeComputeInfo vtable;
  void *optional[ORTSHIM_OPTIONAL_FIELDS];
  uintptr_t handle;
} ortshim_kernel;

extern const OrtDataTransferImpl ortshim_transfer_vtable;
extern const OrtEpFactory ortshim_factory_vtable;
extern const OrtEp ortshim_ep_vtable;
extern const OrtNodeComputeInfo ortshim_kernel_vtable;

// What a plugin library exports as CreateEpFactories and ReleaseEpFactory.
OrtStatus *ortshim_CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger,
                                     OrtEpFactory **out, size_t capacity, size_t *count);
OrtStatus *ortshim_ReleaseEpFactory(OrtEpFactory *factory);

#endif
