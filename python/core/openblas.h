/* The thread pools of the OpenBLAS libraries that the program has loaded. */
#ifndef TENON_PYTHON_OPENBLAS_H
#define TENON_PYTHON_OPENBLAS_H

#include "base.h"

tn_function tn_restart_openblas;

#endif
