#include "tables.h"

#include "_cgo_export.h"

// Go has no const, so pointers lose theirs on the way in.
#define GO(pointer) ((void *)(pointer))
#define AS(type, self) ((ortshim_##type *)(self))

enum { API_VERSION = 23 };

// A factory, with its allocators and its transfer, lasts as long as the process.

OrtStatus *ortshim_CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger,
                                     OrtEpFactory **out, size_t capacity, size_t *count) {
  *count = capacity > 0 && (*out = ortshim_ep_registering(GO(name)));
  return NULL;
}

OrtStatus *ortshim_ReleaseEpFactory(OrtEpFactory *factory) { return NULL; }

static const char *FactoryName(const OrtEpFactory *self) { return AS(factory, self)->name; }
static const char *GetVendor(const OrtEpFactory *self) { return "ortshim"; }
static uint32_t GetVendorId(const OrtEpFactory *self) { return AS(factory, self)->vendor; }
static const char *GetVersion(const OrtEpFactory *self) { return "1.0.0"; }
static bool IsStreamAware(const OrtEpFactory *self) { return false; }
static void ReleaseAllocator(OrtEpFactory *self, OrtAllocator *allocator) {}

static OrtStatus *GetSupportedDevices(OrtEpFactory *self, const OrtHardwareDevice *const *hardware, size_t count,
                                      OrtEpDevice **out, size_t capacity, size_t *written) {
  return ortshim_ep_devices(AS(factory, self), GO(hardware), count, out, capacity, written);
}

static OrtStatus *CreateEp(OrtEpFactory *self, const OrtHardwareDevice *const *hardware,
                           const OrtKeyValuePairs *const *metadata, size_t count, const OrtSessionOptions *options,
                           const OrtLogger *logger, OrtEp **out) {
  return ortshim_ep_create(AS(factory, self), GO(metadata), count, out);
}

static void ReleaseEp(OrtEpFactory *self, OrtEp *ep) {
  ortshim_ep_release(AS(ep, ep));
}

static OrtStatus *CreateAllocator(OrtEpFactory *self, const OrtMemoryInfo *info, const OrtKeyValuePairs *options,
                                  OrtAllocator **out) {
  return ortshim_ep_allocator(AS(factory, self), GO(info), out);
}

static OrtStatus *CreateDataTransfer(OrtEpFactory *self, OrtDataTransferImpl **out) {
  *out = &AS(factory, self)->transfer.vtable;
  return NULL;
}

const OrtEpFactory ortshim_factory_vtable = {
    .ort_version_supported = API_VERSION,
    .GetName = FactoryName,
    .GetVendor = GetVendor,
    .GetVendorId = GetVendorId,
    .GetVersion = GetVersion,
    .GetSupportedDevices = GetSupportedDevices,
    .CreateEp = CreateEp,
    .ReleaseEp = ReleaseEp,
    .CreateAllocator = CreateAllocator,
    .ReleaseAllocator = ReleaseAllocator,
    .CreateDataTransfer = CreateDataTransfer,
    .IsStreamAware = IsStreamAware,
};

static void ReleaseTransfer(OrtDataTransferImpl *self) {}

static bool CanCopy(const OrtDataTransferImpl *self, const OrtMemoryDevice *src, const OrtMemoryDevice *dst) {
  const ortshim_transfer *t = AS(transfer, self);
  return ortshim_ep_can_copy(AS(factory, t->factory), ortshim_identify(t->api, src), ortshim_identify(t->api, dst));
}

static OrtStatus *CopyTensors(OrtDataTransferImpl *self, const OrtValue **src, OrtValue **dst, OrtSyncStream **streams,
                              size_t count) {
  return ortshim_ep_copy(AS(factory, AS(transfer, self)->factory), GO(src), dst, count);
}

const OrtDataTransferImpl ortshim_transfer_vtable = {API_VERSION, ReleaseTransfer, CanCopy, CopyTensors};

static const char *EpName(const OrtEp *self) { return AS(ep, self)->name; }

static OrtStatus *GetCapability(OrtEp *self, const OrtGraph *graph, OrtEpGraphSupportInfo *claims) {
  return ortshim_ep_claim(AS(ep, self), GO(graph), claims);
}

static OrtStatus *Compile(OrtEp *self, const OrtGraph **graphs, const OrtNode **fused, size_t count,
                          OrtNodeComputeInfo **out, OrtNode **contexts) {
  return ortshim_ep_compile(AS(ep, self), GO(graphs), GO(fused), count, out);
}

static void ReleaseNodeComputeInfos(OrtEp *self, OrtNodeComputeInfo **infos, size_t count) {
  for (size_t i = 0; i < count; i++) ortshim_ep_release_kernel(AS(kernel, infos[i]));
}

static OrtStatus *OnRunStart(OrtEp *self, const OrtRunOptions *options) {
  ortshim_ep *ep = AS(ep, self);
  if (!__atomic_test_and_set(&ep->has_run, __ATOMIC_RELAXED)) ortshim_ep_first_run(ep);
  return NULL;
}

const OrtEp ortshim_ep_vtable = {
    .ort_version_supported = API_VERSION,
    .GetName = EpName,
    .GetCapability = GetCapability,
    .Compile = Compile,
    .ReleaseNodeComputeInfos = ReleaseNodeComputeInfos,
    .OnRunStart = OnRunStart,
};

static OrtStatus *CreateState(OrtNodeComputeInfo *self, OrtNodeComputeContext *context, void **state) {
  *state = self;
  return NULL;
}

static OrtStatus *Compute(OrtNodeComputeInfo *self, void *state, OrtKernelContext *context) {
  return ortshim_ep_compute(AS(kernel, self), context);
}

static void ReleaseState(OrtNodeComputeInfo *self, void *state) {}

const OrtNodeComputeInfo ortshim_kernel_vtable = {API_VERSION, CreateState, Compute, ReleaseState};
