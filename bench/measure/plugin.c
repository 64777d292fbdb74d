/* Finds and loads the library, and makes sessions. */
#include "measure/plugin.h"

#include "base/arith.h"
#include "base/messages.h"
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const tenon_api *api;
const char *plugin_path;

static void find_default_plugin(char *path, size_t size) {
    static const char *const directories[] = {"../lib", INSTALLED_LIBRARY_DIRECTORY};
    char self[PATH_MAX] = "";
    char *slash = readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;
    if (!slash)
        fail("cannot tell where this program is; give --plugin PATH");
    *slash = '\0';
    for (int i = 0; i < COUNT_OF(directories); i++) {
        snprintf(path, size, "%s/%s/libtenon.so", self, directories[i]);
        if (access(path, F_OK) == 0)
            return;
    }
    fail("there is no %s; give --plugin PATH", path);
}

void load_plugin(const char *path) {
    static char found[2 * PATH_MAX];
    if (path) /* with no slash, dlopen would search the system's directories */
        snprintf(found, sizeof found, "%s%s", strchr(path, '/') ? "" : "./", path);
    else
        find_default_plugin(found, sizeof found);
    plugin_path = found;

    void *library = dlopen(found, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        fail("cannot load the plugin: %s", dlerror());
    tenon_get_api_fn get_api = (tenon_get_api_fn)dlsym(library, "tenon_get_api");
    if (!get_api)
        fail("%s is not a Tenon library: it lacks tenon_get_api", found);
    api = get_api(TENON_ABI_MAJOR);
    if (!api || api->size < offsetof(tenon_api, plan_destroy) + sizeof api->plan_destroy)
        fail("%s does not serve version %d of the ABI", found, TENON_ABI_MAJOR);
}

void require(tenon_status status) {
    if (status != TENON_OK)
        fail("%s", api->last_error());
}

tenon_status try_session(int threads, const char *engine, const tenon_executor *executor,
                         tenon_session **session) {
    tenon_session_options options = {.size = sizeof options,
                                     .threads = threads,
                                     .engine = *engine ? engine : NULL,
                                     .executor = executor};
    return api->session_create(&options, session);
}

tenon_session *new_session(int threads, const char *engine, const tenon_executor *executor) {
    tenon_session *session = NULL;
    require(try_session(threads, engine, executor, &session));
    return session;
}

tenon_session_info query_session(tenon_session *session) {
    tenon_session_info info = {.size = sizeof info};
    require(api->session_query(session, &info));
    return info;
}

tenon_session_info default_settings(void) {
    tenon_session *session = new_session(0, "", NULL);
    tenon_session_info info = query_session(session);
    api->session_destroy(session);
    return info;
}
