/* The two probes, for one vector unit. The includer defines NAME, TARGET, VECTOR, FMA and CHAINS,
 * the number of independent sums that hides the latency and still fits the registers. */

/* Returns the flops done. */
TARGET static double NAME(spin)(int passes) {
    volatile double opaque = 0.5;
    VECTOR half = (VECTOR){0} + opaque;
    VECTOR sums[CHAINS];
    for (int i = 0; i < CHAINS; i++)
        sums[i] = half * (double)i;
    for (int pass = 0; pass < passes; pass++) {
#pragma GCC unroll 32
        for (int i = 0; i < CHAINS; i++)
            sums[i] = FMA(sums[i], half, half);
    }
    VECTOR total = {0};
    for (int i = 0; i < CHAINS; i++)
        total += sums[i];
    opaque = total[0];
    return 2.0 * passes * CHAINS * (double)sizeof(VECTOR) / sizeof(double);
}

/* y += 0.5*x. */
TARGET static void NAME(sweep)(const void *from, void *to, size_t bytes) {
    const VECTOR *x = from;
    VECTOR *y = to;
    VECTOR half = (VECTOR){0} + 0.5;
#pragma GCC unroll 4
    for (size_t i = 0; i < bytes / sizeof(VECTOR); i++)
        y[i] = FMA(x[i], half, y[i]);
}

#undef NAME
#undef TARGET
#undef VECTOR
#undef FMA
#undef CHAINS
