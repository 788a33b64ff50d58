package server

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void trim(void) { malloc_trim(0); }
#else
static void trim(void) {}
#endif
*/
import "C"

// trimHeap gives the system the memory that XLA has freed, which glibc would keep.
func trimHeap() { C.trim() }
