/* The base of the package's entry points. A call goes straight to a function of the extension,
 * while a subclass's `__call__` says the same in Python, which is what torch.compile can read. */
#ifndef TENON_PYTHON_FUNCTION_H
#define TENON_PYTHON_FUNCTION_H

#include "base.h"

extern PyTypeObject tn_function_type;

#endif
