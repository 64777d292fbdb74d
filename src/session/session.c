/* The life of a session, and the public functions that concern it as a whole. */
#include "session/session.h"

#include "base/error.h"
#include "kernels/openblas.h"
#include "tensor/sized.h"

#include <stdlib.h>

const char *tenon_version(void) {
    return TN_VERSION;
}

const char *tenon_last_error(void) {
    return tn_last_error();
}

static tenon_status check_executor(const tenon_executor *executor) {
    tenon_status status = tn_sized_check(executor, TN_SIZED_EXECUTOR);
    if (status)
        return status;
    if (!executor->run && !(executor->size >= sizeof *executor && executor->schedule))
        return tn_refuse_null("executor's run");
    if (executor->threads < 0)
        return tn_fail(TENON_ERROR_ARGUMENT, "the executor's threads, %d, is negative",
                       executor->threads);
    return TENON_OK;
}

/* Cached plans give way to a request that would otherwise pass the memory limit. */
static void drop_plans(void *cache) {
    tn_cache_clear(cache);
}

static tenon_status start(tenon_session *session, const tenon_session_options *given) {
    tn_settings *settings = &session->settings;
    tenon_session_options options;
    tenon_status status = tn_sized_read(given, TN_SIZED_SESSION_OPTIONS, &options);
    if (!status && options.executor) {
        status = check_executor(options.executor);
        status = status ? status
                        : tn_sized_read(options.executor, TN_SIZED_EXECUTOR, &session->executor);
    }
    status = status ? status : tn_settings_read(&options, settings);
    if (status)
        return status;
    status = tn_budget_create(settings->threads, settings->bind, &session->budget);
    if (status)
        return status == TENON_ERROR_ARGUMENT ? tn_fail_in("TENON_BIND", status) : status;
    session->pool = tn_pool_create(settings->pool_limit, settings->memory_limit);
    if (!session->pool) {
        tn_budget_destroy(session->budget);
        return TENON_ERROR_MEMORY;
    }
    atomic_init(&session->references, 1);
    tn_cache_init(&session->cache, settings->pool_limit, settings->memory_limit);
    tn_pool_set_threads(session->pool, settings->threads);
    tn_pool_set_reclaim(session->pool, drop_plans, &session->cache);
    return TENON_OK;
}

static tenon_status create(const tenon_session_options *options, tenon_session **result) {
    static const tenon_session_options defaults = {.size = sizeof defaults};
    if (!result)
        return tn_refuse_null("pointer for the session");
    tenon_session *session = calloc(1, sizeof *session);
    if (!session)
        return tn_fail(TENON_ERROR_MEMORY, "no memory for a session");
    tenon_status status = start(session, options ? options : &defaults);
    if (status)
        free(session);
    else
        *result = session;
    return status;
}

tenon_status tenon_session_create(const tenon_session_options *options, tenon_session **session) {
    return tn_finish("session_create", create(options, session));
}

void tn_session_release(tenon_session *session) {
    if (atomic_fetch_sub_explicit(&session->references, 1, memory_order_acq_rel) != 1)
        return;
    tn_lock_destroy(&session->cache.lock);
    tn_pool_close(session->pool);
    tn_budget_destroy(session->budget);
    free(session);
}

void tenon_session_destroy(tenon_session *session) {
    if (!session)
        return;
    tn_cache_close(&session->cache);
    tn_pool_trim(session->pool);
    tn_session_release(session);
}

static tenon_status set_threads(tenon_session *session, int32_t threads) {
    if (!session)
        return tn_refuse_null("session");
    if (threads < 0 || threads > TENON_MAX_THREADS)
        return tn_fail(TENON_ERROR_ARGUMENT,
                       "threads is %d; allowed: 1 to %d, or 0 for the first budget", threads,
                       TENON_MAX_THREADS);
    tn_budget_set_threads(session->budget, threads ? threads : session->settings.threads);
    tn_pool_set_threads(session->pool, tn_budget_threads(session->budget));
    return TENON_OK;
}

tenon_status tenon_session_set_threads(tenon_session *session, int32_t threads) {
    return tn_finish("session_set_threads", set_threads(session, threads));
}

static tenon_status query(tenon_session *session, tenon_session_info *info) {
    if (!session)
        return tn_refuse_null("session");
    tn_pool_counters pool = tn_pool_read_counters(session->pool);
    tn_cache_counters cache = tn_cache_read_counters(&session->cache);
    tenon_session_info value = {.threads = tn_budget_threads(session->budget),
                                .isa = tn_isa_name(session->settings.target.isa),
                                .engine = tn_engine_name(session->settings.target.engine),
                                .blas = tn_openblas_core(),
                                .pool_limit = session->settings.pool_limit,
                                .memory_limit = session->settings.memory_limit,
                                .bytes_in_use = pool.bytes_in_use,
                                .bytes_idle = pool.bytes_idle,
                                .bytes_peak = pool.bytes_peak,
                                .pool_hits = pool.hits,
                                .pool_misses = pool.misses,
                                .materializations = pool.materializations,
                                .plan_hits = cache.hits,
                                .plan_misses = cache.misses};
    return tn_sized_write(info, TN_SIZED_SESSION_INFO, &value);
}

tenon_status tenon_session_query(tenon_session *session, tenon_session_info *info) {
    return tn_finish("session_query", query(session, info));
}

tenon_status tenon_session_trim(tenon_session *session) {
    if (!session)
        return tn_finish("session_trim", tn_refuse_null("session"));
    tn_cache_clear(&session->cache);
    tn_pool_trim(session->pool);
    return TENON_OK;
}

tenon_status tn_read_call_options(const tenon_call_options *given, tenon_call_options *options) {
    tenon_status status = tn_sized_read(given, TN_SIZED_CALL_OPTIONS, options);
    if (status)
        return status;
    if (options->max_threads < 0)
        return tn_fail(TENON_ERROR_ARGUMENT, "max_threads, %d, is negative", options->max_threads);
    const uint64_t unknown =
        options->flags & ~(uint64_t)(TENON_CANCEL_ANYTIME | TENON_FRESH_OUTPUT);
    if (unknown)
        return tn_fail(TENON_ERROR_UNSUPPORTED, "unknown flags 0x%llx in the tenon_call_options",
                       (unsigned long long)unknown);
    return options->executor ? check_executor(options->executor) : TENON_OK;
}
