// Package forwarder lets code that loads plugins only by path call functions of
// this process, with no C compiler and no file on disk.
//
// It writes a shared library of a few hundred bytes into memory. The library has
// no code: its symbols are absolute, so looking one up gives the address of our
// own function. Nothing is mapped executable.
package forwarder
