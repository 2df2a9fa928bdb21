#include "scope.h"

_Thread_local ortshim_scope *ortshim_current_scope;
