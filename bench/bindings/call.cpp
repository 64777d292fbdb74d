// As call.c, with views that are made for each call.
#include <chrono>
#include <cstdio>
#include <tenon.hpp>

namespace {

struct Matrix {
    std::array<double, 16> elements = {};
    double *data_handle() {
        return elements.data();
    }
    static constexpr int rank() {
        return 2;
    }
    int extent(int) const {
        return 4;
    }
    int stride(int axis) const {
        return axis ? 1 : 4;
    }
};

} // namespace

int main() try {
    constexpr int ROUNDS = 200, CALLS = 5000;
    Matrix a, b, c;
    std::chrono::duration<double, std::nano> best(1e9);
    for (int round = 0; round < ROUNDS; round++) {
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < CALLS; i++)
            tenon::View{c}("ij") = tenon::View(a)("ik") * tenon::View(b)("kj");
        best = std::min(best, (std::chrono::steady_clock::now() - start) / double{CALLS});
    }
    std::printf("%.0f ns: C++\n", best.count());
} catch (const tenon::Error &error) {
    return error.status();
}
