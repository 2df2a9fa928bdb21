// The tables of an execution provider that forwards to Go. Each comes first in
// its struct, so that ORT's pointer to it points to the whole. Go finds its
// own side of a table by that address.

#ifndef ORTSHIM_TABLES_H
#define ORTSHIM_TABLES_H

#include "abi_ep.h"

// ORT tests a table's optional fields for NULL, some whatever its version says.
// This many zero words cover them.
enum { ORTSHIM_OPTIONAL_FIELDS = 64 };

typedef struct {
  OrtDataTransferImpl vtable;
  void *optional[ORTSHIM_OPTIONAL_FIELDS];
  OrtEpFactory *factory;
  const OrtApi *api;
} ortshim_transfer;

typedef struct {
  OrtEpFactory vtable;
  void *optional[ORTSHIM_OPTIONAL_FIELDS];
  const OrtApi *api;
  const char *name;
  uint32_t vendor;
  ortshim_transfer transfer;
} ortshim_factory;

typedef struct {
  OrtEp vtable;
  void *optional[ORTSHIM_OPTIONAL_FIELDS];
  const OrtApi *api;
  const char *name;
  bool has_run;
} ortshim_ep;

typedef struct {
  OrtNodeComputeInfo vtable;
  void *optional[ORTSHIM_OPTIONAL_FIELDS];
  const OrtApi *api;
} ortshim_kernel;

extern const OrtDataTransferImpl ortshim_transfer_vtable;
extern const OrtEpFactory ortshim_factory_vtable;
extern const OrtEp ortshim_ep_vtable;
extern const OrtNodeComputeInfo ortshim_kernel_vtable;

// Every run makes these two calls, so like those of value.h each batches several
// of ORT's.

typedef struct {
  bool on_host;  // pinned memory too
  uint32_t type, vendor, id;
} ortshim_memory;

static inline ortshim_memory ortshim_identify(const OrtApi *api, const OrtMemoryDevice *device) {
  OrtMemoryInfoDeviceType type = ortshim_MemoryDevice_GetDeviceType(api, device);
  bool shared = ortshim_MemoryDevice_GetMemoryType(api, device) == OrtDeviceMemoryType_HOST_ACCESSIBLE;
  return (ortshim_memory){type == OrtMemoryInfoDeviceType_CPU || shared, type, ortshim_MemoryDevice_GetVendorId(api, device),
                          ortshim_MemoryDevice_GetDeviceId(api, device)};
}

typedef struct {
  OrtStatus *status;  // set unless the value is a tensor of a fixed-size type
  ortshim_memory memory;
  uintptr_t data;
  size_t size;
} ortshim_located;

static inline ortshim_located ortshim_locate(const OrtApi *api, OrtValue *value) {
  ortshim_located at = {0};
  void *data;
  if (!(at.status = ortshim_GetTensorSizeInBytes(api, value, &at.size)) &&
      !(at.status = ortshim_GetTensorMutableData(api, value, &data))) {
    at.data = (uintptr_t)data;
    at.memory = ortshim_identify(api, ortshim_Value_GetMemoryDevice(api, value));
  }
  return at;
}

// What a plugin library exports as CreateEpFactories and ReleaseEpFactory.
OrtStatus *ortshim_CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger,
                                     OrtEpFactory **out, size_t capacity, size_t *count);
OrtStatus *ortshim_ReleaseEpFactory(OrtEpFactory *factory);

#endif
