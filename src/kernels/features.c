/* The only user of cpuid. __builtin_cpu_supports would not do: it finds no features in the CPUs of
 * vendors that it does not know, such as Hygon. */
#include "kernels/features.h"

#include <stdatomic.h>

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

#ifdef __x86_64__
#include <cpuid.h>

/* The bits of XCR0 that tell which registers the OS saves. */
enum { YMM_STATE = 0x06, ZMM_STATE = 0xe6 };

typedef struct leaf {
    unsigned eax, ebx, ecx, edx;
} leaf;

/* Zeros if the CPU lacks it. */
static leaf read_leaf(unsigned number, unsigned subleaf) {
    leaf own = {0};
    __get_cpuid_count(number, subleaf, &own.eax, &own.ebx, &own.ecx, &own.edx);
    return own;
}

static unsigned saved_state(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static unsigned read_features(void) {
    const leaf basic = read_leaf(1, 0), extended = read_leaf(7, 0);
    unsigned found = read_leaf(0, 0).ebx == signature_AMD_ebx ? TN_CPU_AMD : 0;
    if (!has_all(basic.ecx, bit_OSXSAVE | bit_AVX) || !has_all(saved_state(), YMM_STATE))
        return found;
    found |= TN_CPU_AVX;
    if (read_leaf(0x80000001, 0).ecx & bit_FMA4)
        found |= TN_CPU_FMA4;
    if (extended.ebx & bit_AVX2 && has_all(basic.ecx, bit_FMA | bit_F16C))
        found |= TN_CPU_AVX2;
    if (!has_all(extended.ebx, bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW) ||
        !(basic.ecx & bit_FMA) || !has_all(saved_state(), ZMM_STATE))
        return found;
    found |= TN_CPU_AVX512;
    if (extended.ecx & bit_AVX512VNNI)
        found |= TN_CPU_AVX512_VNNI;
    if (extended.eax >= 1 && read_leaf(7, 1).eax & bit_AVX512BF16)
        found |= TN_CPU_AVX512_BF16;
    return found;
}
#else
static unsigned read_features(void) {
    return 0;
}
#endif

/* The answer is kept, since a virtual machine takes long to give it. */
bool tn_cpu_has(unsigned features) {
    static const unsigned is_read = 1U << 31;
    static atomic_uint kept;
    unsigned found = atomic_load_explicit(&kept, memory_order_relaxed);
    if (!found) {
        found = read_features() | is_read;
        atomic_store_explicit(&kept, found, memory_order_relaxed);
    }
    return has_all(found, features);
}
