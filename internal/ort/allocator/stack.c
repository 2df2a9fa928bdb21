#include "stack.h"

#include <unwind.h>

static _Unwind_Reason_Code record(struct _Unwind_Context *context, void *arg) {
  ortshim_frames *out = arg;
  out->addresses[out->count++] = _Unwind_GetIP(context);
  return out->count < ORTSHIM_MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void ortshim_backtrace(ortshim_frames *out) {
  out->count = 0;
  _Unwind_Backtrace(record, out);
}
