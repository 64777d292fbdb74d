// tenon.hpp in a host that does not link to the library.
#include <dlfcn.h>
#include <tenon.hpp>

int main() try {
    void *library = dlopen("libtenon.so.1", RTLD_NOW);
    const auto get_api = reinterpret_cast<tenon_get_api_fn>(dlsym(library, "tenon_get_api"));
    const tenon::Session session({}, get_api(TENON_ABI_MAJOR));
    std::array<double, 2> x = {3, 4};
    double norm = 0;
    const tenon::View X(x);
    session.assign(tenon::View(&norm, {})(""), X("i") * X("i"));
    return norm != 25;
} catch (const tenon::Error &error) {
    return error.status();
}
