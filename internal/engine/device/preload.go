//go:build !cell

package device

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
*/
import "C"

import "unsafe"

// preload loads a shared library for good, so that a later search for its name finds it. If that fails,
// the search goes on as it would have.
func preload(path string) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	C.dlopen(name, C.RTLD_LAZY|C.RTLD_LOCAL)
}
