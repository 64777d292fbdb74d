/* The ABI's structs that begin with their size, and may be larger than this library knows. */
#ifndef TENON_TENSOR_SIZED_H
#define TENON_TENSOR_SIZED_H

#include "tenon.h"

#include <stddef.h>

/* Checks a struct that is read, of which `known` bytes have a meaning here. `name` is its type. */
tenon_status tn_sized_check(const void *given, size_t known, const char *name);

/* Copies all but the size from `value` to a struct that is written, and zeroes an unknown tail. */
tenon_status tn_sized_write(void *given, const void *value, size_t known, const char *name);

#endif
