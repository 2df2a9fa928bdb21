// Just the parts of libnrt's C ABI that ortshim uses.
//
// TestDeclarationsMatchHeader includes this after the real header, with its own
// CALL, so the assertions and the signatures below must hold of both.

#ifndef ORTSHIM_NRT_ABI_H
#define ORTSHIM_NRT_ABI_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef CALL
typedef struct nrt_model nrt_model_t;
typedef struct nrt_tensor nrt_tensor_t;
typedef void nrt_tensor_set_t;
typedef unsigned NRT_STATUS, nrt_tensor_placement_t, nrt_framework_type_t;

enum { NRT_FRAMEWORK_TYPE_NO_FW = 1, NRT_TENSOR_USAGE_INPUT = 0 };

typedef struct {
  uint64_t rt_major, rt_minor, rt_patch, rt_maintenance;
  char unused[192];
} nrt_version_t;

typedef struct {
  size_t bytes_used, bytes_limit;
} nrt_vnc_memory_stats_t;

typedef struct {
  char name[256];
  unsigned usage;
  size_t size;
  unsigned dtype;
  uint32_t *shape;
  uint32_t ndim;
} nrt_tensor_info_t;

typedef struct {
  uint64_t tensor_count;
  nrt_tensor_info_t tensor_array[];
} nrt_tensor_info_array_t;

// cgo cannot call a function pointer, so CALL defines ortshim_NAME(entry, ...),
// which does.
#define CALL(result, name, parameters, arguments) \
  static inline result ortshim_##name WITH_ENTRY parameters { return ((result(*) parameters)entry)arguments; }
#define WITH_ENTRY(...) (uintptr_t entry, __VA_ARGS__)
#endif

#define AT(type, field, offset) (offsetof(type, field) == (offset))
_Static_assert(NRT_FRAMEWORK_TYPE_NO_FW == 1 && NRT_TENSOR_USAGE_INPUT == 0, "constants");
_Static_assert(sizeof(nrt_version_t) == 224 && AT(nrt_version_t, rt_major, 0) && AT(nrt_version_t, rt_minor, 8) &&
                   AT(nrt_version_t, rt_patch, 16),
               "version");
_Static_assert(AT(nrt_vnc_memory_stats_t, bytes_used, 0) && AT(nrt_vnc_memory_stats_t, bytes_limit, 8), "statistics");
_Static_assert(sizeof(nrt_tensor_info_t) == 296 && AT(nrt_tensor_info_t, usage, 256) && AT(nrt_tensor_info_t, size, 264) &&
                   AT(nrt_tensor_info_t, dtype, 272) && AT(nrt_tensor_info_t, shape, 280) &&
                   AT(nrt_tensor_info_t, ndim, 288) && AT(nrt_tensor_info_array_t, tensor_array, 8),
               "tensor info");

CALL(NRT_STATUS, nrt_get_version, (nrt_version_t *out, size_t size), (out, size))
CALL(NRT_STATUS, nrt_get_total_vnc_count, (uint32_t *out), (out))
CALL(NRT_STATUS, nrt_get_visible_vnc_count, (uint32_t *out), (out))
CALL(NRT_STATUS, nrt_init, (nrt_framework_type_t framework, const char *version, const char *layer_version),
     (framework, version, layer_version))
CALL(NRT_STATUS, nrt_get_vnc_memory_stats, (uint32_t core, nrt_vnc_memory_stats_t *out, size_t size, size_t *written),
     (core, out, size, written))

CALL(NRT_STATUS, nrt_tensor_allocate,
     (nrt_tensor_placement_t placement, int core, size_t size, const char *name, nrt_tensor_t **out),
     (placement, core, size, name, out))
CALL(NRT_STATUS, nrt_tensor_allocate_slice,
     (const nrt_tensor_t *parent, size_t offset, size_t size, const char *name, nrt_tensor_t **out),
     (parent, offset, size, name, out))
CALL(void, nrt_tensor_free, (nrt_tensor_t **tensor), (tensor))
CALL(NRT_STATUS, nrt_tensor_read, (const nrt_tensor_t *src, void *dst, size_t offset, size_t size),
     (src, dst, offset, size))
CALL(NRT_STATUS, nrt_tensor_write, (nrt_tensor_t *dst, const void *src, size_t offset, size_t size),
     (dst, src, offset, size))
CALL(NRT_STATUS, nrt_tensor_copy, (const nrt_tensor_t *src, size_t from, nrt_tensor_t *dst, size_t to, size_t size),
     (src, from, dst, to, size))
CALL(NRT_STATUS, nrt_tensor_memset, (nrt_tensor_t *dst, uint64_t offset, int value, size_t size),
     (dst, offset, value, size))

CALL(NRT_STATUS, nrt_allocate_tensor_set, (nrt_tensor_set_t **out), (out))
CALL(NRT_STATUS, nrt_add_tensor_to_tensor_set, (nrt_tensor_set_t *set, const char *name, nrt_tensor_t *tensor),
     (set, name, tensor))
CALL(void, nrt_destroy_tensor_set, (nrt_tensor_set_t **set), (set))

CALL(NRT_STATUS, nrt_load, (const void *neff, size_t size, int32_t core, int32_t cores, nrt_model_t **out),
     (neff, size, core, cores, out))
CALL(NRT_STATUS, nrt_unload, (nrt_model_t *model), (model))
CALL(NRT_STATUS, nrt_get_model_tensor_info, (nrt_model_t *model, nrt_tensor_info_array_t **out), (model, out))
CALL(NRT_STATUS, nrt_free_model_tensor_info, (nrt_tensor_info_array_t *info), (info))
CALL(NRT_STATUS, nrt_execute, (nrt_model_t *model, const nrt_tensor_set_t *inputs, nrt_tensor_set_t *outputs),
     (model, inputs, outputs))

static inline const nrt_tensor_info_t *ortshim_nrt_infos(const nrt_tensor_info_array_t *a) { return a->tensor_array; }

#endif
