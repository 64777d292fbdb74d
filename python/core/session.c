#include "session.h"

#include "library.h"

#include <stdatomic.h>

static const char CAPSULE_NAME[] = "tenon.session";

/* Never destroyed: a daemon thread may still be inside a call when the interpreter ends. */
static tenon_session *default_session(void) {
    static _Atomic(tenon_session *) session;
    tenon_session *found = session, *made = NULL;
    if (found)
        return found;
    const tenon_status status = tn_api->session_create(NULL, &made);
    if (status != TENON_OK)
        return (tenon_session *)tn_raise(status);
    if (!atomic_compare_exchange_strong(&session, &found, made))
        tn_api->session_destroy(made);
    return session;
}

tenon_session *tn_session_of(PyObject *object) {
    return object == Py_None ? default_session() : PyCapsule_GetPointer(object, CAPSULE_NAME);
}

int tn_read_session(PyObject *object, void *result) {
    return (*(tenon_session **)result = tn_session_of(object)) != NULL;
}

static void destroy(PyObject *capsule) {
    tn_api->session_destroy(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

PyObject *tn_create_session(PyObject *Py_UNUSED(module), PyObject *args) {
    tenon_session_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "izzzzzz", &options.threads, &options.bind, &options.pool_limit,
                          &options.memory_limit, &options.isa, &options.engine, &options.verbose))
        return NULL;
    tenon_session *session;
    tenon_status status = tn_api->session_create(&options, &session);
    if (status != TENON_OK)
        return tn_raise(status);
    PyObject *capsule = PyCapsule_New(session, CAPSULE_NAME, destroy);
    if (!capsule)
        tn_api->session_destroy(session);
    return capsule;
}

static PyObject *none_or_raise(tenon_status status) {
    return status == TENON_OK ? Py_NewRef(Py_None) : tn_raise(status);
}

PyObject *tn_set_threads(PyObject *Py_UNUSED(module), PyObject *args) {
    tenon_session *session;
    int threads;
    if (!PyArg_ParseTuple(args, "O&i", tn_read_session, &session, &threads))
        return NULL;
    return none_or_raise(tn_api->session_set_threads(session, threads));
}

PyObject *tn_trim(PyObject *Py_UNUSED(module), PyObject *object) {
    tenon_session *session;
    return tn_read_session(object, &session) ? none_or_raise(tn_api->session_trim(session)) : NULL;
}

PyObject *tn_query(PyObject *Py_UNUSED(module), PyObject *object) {
    tenon_session *session;
    tenon_session_info i = {.size = sizeof i};
    if (!tn_read_session(object, &session))
        return NULL;
    tenon_status status = tn_api->session_query(session, &i);
    if (status != TENON_OK)
        return tn_raise(status);
    PyObject *limit = i.memory_limit == UINT64_MAX ? Py_NewRef(Py_None)
                                                   : PyLong_FromUnsignedLongLong(i.memory_limit);
    return Py_BuildValue("{sisssssz sksN}{sksksk sksksksksk}", "threads", i.threads, "isa", i.isa,
                         "engine", i.engine, "blas", i.blas, "pool_limit", i.pool_limit,
                         "memory_limit", limit, "bytes_in_use", i.bytes_in_use, "bytes_idle",
                         i.bytes_idle, "bytes_peak", i.bytes_peak, "pool_hits", i.pool_hits,
                         "pool_misses", i.pool_misses, "materializations", i.materializations,
                         "plan_hits", i.plan_hits, "plan_misses", i.plan_misses);
}
