/* TAPP's tensor infos, and the objects that hold nothing. */
#include "objects.h"

#include <stdlib.h>

static TAPP_error create_nothing(intptr_t *object) {
    if (!object)
        return tapp_fail(ERROR_ARGUMENT, "the pointer for the new object is NULL");
    *object = 1; /* not 0, which a program may take for a failure */
    return TENON_OK;
}

static TAPP_error destroy_nothing(intptr_t object) {
    (void)object;
    return TENON_OK;
}

TAPP_error TAPP_create_handle(TAPP_handle *handle) {
    return create_nothing(handle);
}

TAPP_error TAPP_create_executor(TAPP_executor *executor) {
    return create_nothing(executor);
}

TAPP_error TAPP_destroy_handle(TAPP_handle handle) {
    return destroy_nothing(handle);
}

TAPP_error TAPP_destroy_executor(TAPP_executor executor) {
    return destroy_nothing(executor);
}

TAPP_error TAPP_destroy_status(TAPP_status status) {
    return destroy_nothing(status);
}

TAPP_error TAPP_attr_clear(TAPP_attr attr, TAPP_key key) {
    (void)attr;
    return tapp_fail(ERROR_KEY, "the attribute key %d is not defined", key);
}

TAPP_error TAPP_attr_set(TAPP_attr attr, TAPP_key key, void *value) {
    (void)value;
    return TAPP_attr_clear(attr, key);
}

TAPP_error TAPP_attr_get(TAPP_attr attr, TAPP_key key, void **value) {
    (void)value;
    return TAPP_attr_clear(attr, key);
}

static TAPP_error refuse_no_info(void) {
    return tapp_fail(ERROR_ARGUMENT, "the tensor info was never created");
}

TAPP_error TAPP_set_nmodes(TAPP_tensor_info info, int nmodes) {
    tensor_info *tensor = object_of(info);
    if (!tensor)
        return refuse_no_info();
    if (nmodes < 0 || nmodes > TENON_MAX_RANK)
        return tapp_fail(nmodes < 0 ? ERROR_NEGATIVE_RANK : ERROR_ARGUMENT,
                         "the number of modes is %d; allowed: 0 to %d", nmodes, TENON_MAX_RANK);
    for (int mode = tensor->rank; mode < nmodes; mode++) {
        tensor->extents[mode] = 1;
        tensor->strides[mode] = 0;
    }
    tensor->rank = nmodes;
    tensor->changes++;
    return TENON_OK;
}

static TAPP_error set_modes(TAPP_tensor_info info, bool strides, const int64_t *values) {
    tensor_info *tensor = object_of(info);
    if (!tensor)
        return refuse_no_info();
    if (tensor->rank > 0 && !values)
        return tapp_fail(ERROR_ARGUMENT, "the %s are NULL", strides ? "strides" : "extents");
    for (int mode = 0; !strides && mode < tensor->rank; mode++)
        if (values[mode] < 0)
            return tapp_fail(ERROR_NEGATIVE_EXTENT, "mode %d has the negative extent %lld", mode,
                             (long long)values[mode]);
    for (int mode = 0; mode < tensor->rank; mode++)
        (strides ? tensor->strides : tensor->extents)[mode] = values[mode];
    tensor->changes++;
    return TENON_OK;
}

TAPP_error TAPP_set_extents(TAPP_tensor_info info, const int64_t *extents) {
    return set_modes(info, false, extents);
}

TAPP_error TAPP_set_strides(TAPP_tensor_info info, const int64_t *strides) {
    return set_modes(info, true, strides);
}

TAPP_error TAPP_create_tensor_info(TAPP_tensor_info *info, TAPP_datatype type, int nmode,
                                   const int64_t *extents, const int64_t *strides) {
    if (!info)
        return tapp_fail(ERROR_ARGUMENT, "the pointer for the new tensor info is NULL");
    *info = 0;
    if (type < TAPP_F32 || type > TAPP_BF16)
        return tapp_fail(ERROR_DTYPE, "the datatype %d is not defined", type);
    tensor_info *tensor = calloc(1, sizeof *tensor);
    if (!tensor)
        return tapp_fail(ERROR_MEMORY, "no memory for a tensor info");
    tensor->type = type;
    tensor->holders = 1;
    TAPP_error error = TAPP_set_nmodes((intptr_t)tensor, nmode);
    error = error ? error : TAPP_set_extents((intptr_t)tensor, extents);
    error = error ? error : TAPP_set_strides((intptr_t)tensor, strides);
    if (error)
        free(tensor);
    else
        *info = (intptr_t)tensor;
    return error;
}

TAPP_error TAPP_destroy_tensor_info(TAPP_tensor_info info) {
    tensor_info *tensor = object_of(info);
    if (tensor && --tensor->holders == 0)
        free(tensor);
    return TENON_OK;
}

int TAPP_get_nmodes(TAPP_tensor_info info) {
    const tensor_info *tensor = object_of(info);
    return tensor ? tensor->rank : 0;
}

static void get_modes(TAPP_tensor_info info, bool strides, int64_t *values) {
    const tensor_info *tensor = object_of(info);
    for (int mode = 0; tensor && values && mode < tensor->rank; mode++)
        values[mode] = (strides ? tensor->strides : tensor->extents)[mode];
}

void TAPP_get_extents(TAPP_tensor_info info, int64_t *extents) {
    get_modes(info, false, extents);
}

void TAPP_get_strides(TAPP_tensor_info info, int64_t *strides) {
    get_modes(info, true, strides);
}
