/* The lines on the library's settings and on the limits of the machine. */
#include "commands/commands.h"

#include "measure/machine.h"
#include "measure/plugin.h"
#include "report/table.h"

static void describe_machine(int threads) {
    show_progress("measuring the machine");
    double peak = peak_flops(threads), memory = bandwidth(threads, MEMORY_BYTES);
    note("machine   %d thread%s: %.1f GFLOP/s in f64 (%s), %.1f GB/s from memory", threads,
         threads == 1 ? "" : "s", 1e-9 * peak, widest_unit_name(), 1e-9 * memory);
}

void describe_limits(const case_list *list) {
    bool used[TENON_MAX_THREADS + 1] = {0};
    for (int i = 0; i < list->count; i++)
        for (int t = 0; t < list->cases[i].thread_counts; t++)
            used[list->cases[i].threads[t]] = true;
    for (int threads = 1; threads <= TENON_MAX_THREADS; threads++)
        if (used[threads])
            describe_machine(threads);
}

int show_info(const tenon_session_info *settings) {
    note("plugin    %s", plugin_path);
    note("pool      keeps up to %.0f MiB idle", 0x1p-20 * (double)settings->pool_limit);
    if (settings->memory_limit != UINT64_MAX)
        note("memory    limited to %.0f MiB", 0x1p-20 * (double)settings->memory_limit);
    describe_machine(1);
    if (settings->threads > 1)
        describe_machine(settings->threads);
    return 0;
}
