/* einsum on block-sparse tensors. */
#ifndef TENON_PYTHON_BLOCKS_H
#define TENON_PYTHON_BLOCKS_H

#include "base.h"

tn_function tn_blocks;

#endif
