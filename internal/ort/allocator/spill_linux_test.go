package allocator

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

// The client has a copy of spill.c to itself.
const spillClient = `
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include "spill.c"

enum { SIZE = 1 << 20 };
static bool all(const char *block, char c) { return block[0] == c && memcmp(block, block + 1, SIZE - 1) == 0; }

const char *write_in_child(void) {
  FILE *file = tmpfile();
  if (!file || ftruncate(fileno(file), SIZE)) return "there is no file";
  char *block = ortshim_spill(SIZE, dup(fileno(file))), first;
  memset(block, 'p', SIZE);
  if (pread(fileno(file), &first, 1, 0) != 1 || first != 'p') return "the block is not in the file";
  fclose(file);

  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    bool inherited = all(block, 'p');
    memset(block, 'c', SIZE);
    _exit(!(inherited && all(block, 'c') && ortshim_spilled(block, true) == SIZE));
  }
  int status;
  if (waitpid(child, &status, 0) != child || status != 0) return "the child could not read, write and free the block";
  if (!all(block, 'p')) return "the parent sees the child's writes";
  return ortshim_spilled(block, true) == SIZE ? NULL : "the parent could not free the block";
}`

func TestAForkedChildsWritesToASpilledBlockAreItsOwn(t *testing.T) {
	client, err := cclient.Load(spillClient, "-I.", "-I../../sys/fork", "-Wl,-Bsymbolic")
	require.NoError(t, err)
	require.Empty(t, client.Text("write_in_child"))
}
