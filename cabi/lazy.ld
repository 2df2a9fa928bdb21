/* Takes the Go runtime's constructor away from the loader, for entry.c to call. */
SECTIONS {
  .ortshim_go_start : {
    ortshim_go_constructor = .;
    KEEP(*/go.o(.init_array))
    ASSERT(. - ortshim_go_constructor == 8, "Go no longer starts through one constructor; see cabi/entry.c");
  }
} INSERT BEFORE .init_array;

/* Puts the variables that outlast a fork before those that restart.c resets. */
SECTIONS {
  .ortshim_kept : {
    *(.ortshim_kept)
    . = ALIGN(8);
    ortshim_data = .;
  }
} INSERT BEFORE .data;

ASSERT(SIZEOF(.tdata) == 1, "another thread-local variable has a value; see cabi/restart.c");
