package main

// #include <string.h>
//
// // The volatile pointer keeps the compiler from merging or inlining the calls.
// static void repeat_memmove(void *dst, const void *src, size_t size, size_t n) {
// 	void *(*volatile move)(void *, const void *, size_t) = memmove;
// 	while (n--) move(dst, src, size);
// }
import "C"

import "unsafe"

// memmove calls the C library's n times, from a loop in C.
func memmove(dst, src []byte, size, n int) {
	C.repeat_memmove(unsafe.Pointer(&dst[0]), unsafe.Pointer(&src[0]), C.size_t(size), C.size_t(n))
}
