// Tenon for C++17: sums of contractions, written as equations on views of the host's own arrays.
//
//     R("abij") += 0.5 * V("abcd") * T("cdij") - W("baij");
//
// The rules of tenon.h hold. A failed call throws tenon::Error, and leaves its output untouched.
#ifndef TENON_HPP
#define TENON_HPP

#include "tenon.h"

#include <array>
#include <complex>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace tenon {

class Error : public std::runtime_error {
  public:
    Error(tenon_status status, const std::string &message)
        : std::runtime_error(message), status_(status) {}
    tenon_status status() const noexcept {
        return status_;
    }

  private:
    tenon_status status_;
};

class Labelled;
class Plan;
class Session;

namespace detail {

template <class T> inline constexpr bool is_complex = false;
template <class T> inline constexpr bool is_complex<std::complex<T>> = true;

template <class T> constexpr DLDataType dtype_of() {
    static_assert((std::is_arithmetic_v<T> && sizeof(T) <= 8) || (is_complex<T> && sizeof(T) <= 16),
                  "Tenon takes bool, integers, float, double and their std::complex");
    constexpr int code = is_complex<T>                 ? kDLComplex
                         : std::is_floating_point_v<T> ? kDLFloat
                         : std::is_same_v<T, bool>     ? 6 // kDLBool, which DLPack 0.6 lacks
                         : std::is_signed_v<T>         ? kDLInt
                                                       : kDLUInt;
    return {code, 8 * sizeof(T), 1};
}

// Array types are known by their members, so none of their headers is needed.
template <template <class> class Member, class T, class = void> inline constexpr bool has = false;
template <template <class> class Member, class T>
inline constexpr bool has<Member, T, std::void_t<Member<T>>> = true;
template <class T> using Mdspan = decltype(std::declval<T &>().data_handle());
template <class T> using Data = decltype(std::declval<T &>().data());
template <class T> using Xtensor = decltype(std::declval<T &>().data_offset());
template <class T> using EigenMatrix = decltype(std::declval<T &>().rowStride());
template <class T> using EigenTensor = decltype(std::declval<T &>().dimensions());

inline void check(const tenon_api *api, tenon_status status) {
    if (status != TENON_OK)
        throw Error(status, api->last_error());
}

} // namespace detail

// An array that someone else owns. One of const elements cannot be written.
class View {
  public:
    // Row-major, unless there are strides. They count elements.
    template <class T>
    View(T *data, const std::vector<int64_t> &shape, const std::vector<int64_t> &strides = {}) {
        if (!strides.empty() && strides.size() != shape.size())
            throw Error(TENON_ERROR_SHAPE, "View: there must be one stride for each extent");
        if (strides.empty())
            set_compact(data, shape.size(), shape, true);
        else
            set_strided(data, shape.size(), shape, strides);
    }

    // Of an mdspan, an Eigen matrix, block, map or tensor, an xtensor container or strided view, or
    // a contiguous container such as std::vector.
    template <class Array, class = std::enable_if_t<detail::has<detail::Data, Array> ||
                                                    detail::has<detail::Mdspan, Array>>>
    View(Array &&x) { // NOLINT(bugprone-forwarding-reference-overload): a View has neither member
        using Type = std::decay_t<Array>;
        if constexpr (detail::has<detail::Mdspan, Array>) {
            start(x.data_handle(), x.rank());
            if constexpr (Type::rank() > 0)
                for (int axis = 0; axis < rank_; axis++)
                    set_axis(axis, x.extent(axis), x.stride(axis));
        } else if constexpr (detail::has<detail::Xtensor, Array>) {
            set_strided(x.data() + x.data_offset(), x.dimension(), x.shape(), x.strides());
        } else if constexpr (detail::has<detail::EigenMatrix, Array>) {
            start(x.data(), Type::IsVectorAtCompileTime ? 1 : 2);
            set_axis(0, rank_ == 1 ? x.size() : x.rows(),
                     rank_ == 1 ? x.innerStride() : x.rowStride());
            set_axis(1, x.cols(), x.colStride());
        } else if constexpr (detail::has<detail::EigenTensor, Array>) {
            set_compact(x.data(), x.rank(), x.dimensions(), int{Type::Layout} != 0);
        } else {
            start(x.data(), 1);
            set_axis(0, x.size(), 1);
        }
    }

