/* Lists of einsums in one call. */
#ifndef TENON_PYTHON_GROUPS_H
#define TENON_PYTHON_GROUPS_H

#include "base.h"

tn_function tn_group;

#endif
