/* The library's entry points, and the factory that offers the provider for the CPU. */
#include "provider.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const OrtApi *ort;
const OrtEpApi *ort_ep;
const tenon_api *tenon;

OrtStatus *refuse(const char *format, ...) {
    char message[700] = PROVIDER_NAME ": ";
    const size_t used = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message + used, sizeof message - used, format, arguments);
    va_end(arguments);
    return ort->CreateStatus(ORT_INVALID_ARGUMENT, message);
}

OrtStatus *status_of(tenon_status status) {
    if (status == TENON_ERROR_MEMORY)
        return ort->CreateStatus(ORT_FAIL, tenon->last_error());
    return status ? refuse("%s", tenon->last_error()) : NULL;
}

/* The library beside this one, under its installed name or the one it has in the Python package. */
static OrtStatus *load_tenon(void) {
    static const char *const names[] = {"libtenon.so.1", "libtenon.so"};
    Dl_info self;
    const char *slash = dladdr(names, &self) ? strrchr(self.dli_fname, '/') : NULL;
    void *library = NULL;
    for (int i = 0; i < 2 && !library; i++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - self.dli_fname) : 0,
                       slash ? self.dli_fname : "", names[i]);
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    const tenon_get_api_fn get_api =
        library ? (tenon_get_api_fn)dlsym(library, "tenon_get_api") : NULL;
    if (!get_api)
        return refuse("cannot load Tenon: %s", dlerror());
    tenon = get_api(TENON_ABI_MAJOR);
    return tenon ? NULL
                 : refuse("libtenon.so does not serve version %d of the ABI", TENON_ABI_MAJOR);
}

#define UNUSED __attribute__((unused))

static const char *get_name(const OrtEpFactory *factory UNUSED) {
    return PROVIDER_NAME;
}

static const char *get_vendor(const OrtEpFactory *factory UNUSED) {
    return "Tenon";
}

static uint32_t get_vendor_id(const OrtEpFactory *factory UNUSED) {
    return 0;
}

static const char *get_version(const OrtEpFactory *factory UNUSED) {
    return tenon->version();
}

static OrtStatus *get_devices(OrtEpFactory *factory, const OrtHardwareDevice *const *devices,
                              size_t count, OrtEpDevice **offered, size_t room,
                              size_t *offered_count) {
    *offered_count = 0;
    for (size_t i = 0; i < count && room > 0; i++) {
        if (ort->HardwareDevice_Type(devices[i]) == OrtHardwareDeviceType_CPU) {
            TRY(ort_ep->CreateEpDevice(factory, devices[i], NULL, NULL, offered));
            *offered_count = 1;
            break;
        }
    }
    return NULL;
}

static OrtStatus *create_ep(OrtEpFactory *factory UNUSED,
                            const OrtHardwareDevice *const *devices UNUSED,
                            const OrtKeyValuePairs *const *metadata UNUSED, size_t count UNUSED,
                            const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **ep) {
    return create_provider(options, logger, ep);
}

static void release_ep(OrtEpFactory *factory UNUSED, OrtEp *ep) {
    release_provider(ep);
}

/* The provider works on ONNX Runtime's own CPU memory, with no streams and no compiled models. */

static OrtStatus *create_allocator(OrtEpFactory *factory UNUSED, const OrtMemoryInfo *info UNUSED,
                                   const OrtKeyValuePairs *options UNUSED,
                                   OrtAllocator **allocator) {
    *allocator = NULL;
    return NULL;
}

static void release_allocator(OrtEpFactory *factory UNUSED, OrtAllocator *allocator UNUSED) {}

static OrtStatus *create_transfer(OrtEpFactory *factory UNUSED, OrtDataTransferImpl **transfer) {
    *transfer = NULL;
    return NULL;
}

static bool is_stream_aware(const OrtEpFactory *factory UNUSED) {
    return false;
}

static OrtStatus *create_stream(OrtEpFactory *factory UNUSED, const OrtMemoryDevice *device UNUSED,
                                const OrtKeyValuePairs *options UNUSED,
                                OrtSyncStreamImpl **stream) {
    *stream = NULL;
    return NULL;
}

static OrtStatus *validate_model(OrtEpFactory *factory UNUSED,
                                 const OrtHardwareDevice *const *devices UNUSED,
                                 size_t count UNUSED, const char *info UNUSED,
                                 OrtCompiledModelCompatibility *answer) {
    *answer = OrtCompiledModelCompatibility_EP_NOT_APPLICABLE;
    return NULL;
}

TENON_EXPORT OrtStatus *CreateEpFactories(const char *name UNUSED, const OrtApiBase *base,
                                          const OrtLogger *logger UNUSED, OrtEpFactory **factories,
                                          size_t room, size_t *count) {
    *count = 0;
    if (!base->GetApi(API_VERSION))
        return base->GetApi(1)->CreateStatus(ORT_FAIL,
                                             PROVIDER_NAME " needs ONNX Runtime 1.24 or later");
    ort = base->GetApi(API_VERSION);
    ort_ep = ort->GetEpApi();
    TRY(load_tenon());
    OrtEpFactory *factory = room > 0 ? malloc(sizeof *factory) : NULL;
    if (!factory)
        return refuse("no room for the factory");
    *factory = (OrtEpFactory){.ort_version_supported = API_VERSION,
                              .GetName = get_name,
                              .GetVendor = get_vendor,
                              .GetSupportedDevices = get_devices,
                              .CreateEp = create_ep,
                              .ReleaseEp = release_ep,
                              .GetVendorId = get_vendor_id,
                              .GetVersion = get_version,
                              .ValidateCompiledModelCompatibilityInfo = validate_model,
                              .CreateAllocator = create_allocator,
                              .ReleaseAllocator = release_allocator,
                              .CreateDataTransfer = create_transfer,
                              .IsStreamAware = is_stream_aware,
                              .CreateSyncStreamForDevice = create_stream};
    factories[(*count)++] = factory;
    return NULL;
}

TENON_EXPORT OrtStatus *ReleaseEpFactory(OrtEpFactory *factory) {
    free(factory);
    return NULL;
}