    // With a label for each axis: a letter, a digit, or a character beyond ASCII, in UTF-8.
    Labelled operator()(std::string_view labels) const;

    // The operand points to `tensor`, and that to the view.
    tenon_operand operand(DLTensor &tensor) const noexcept {
        auto *axes = const_cast<int64_t *>(shape_.data());
        tensor = {data_, {kDLCPU, 0}, rank_, dtype_, axes, const_cast<int64_t *>(strides_.data()),
                  0};
        return {sizeof(tenon_operand), flags_, &tensor, nullptr, nullptr, 0, {}, 0};
    }

  private:
    friend Plan;

    template <class T> void start(T *data, std::size_t rank) {
        if (rank > TENON_MAX_RANK)
            throw Error(TENON_ERROR_ARGUMENT, "View: there are more than 64 axes");
        data_ = const_cast<std::remove_const_t<T> *>(data);
        dtype_ = detail::dtype_of<std::remove_const_t<T>>();
        flags_ = std::is_const_v<T> ? TENON_READ_ONLY : 0;
        rank_ = static_cast<int32_t>(rank);
    }

    template <class Extent, class Stride> void set_axis(int axis, Extent extent, Stride stride) {
        shape_[axis] = static_cast<int64_t>(extent);
        strides_[axis] = static_cast<int64_t>(stride);
    }

    template <class T, class Shape, class Strides>
    void set_strided(T *data, std::size_t rank, const Shape &shape, const Strides &strides) {
        start(data, rank);
        for (int axis = 0; axis < rank_; axis++)
            set_axis(axis, shape[axis], strides[axis]);
    }

    // The library refuses extents whose product wraps.
    template <class T, class Shape>
    void set_compact(T *data, std::size_t rank, const Shape &shape, bool is_row_major) {
        start(data, rank);
        uint64_t stride = 1;
        for (int i = 0; i < rank_; i++) {
            const int axis = is_row_major ? rank_ - 1 - i : i;
            set_axis(axis, shape[axis], stride);
            stride *= static_cast<uint64_t>(shape_[axis]);
        }
    }

    bool is_like(const View &x) const noexcept {
        bool is = rank_ == x.rank_ && dtype_.code == x.dtype_.code && dtype_.bits == x.dtype_.bits;
        for (int i = 0; is && i < rank_; i++)
            is = shape_[i] == x.shape_[i] && (shape_[i] < 2 || strides_[i] == x.strides_[i]);
        return is;
    }

    void *data_;
    DLDataType dtype_;
    uint32_t flags_;
    int32_t rank_;
    std::array<int64_t, TENON_MAX_RANK> shape_, strides_;
};

namespace detail {

struct Factor {
    const View *view;
    std::string_view labels;
    uint32_t flags;
};

template <class T, std::size_t M, std::size_t N>
std::array<T, M + N> join(const std::array<T, M> &x, const std::array<T, N> &y) {
    std::array<T, M + N> both;
    for (std::size_t i = 0; i < M + N; i++)
        both[i] = i < M ? x[i] : y[i - M];
    return both;
}

} // namespace detail

// The right side of an equation. It points to its views and labels, which must outlive it.
template <std::size_t Terms, std::size_t Factors> struct Sum {
    std::array<detail::Factor, Factors> factors;
    std::array<int64_t, Terms> counts; // of each term's factors
    std::array<tenon_scalar, Terms> coefficients;
};

template <std::size_t T, std::size_t F> Sum<T, F> operator*(double a, Sum<T, F> x) {
    for (tenon_scalar &c : x.coefficients)
        c = {a * c.re, c.im == 0 ? 0 : a * c.im};
    return x;
}

template <class Real, std::size_t T, std::size_t F>
Sum<T, F> operator*(std::complex<Real> a, Sum<T, F> x) {
    for (tenon_scalar &c : x.coefficients)
        c = {a.real() * c.re - a.imag() * c.im, a.real() * c.im + a.imag() * c.re};
    return x;
}

template <std::size_t T, std::size_t F, class Number,
          class = std::enable_if_t<std::is_arithmetic_v<Number> || detail::is_complex<Number>>>
Sum<T, F> operator*(const Sum<T, F> &x, Number a) {
    return a * x;
}

