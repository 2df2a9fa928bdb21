/* ortshim: the memory layer for ONNX Runtime (ORT). docs/c.md is the manual.
 *
 * Every function is safe to call from any thread. One that fails changes none of
 * its outputs, and leaves its reason in ortshim_last_error().
 *
 * A device is a name such as "cpu", "cuda:1" or "cudapinned:0".
 */

#ifndef ORTSHIM_H
#define ORTSHIM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The number in the library's soname. It rises when the ABI breaks. */
#define ORTSHIM_ABI_VERSION 1

/* ORT's own header defines these, and may come before or after this one. */
struct OrtAllocator;
struct OrtApiBase;
struct OrtEnv;
struct OrtMemoryInfo;
struct OrtSessionOptions;

typedef enum ortshim_status {
  ORTSHIM_OK = 0,
  ORTSHIM_ERROR_ARGUMENT = 1,      /* NULL, an unknown option or device, or a block that is not live */
  ORTSHIM_ERROR_VERSION = 2,       /* an unsupported ORT, or a struct from another header */
  ORTSHIM_ERROR_STATE = 3,         /* the handle is closed, or ortshim_register must come first */
  ORTSHIM_ERROR_OUT_OF_MEMORY = 4, /* a limit, the system or the device refused */
  ORTSHIM_ERROR_FORKED = 5,        /* a forked child cannot use a device that its parent started */
  ORTSHIM_ERROR_FAILED = 6         /* anything else, such as a missing driver */
} ortshim_status;

/* The reason for the calling thread's last failure, or "". It is valid until the
 * next one. */
const char *ortshim_last_error(void);

/* A handle on the process's pools. All handles share them. */
typedef struct ortshim ortshim;

/* Opens a handle for ort, which is OrtGetApiBase(). Every session that is created
 * from then on takes its host memory from the pool and queues under its limit,
 * unless it sets session.use_env_allocators to 0. Options, such as
 * "limit=2GiB,idle_window=5s", change the process's settings; "" or NULL leaves
 * them as they are. */
ortshim_status ortshim_open(const struct OrtApiBase *ort, const char *options, ortshim **out);

/* Closes a handle; a second time, or with NULL, it does nothing. Sessions,
 * outputs, allocators and blocks stay valid. */
void ortshim_close(ortshim *shim);

/* Makes the host pool the shared allocator of env, which then lasts as long as
 * the process. This and ortshim_apply are needed only to displace an allocator of
 * the program's own, or where ortshim_open has warned that it cannot hook ORT. */
ortshim_status ortshim_register(ortshim *shim, const struct OrtEnv *env);

/* Makes sessions created with options take their host memory from the pool. */
ortshim_status ortshim_apply(ortshim *shim, struct OrtSessionOptions *options);

/* Gives the allocator over the pool for a kind of memory. Never release it. Its
 * Alloc throws a C++ exception for a refusal, so call that only through ORT. */
ortshim_status ortshim_get_allocator(ortshim *shim, const struct OrtMemoryInfo *info, struct OrtAllocator **out);

/* Gives an uninitialised block, or NULL for size 0. The host aligns it to 64 bytes. */
ortshim_status ortshim_alloc(ortshim *shim, const char *device, size_t size, void **out);

/* Takes a block back. NULL is ignored. */
ortshim_status ortshim_free(ortshim *shim, const char *device, void *block);

/* Copies between any two devices, and waits until that is done. Host memory need
 * not be the pool's. */
ortshim_status ortshim_copy(ortshim *shim, const char *to_device, void *to, const char *from_device, const void *from,
                            size_t size);

/* A consistent snapshot of one pool: in_use is never above peak or committed. */
typedef struct ortshim_stats {
  uint64_t size;           /* set this to sizeof(ortshim_stats) */
  uint64_t limit;          /* on committed; 0 for none */
  uint64_t in_use;         /* bytes in live blocks */
  uint64_t peak;           /* the most that in_use has been */
  uint64_t weights;        /* the part of in_use that sessions took as they loaded */
  uint64_t committed;      /* bytes held from the system */
  uint64_t peak_committed; /* the most that committed has been */
  uint64_t allocs;         /* blocks handed out */
  uint64_t frees;          /* blocks taken back */
  uint64_t failures;       /* allocations refused */
} ortshim_stats;

ortshim_status ortshim_get_stats(ortshim *shim, const char *device, ortshim_stats *stats);

/* Returns the idle memory of every device now, instead of in a few seconds, and
 * says how many bytes that was unless released is NULL. */
ortshim_status ortshim_trim(ortshim *shim, uint64_t *released);

#ifdef __cplusplus
}
#endif

#endif
