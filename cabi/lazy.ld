/* Takes the Go runtime's constructor away from the loader, for start.c to call. */
SECTIONS {
  .ortshim_go_start : {
    ortshim_go_constructor = .;
    KEEP(*/go.o(.init_array))
    ASSERT(. - ortshim_go_constructor == 8, "Go no longer starts through one constructor; see cabi/start.c");
  }
} INSERT BEFORE .init_array;
