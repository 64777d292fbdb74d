// tenon.hpp on other libraries' arrays, and its errors.
#include <tenon.hpp>

#include <Eigen/Core>
#include <cstdio>
#include <unsupported/Eigen/CXX11/Tensor>
#if __has_include(<xtensor/xarray.hpp>)
#include <xtensor/xarray.hpp>
#include <xtensor/xview.hpp>
#else
#include <xtensor/containers/xarray.hpp>
#include <xtensor/views/xview.hpp>
#endif

using tenon::View;

namespace {

int failures = 0;

void check(bool holds, const char *what) {
    failures += !holds;
    if (!holds)
        std::fprintf(stderr, "failed: %s\n", what);
}

template <class Call> void check_refusal(const char *words, Call call) {
    std::string message;
    try {
        call();
    } catch (const tenon::Error &error) {
        message = error.what();
    }
    check(message.find(words) != std::string::npos, (message + ", not " + words).c_str());
}

// What std::mdspan has, which needs C++23.
struct EveryOtherRow {
    const double *first;
    static constexpr std::size_t rank() {
        return 2;
    }
    const double *data_handle() const {
        return first;
    }
    std::size_t extent(std::size_t) const {
        return 2;
    }
    std::size_t stride(std::size_t axis) const {
        return axis ? 1 : 4;
    }
};

void eigen_matrices() {
    const Eigen::MatrixXd a = Eigen::VectorXd::LinSpaced(30, 0, 29).reshaped(5, 6);
    Eigen::Matrix<double, 3, 5, Eigen::RowMajor> c;
    View{c}("ij") = View(a.block(1, 2, 3, 4))("ik") * View(a.transpose().topRows(4))("kj");
    check(c == a.block(1, 2, 3, 4) * a.transpose().topRows(4), "blocks and transposes");
    Eigen::VectorXd y(5);
    View{y}("i") = View(a)("ik") * View(a.row(2))("k") * 2;
    check(y == 2 * a * a.row(2).transpose(), "a row is a vector");

    Eigen::Matrix2cf z, w;
    z << 1, std::complex(0.F, 2.F), 3, 4;
    View{w}("αβ") = std::complex(0.0, 1.0) * conj(View(z)("βα")) - View(z)("αβ");
    check(w == std::complex(0.F, 1.F) * z.adjoint() - z, "complex numbers, and labels in UTF-8");
}

template <int Layout> void eigen_tensors() {
    Eigen::Tensor<float, 3, Layout> x(2, 3, 4);
    Eigen::Tensor<float, 3> y(4, 2, 3);
    x.setRandom();
    View{y}("kij") = View(x)("ijk");
    check(y(3, 1, 0) == x(1, 0, 3) && y(1, 0, 2) == x(0, 2, 1), "a permutation of a tensor");
}

void xtensor_and_mdspan() {
    xt::xarray<double> x = {{1, 2}, {3, 4}, {5, 6}}, y = xt::zeros<double>({2, 2});
    View{y}("ij") = View(xt::view(x, xt::range(1, 3), xt::all()))("ji");
    check(y == xt::xarray<double>{{3, 5}, {4, 6}}, "a view with an offset");
    View{y}("ij") -= View(EveryOtherRow{x.data()})("ij");
    check(y == xt::xarray<double>{{2, 3}, {-1, 0}}, "an mdspan");
    std::vector<double> sums(3);
    View{sums}("i").lenient() = View(x)("ij");
    check(sums == std::vector<double>{3, 7, 11}, "a lenient sum");
}

void plans_and_mistakes() {
    std::array<int, 4> a = {1, 2, 3, 4}, c = {};
    const std::array<double, 4> real = {};
    const View A(a.data(), {2, 2}), C(c.data(), {2, 2}), R(real.data(), {2, 2});
    const tenon::Plan plan = tenon::Session().plan(C("ij"), 2 * A("ik") * A("kj"));
    plan(C, A, A);
    plan.run(1, C, A, A);
    check(c == std::array{28, 40, 60, 88}, "a plan outlives its session");

    check_refusal("label 'k' of axis 1", [&] { C("ij") = A("ik") * A("lj"); });
    check_refusal("has extent 4", [&] { C("ij") = A("ij") * View(a)("j"); });
    check_refusal("float64", [&] { C("ij") = R("ij"); });
    check_refusal("read-only", [&] { R("ij") = A("ij"); });
    check_refusal("one character for each axis", [&] { C("i,j") = A("i,j"); });
    check_refusal("more labels", [&] { C("ij") = A(std::string(300, 'i')); });
    check_refusal("2 inputs", [&] { plan(C, A); });
    check_refusal("input 1 has another", [&] { plan(C, A, View(a.data(), {2, 2}, {1, 2})); });
    check_refusal("64 axes", [&] { View(a.data(), std::vector<int64_t>(65, 1)); });
    check(c == std::array{28, 40, 60, 88}, "refused calls write nothing");
}

} // namespace

int main() try {
    eigen_matrices();
    eigen_tensors<Eigen::ColMajor>();
    eigen_tensors<Eigen::RowMajor>();
    xtensor_and_mdspan();
    plans_and_mistakes();
    return failures;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
