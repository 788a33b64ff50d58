package server

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void trim(void) { malloc_trim(0); }
static void hoard(void) {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}
#else
static void hoard(void) {}
static void trim(void) {}
#endif
*/
import "C"

// hoardHeap lets a call reuse the pages of the call before, which glibc would have given back.
func hoardHeap() { C.hoard() }

// trimHeap gives the system the memory that XLA has freed, which glibc would keep.
func trimHeap() { C.trim() }