template <std::size_t T, std::size_t F, std::size_t U, std::size_t G>
Sum<1, F + G> operator*(const Sum<T, F> &x, const Sum<U, G> &y) {
    static_assert(T == 1 && U == 1, "a sum cannot be a factor: multiply out, or assign it first");
    const Sum<1, F + G> product{detail::join(x.factors, y.factors), {F + G}, x.coefficients};
    const tenon_scalar c = y.coefficients[0];
    return c.im == 0 ? c.re * product : std::complex(c.re, c.im) * product;
}

template <std::size_t T, std::size_t F, std::size_t U, std::size_t G>
Sum<T + U, F + G> operator+(const Sum<T, F> &x, const Sum<U, G> &y) {
    return {detail::join(x.factors, y.factors), detail::join(x.counts, y.counts),
            detail::join(x.coefficients, y.coefficients)};
}

template <std::size_t T, std::size_t F> Sum<T, F> operator-(const Sum<T, F> &x) {
    return -1.0 * x;
}

template <std::size_t T, std::size_t F, std::size_t U, std::size_t G>
Sum<T + U, F + G> operator-(const Sum<T, F> &x, const Sum<U, G> &y) {
    return x + -y;
}

template <std::size_t T, std::size_t F> Sum<T, F> conj(Sum<T, F> x) {
    for (detail::Factor &factor : x.factors)
        factor.flags ^= TENON_CONJUGATE;
    for (tenon_scalar &c : x.coefficients)
        c.im = 0 - c.im;
    return x;
}

// A view with labels: a factor, or the left side of an equation.
class Labelled : public Sum<1, 1> {
  public:
    Labelled(const View &view, std::string_view labels)
        : Sum{{{{&view, labels, 0}}}, {1}, {{{1, 0}}}} {}
    Labelled(const Labelled &) = default;

    // As a left side, it lets a label that only one axis has be summed.
    Labelled lenient() const {
        Labelled copy = *this;
        copy.flags_ = 0;
        return copy;
    }

    // These run in default_session(). Only a template leaves that unlinked where it is not used.
    void operator=(const volatile Labelled &) const = delete;
    template <class Same = Sum> void operator=(const Labelled &x) const {
        *this = static_cast<const Same &>(x);
    }
    template <std::size_t T, std::size_t F> void operator=(const Sum<T, F> &x) const;
    template <std::size_t T, std::size_t F> void operator+=(const Sum<T, F> &x) const;
    template <std::size_t T, std::size_t F> void operator-=(const Sum<T, F> &x) const {
        *this += -x;
    }

  private:
    friend Session;
    uint32_t flags_ = TENON_STRICT;
};

inline Labelled View::operator()(std::string_view labels) const {
    return {*this, labels};
}

namespace detail {

// An equation as tenon.h takes it. It points into itself.
template <std::size_t T, std::size_t F> struct Equation {
    static constexpr std::size_t MOST_BYTES = 4 * TENON_MAX_RANK; // of a view's labels

    Equation(const Factor &left, const Sum<T, F> &right) {
        operands[F] = left.view->operand(tensors[F]);
        char *end = text.data();
        for (std::size_t term = 0, i = 0; term < T; term++) {
            subscripts[term] = end;
            for (int64_t n = right.counts[term]; n > 0; n--, i++) {
                operands[i] = right.factors[i].view->operand(tensors[i]);
                operands[i].flags |= right.factors[i].flags;
                inputs[i] = &operands[i];
                end = append(end, right.factors[i].labels, n > 1 ? ',' : '-');
            }
            *end++ = '>';
            end = append(end, left.labels, '\0');
        }
    }
    Equation(const Equation &) = delete;

    static char *append(char *end, std::string_view labels, char after) {
        if (labels.size() > MOST_BYTES)
            throw Error(TENON_ERROR_ARGUMENT, "a view has more labels than any has axes");
        for (const char c : labels)
            if ((*end++ = c) == ',' || c == '\0')
                throw Error(TENON_ERROR_ARGUMENT, "in the labels \"" + std::string(labels) +
                                                      "\": write one character for each axis");
        *end = after;
        return end + 1;
    }

    std::array<DLTensor, F + 1> tensors;
    std::array<tenon_operand, F + 1> operands; // the output's is the last
    std::array<const tenon_operand *, F> inputs;
    std::array<const char *, T> subscripts;
    std::array<char, (F + T) * (MOST_BYTES + 2)> text;
};

} // namespace detail

