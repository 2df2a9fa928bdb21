//go:build linux

// A fork copies the Go runtime's memory but not its threads, so a call into it
// may hang. The host pool's direct door needs none of it.
//
// Invariant: nothing here calls a Go export.

#include <string.h>
#include <strings.h>

#include "bridge.h"

ortshim_status ortshim_child_refuse(void) {
  return ortshim_fail(ORTSHIM_ERROR_FORKED,
                      "ortshim: a forked child has only the host pool, as its parent set it up; "
                      "do this before the fork, or first use ortshim after it");
}

ortshim_status ortshim_child_check(const char *device) {
  bool host = strcasecmp(device, "cpu") == 0 || strcasecmp(device, "cpu:0") == 0;
  if (!host) return ortshim_child_refuse();
  if (ortshim_shared.call) return ORTSHIM_OK;
  return ortshim_fail(ORTSHIM_ERROR_FORKED,
                      "ortshim: the pool is behind the ordinary door, which a forked child cannot use; "
                      "unset ORTSHIM_DOOR, or first use ortshim after the fork");
}

static ortshim_pool_reply request(uintptr_t op, uintptr_t arg) {
  return ortshim_shared.call(ortshim_shared.context, op, arg, 0);
}

ortshim_status ortshim_child_alloc(const char *device, size_t size, void **out) {
  ortshim_status status = ortshim_child_check(device);
  if (status) return status;
  ortshim_pool_reply reply = request(ortshim_shared.alloc, size);
  if (reply.status) return ortshim_fail(ORTSHIM_ERROR_OUT_OF_MEMORY, "ortshim: out of memory, or over the limit");
  *out = (void *)reply.value;
  return ORTSHIM_OK;
}

ortshim_status ortshim_child_free(const char *device, void *block) {
  ortshim_status status = ortshim_child_check(device);
  if (status || !request(ortshim_shared.free, (uintptr_t)block).status) return status;
  return ortshim_fail(ORTSHIM_ERROR_ARGUMENT, "ortshim: the block is not live, or was written past its end");
}

ortshim_status ortshim_child_copy(const char *to_device, void *to, const char *from_device, const void *from, size_t size) {
  ortshim_status status = ortshim_child_check(to_device);
  if (!status) status = ortshim_child_check(from_device);
  if (!status) memmove(to, from, size);
  return status;
}

ortshim_status ortshim_child_stats(const char *device, uint64_t *words, uint64_t *limit) {
  ortshim_status status = ortshim_child_check(device);
  if (status) return status;
  request(ortshim_shared.stats, (uintptr_t)words);
  *limit = ortshim_shared.limit;
  return ORTSHIM_OK;
}

ortshim_status ortshim_child_trim(uint64_t *released) {
  ortshim_status status = ortshim_child_check("cpu");
  if (!status) *released = request(ortshim_shared.trim, 0).value;
  return status;
}
