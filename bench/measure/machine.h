/* What this machine can do at best: the two limits of the roofline. */
#ifndef TENON_BENCH_MACHINE_H
#define TENON_BENCH_MACHINE_H

typedef enum vector_unit { UNIT_BASIC, UNIT_AVX2, UNIT_AVX512 } vector_unit;

/* A working set of this size is taken to be in memory rather than in a cache. */
#define MEMORY_BYTES (512.0 * 1024 * 1024)

vector_unit widest_unit(void);
const char *widest_unit_name(void);
const char *cpu_name(void);

/* Each is measured on first use. The peak is float64 flops a second, on the widest unit. The
 * bandwidth is bytes read and written a second by y += a*x, on at most `bytes` of data. */
double peak_flops(int threads);
double bandwidth(int threads, double bytes);

#endif
