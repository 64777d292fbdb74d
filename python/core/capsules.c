#include "capsules.h"

#include "dtypes.h"
#include "library.h"
#include "session.h"

/* The start of DLPack 1's DLManagedTensorVersioned, which older headers lack. */
typedef struct versioned {
    uint32_t major, minor;
    void *context, *deleter;
    uint64_t flags;
} versioned;

enum { IS_COPIED = 2 };

/* The library knows the names. */
static PyObject *refuse_dtype(const tenon_operand *operand) {
    const tenon_einsum_spec spec = {
        .size = sizeof spec, .count = 1, .inputs = &operand, .subscripts = "..."};
    tenon_session *session = tn_session_of(Py_None);
    tenon_plan *plan = NULL;
    return session ? tn_raise(tn_api->plan_einsum(session, &spec, NULL, &plan)) : NULL;
}

PyObject *tn_open_capsule(PyObject *Py_UNUSED(module), PyObject *capsule) {
    tenon_operand operand = {.size = sizeof operand};
    bool is_copy = false;
    if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        void *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
        const tenon_status status = tn_api->read_versioned(managed, &operand);
        if (status)
            return tn_raise(status);
        is_copy = ((const versioned *)managed)->flags & IS_COPIED;
    } else {
        const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
        if (!managed)
            return NULL;
        operand.tensor = &managed->dl_tensor;
    }
    DLDataType *dtype = &((DLTensor *)operand.tensor)->dtype;
    const bool is_bfloat16 = dtype->code == kDLBfloat && dtype->bits == 16 && dtype->lanes == 1;
    if (is_bfloat16)
        dtype->code = kDLUInt;
    if (!tn_is_numpy_dtype(*dtype))
        return refuse_dtype(&operand);
    return Py_BuildValue("NN", PyBool_FromLong(is_bfloat16), PyBool_FromLong(is_copy));
}
