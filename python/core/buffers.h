/* Arrays that own a block of a session's pool, as other arrays own one of malloc's. */
#ifndef TENON_PYTHON_BUFFERS_H
#define TENON_PYTHON_BUFFERS_H

#include "base.h"

/* From this size on an array comes from the pool. Below it NumPy's allocator is quicker; above it
 * malloc starts to return freed pages to the system, so that every call would fault them in. */
enum { TN_POOLED_BYTES = 64 << 10 };

/* Once, as the module is imported. */
bool tn_start_buffers(void);

/* Takes over `dtype`. The strides count bytes, and are those of a dense array of so many. */
PyObject *tn_pooled_array(tenon_session *session, PyArray_Descr *dtype, int rank,
                          const npy_intp *shape, const npy_intp *strides, int64_t bytes);

/* Has NumPy take large arrays from the default session, or no longer. */
tn_function tn_pool_arrays;

#endif
