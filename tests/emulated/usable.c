/* Takes the place of tn_isa_usable, through the linker's --wrap: only the emulated ISA is offered.
 */
#include "kernels/target.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker sets the name
bool __wrap_tn_isa_usable(tn_isa isa) {
    return isa == TN_ISA_AVX512;
}