// A product that is planned once. Copies share it, and it may outlive its session.
class Plan {
  public:
    // out = the product + beta*out. The views have the dtypes, shapes and strides of those planned.
    template <class... Inputs>
    void run(double beta, const View &out, const Inputs &...inputs) const {
        if (sizeof...(inputs) + 1 != views_.size())
            throw Error(TENON_ERROR_ARGUMENT, "Plan: it takes an output and " +
                                                  std::to_string(views_.size() - 1) + " inputs");
        if (out.flags_ & TENON_READ_ONLY)
            throw Error(TENON_ERROR_OUTPUT, "Plan: the output is read-only");
        std::size_t i = 0;
        const void *const data[] = {address(inputs, i++)...};
        detail::check(
            api_, api_->plan_run(plan_.get(), alpha_, data, {beta, 0}, address(out, i), nullptr));
    }

    template <class... Inputs> void operator()(const View &out, const Inputs &...inputs) const {
        run(0, out, inputs...);
    }

    tenon_plan *get() const noexcept {
        return plan_.get();
    }

  private:
    friend Session;
    Plan(const tenon_api *api, tenon_plan *plan, tenon_scalar alpha)
        : api_(api), plan_(plan, api->plan_destroy), alpha_(alpha) {}

    void *address(const View &x, std::size_t i) const {
        if (!x.is_like(views_[i]))
            throw Error(TENON_ERROR_SHAPE,
                        "Plan: " + (i + 1 < views_.size() ? "input " + std::to_string(i) : "out") +
                            " has another dtype, shape or strides than it was planned with");
        return x.data_;
    }

    const tenon_api *api_;
    std::shared_ptr<tenon_plan> plan_;
    tenon_scalar alpha_;
    std::vector<View> views_; // the output's is the last
};

// A thread budget, a buffer pool and a plan cache. Copies share them.
class Session {
  public:
    // `options.size` need not be set. A host that loads the library itself passes its table.
    explicit Session(tenon_session_options options = {},
                     const tenon_api *api = tenon_get_api(TENON_ABI_MAJOR))
        : api_(api) {
        if (!api || api->size <= offsetof(tenon_api, einsum_sum))
            throw Error(TENON_ERROR_UNSUPPORTED, "tenon.hpp needs libtenon 0.2.0 or later");
        options.size = sizeof options;
        tenon_session *session = nullptr;
        detail::check(api, api->session_create(&options, &session));
        session_.reset(session, api->session_destroy);
    }

    void set_threads(int threads) const {
        detail::check(api_, api_->session_set_threads(get(), threads));
    }

    // left = right + beta*left, as one sum of terms.
    template <std::size_t T, std::size_t F>
    void assign(const Labelled &left, const Sum<T, F> &right, double beta = 0) const {
        const detail::Equation<T, F> e(left.factors[0], right);
        const tenon_sum_spec spec = {sizeof spec,         T,
                                     right.counts.data(), e.inputs.data(),
                                     e.subscripts.data(), right.coefficients.data(),
                                     left.flags_};
        detail::check(api_, api_->einsum_sum(get(), &spec, {beta, 0}, &e.operands[F], nullptr));
    }

    // Reads no element. A run takes the inputs in the order that they are written.
    template <std::size_t F> Plan plan(const Labelled &left, const Sum<1, F> &right) const {
        const detail::Equation<1, F> e(left.factors[0], right);
        tenon_einsum_spec spec = {};
        spec.size = sizeof spec;
        spec.count = F;
        spec.inputs = e.inputs.data();
        spec.subscripts = e.subscripts[0];
        spec.flags = left.flags_;
        tenon_plan *made = nullptr;
        detail::check(api_, api_->plan_einsum(get(), &spec, &e.operands[F], &made));
        Plan result(api_, made, right.coefficients[0]);
        for (const detail::Factor &factor : detail::join(right.factors, left.factors))
            result.views_.push_back(*factor.view);
        return result;
    }

    tenon_session *get() const noexcept {
        return session_.get();
    }

  private:
    const tenon_api *api_;
    std::shared_ptr<tenon_session> session_;
};

// It is never destroyed, since another thread may still be in a call when the process ends.
inline const Session &default_session() {
    static const Session *const session = new Session();
    return *session;
}

template <std::size_t T, std::size_t F> void Labelled::operator=(const Sum<T, F> &x) const {
    default_session().assign(*this, x);
}

template <std::size_t T, std::size_t F> void Labelled::operator+=(const Sum<T, F> &x) const {
    default_session().assign(*this, x, 1);
}

} // namespace tenon

#endif
