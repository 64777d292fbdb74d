/* Runs a model in ONNX Runtime with Tenon's provider: onnxruntime PATH/libtenon_ort.so MODEL
 * [TIMES] The model has one float input "x" of shape (2, 3), and an output "y". */
#include <malloc.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const OrtApi *ort;

static void check(OrtStatus *status) {
    if (status) {
        fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
        exit(1);
    }
}

static OrtSession *open_session(OrtEnv *env, const char *model) {
    const OrtEpDevice *const *devices = NULL;
    size_t count = 0;
    OrtSessionOptions *options = NULL;
    OrtSession *session = NULL;
    const char *keys[] = {"ops"}, *values[] = {"all"};
    check(ort->CreateSessionOptions(&options));
    check(ort->AddSessionConfigEntry(options, "session.disable_cpu_ep_fallback", "1"));
    check(ort->GetEpDevices(env, &devices, &count));
    for (size_t i = 0; i < count; i++)
        if (strcmp(ort->EpDevice_EpName(devices[i]), "TenonExecutionProvider") == 0)
            check(ort->SessionOptionsAppendExecutionProvider_V2(options, env, &devices[i], 1, keys,
                                                                values, 1));
    check(ort->CreateSession(env, model, options, &session));
    ort->ReleaseSessionOptions(options);
    return session;
}

static float first_output(OrtSession *session) {
    float x[] = {1, 2, 3, 4, 5, 6}, *y = NULL;
    const int64_t shape[] = {2, 3};
    const char *input_name = "x", *output_name = "y";
    OrtMemoryInfo *memory = NULL;
    OrtValue *input = NULL, *output = NULL;
    check(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
    check(ort->CreateTensorWithDataAsOrtValue(memory, x, sizeof x, shape, 2,
                                              ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
    check(ort->Run(session, NULL, &input_name, (const OrtValue *const *)&input, 1, &output_name, 1,
                   &output));
    check(ort->GetTensorMutableData(output, (void **)&y));
    const float first = y[0];
    ort->ReleaseValue(output);
    ort->ReleaseValue(input);
    ort->ReleaseMemoryInfo(memory);
    return first;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: %s PATH/libtenon_ort.so MODEL [TIMES]\n", argv[0]);
        return 2;
    }
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    OrtEnv *env = NULL;
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "example", &env));
    for (long left = argc > 3 ? strtol(argv[3], NULL, 10) : 1; left > 0; left--) {
        check(ort->RegisterExecutionProviderLibrary(env, "tenon", argv[1]));
        OrtSession *session = open_session(env, argv[2]);
        const float y = first_output(session);
        ort->ReleaseSession(session); /* before the library that its kernels are in */
        check(ort->UnregisterExecutionProviderLibrary(env, "tenon"));
        const struct mallinfo2 heap = mallinfo2();
        printf("y[0] = %g; %zu bytes in use\n", y, heap.uordblks + heap.hblkhd);
    }
    ort->ReleaseEnv(env);
    return 0;
}
