// Terms of a coupled-cluster doubles residual, on blocks of one array. Prints its squared norm.
#include <cstdio>
#include <tenon.hpp>
#include <vector>

int main() try {
    constexpr int64_t o = 4, v = 10, n = o + v; // occupied orbitals, virtual ones, and all
    std::vector<double> eri, t, r(v * v * o * o);
    for (int64_t x = 0; x < n * n * n * n; x++)
        eri.push_back(double(x * x % 11 - 5));
    for (int64_t x = 0; x < v * v * o * o; x++)
        t.push_back(double(x * x % 7 - 3));

    const auto block = [&](std::string_view spaces) {
        const std::vector<int64_t> strides = {n * n * n, n * n, n, 1};
        std::vector<int64_t> shape;
        const double *first = eri.data();
        for (const char space : spaces) {
            first += space == 'v' ? o * strides[shape.size()] : 0;
            shape.push_back(space == 'v' ? v : o);
        }
        return tenon::View(first, shape, strides);
    };
    const tenon::View R(r.data(), {v, v, o, o}), T(t.data(), {v, v, o, o}), W = block("ovvo");

    R("abij") = block("vvoo")("abij") + 0.5 * block("vvvv")("abcd") * T("cdij") +
                0.25 * block("oovv")("klcd") * T("cdij") * T("abkl");
    R("abij") += W("kbcj") * T("acik") - W("kbci") * T("acjk");

    double norm = 0;
    tenon::View(&norm, {})("") = R("abij") * R("abij");
    std::printf("%.4f\n", norm);
} catch (const tenon::Error &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
