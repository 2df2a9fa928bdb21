#include "fork.h"

ORTSHIM_KEPT bool ortshim_go_restarts;
ORTSHIM_KEPT ortshim_record *ortshim_records;
