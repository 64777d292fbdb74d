/* Arrays that own a block of a session's pool, as other arrays own one of malloc's. */
#ifndef TENON_PYTHON_BUFFERS_H
#define TENON_PYTHON_BUFFERS_H

#include "base.h"

/* Takes over `dtype`. The strides count bytes, and are those of a dense array of so many. */
PyObject *tn_pooled_array(tenon_session *session, PyArray_Descr *dtype, int rank,
                          const npy_intp *shape, const npy_intp *strides, int64_t bytes);

#endif
