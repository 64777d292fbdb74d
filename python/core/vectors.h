/* AXPBY, copies and dot products. */
#ifndef TENON_PYTHON_VECTORS_H
#define TENON_PYTHON_VECTORS_H

#include "base.h"

tn_keyword_function tn_axpby;
tn_function tn_add, tn_copy, tn_dot;

#endif
