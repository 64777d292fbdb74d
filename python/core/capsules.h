/* DLPack capsules, on their way to NumPy. */
#ifndef TENON_PYTHON_CAPSULES_H
#define TENON_PYTHON_CAPSULES_H

#include "base.h"

/* Refuses a dtype that Tenon lacks, by its name. Has bfloat16 pass for uint16, since NumPy lacks
 * it. Tells whether it did, and whether the tensor is flagged as a copy. */
tn_function tn_open_capsule;

#endif
