#include "plan/tables/vectors.h"

#include <math.h>
#include <string.h>

enum {
    /* In vectors. A block would hold too few of each form to gain from a longer one. */
    LONGEST_PERIOD = 64,
};

/* Yields the offsets of a walk's elements in turn. */
typedef struct odometer {
    const tn_walk *walk;
    int operand;
    int64_t offset;
    int64_t index[TN_NEST_RANK];
} odometer;

static void start_odometer(odometer *at, const tn_walk *walk, int operand) {
    at->walk = walk;
    at->operand = operand;
    at->offset = 0;
    memset(at->index, 0, (size_t)walk->axes->count * sizeof *at->index);
}

static int64_t next_offset(odometer *at) {
    const tn_walk *walk = at->walk;
    const int64_t offset = at->offset;
    for (int i = 0; i < walk->axes->count; i++) {
        const int axis = walk->axes->axis[i];
        const int64_t stride = tn_stride_bytes(walk->nest, axis, at->operand);
        if (++at->index[i] < walk->blocksize[axis]) {
            at->offset += stride;
            break;
        }
        at->offset -= (at->index[i] - 1) * stride;
        at->index[i] = 0;
    }
    return offset;
}

/* The bytes between a walk's lowest and highest elements, which are safe to read. */
typedef struct range {
    int64_t begin, end;
} range;

static range range_of(const tn_walk *walk, int operand) {
    range r = {0, walk->nest->of[operand].bytes};
    for (int i = 0; i < walk->axes->count; i++) {
        const int axis = walk->axes->axis[i];
        const int64_t reach =
            (walk->blocksize[axis] - 1) * tn_stride_bytes(walk->nest, axis, operand);
        *(reach < 0 ? &r.begin : &r.end) += reach;
    }
    return r;
}

/* Of the lanes that are `left`, those that a window at `at` has in places that are not `taken`. */
static unsigned covered(const int64_t *lanes, int width, int bytes, unsigned left, unsigned taken,
                        int64_t at) {
    unsigned found = 0;
    for (; left; left &= left - 1) {
        const int lane = __builtin_ctz(left);
        const uint64_t place = (uint64_t)(lanes[lane] - at) >> __builtin_ctz(bytes);
        found |= (unsigned)(place < (uint64_t)width && !(taken >> place & 1)) << lane;
    }
    return found;
}

/* Covers `width` lanes with whole vectors inside `safe`, from the lowest up. False if that does
 * not pay. */
static bool find_windows(const int64_t *lanes, int width, int bytes, range safe, int pieces,
                         tn_windows *windows) {
    const int words = bytes / 4;
    *windows = (tn_windows){0};
    for (unsigned left = (1U << width) - 1, taken = 0; left; windows->count++) {
        if (!tn_windows_pay((int)windows->count + 1, pieces))
            return false;
        int64_t lowest = INT64_MAX, *best = &windows->at[windows->count];
        for (int i = 0; i < width; i++)
            lowest = left >> i & 1 ? tn_min(lowest, lanes[i]) : lowest;
        unsigned most = 0;
        for (int64_t at = tn_min(lowest, safe.end - (int64_t)width * bytes);
             at >= safe.begin && at > lowest - (int64_t)width * bytes; at -= bytes) {
            const unsigned found = covered(lanes, width, bytes, left, taken, at);
            if (__builtin_popcount(found) > __builtin_popcount(most)) {
                most = found;
                *best = at;
            }
        }
        for (left &= ~most; most; most &= most - 1) {
            const int lane = __builtin_ctz(most), place = (int)(lanes[lane] - *best) / bytes;
            taken |= 1U << place;
            for (int word = 0; word < words; word++) {
                windows->window[place * words + word] = (int32_t)windows->count;
                windows->word[lane * words + word] = place * words + word;
            }
        }
    }
    return true;
}

static bool lie_within(const tn_windows *windows, int64_t size, range safe) {
    for (int i = 0; i < windows->count; i++)
        if (windows->at[i] < safe.begin || windows->at[i] + size > safe.end)
            return false;
    return true;
}

/* Whether the first `count` lanes lie side by side in pieces of so many. */
static bool in_pieces(const int64_t *lanes, int count, int piece, int bytes) {
    for (int i = 1; i < count; i++)
        if (lanes[i] != lanes[i - 1] + bytes && i % piece)
            return false;
    return count % piece == 0;
}

/* Sets the kind of a form that has its `skip` and `count`, and pads its lanes. Returns the lanes in
 * a piece, or 0 if all lie side by side. */
static int classify(tn_form *form, int64_t *lanes, int width, int bytes) {
    if (in_pieces(lanes, form->count, form->count, bytes)) {
        form->kind = form->count < width ? TN_PARTIAL : form->skip ? TN_OVERLAP : TN_WHOLE;
        return 0;
    }
    int piece = 16 / bytes;
    while (!in_pieces(lanes, form->count, piece, bytes))
        piece /= 2;
    form->kind = piece * bytes == 16  ? TN_PIECES_16
                 : piece * bytes == 8 ? TN_PIECES_8
                                      : TN_PIECES_4;
    for (int i = form->count; i < width; i++)
        lanes[i] = lanes[i - piece];
    return piece;
}

/* A pass transposes single elements out of rows that fill a 128-bit lane. */
static bool transposes(int piece, int bytes, int64_t row_run) {
    return piece == 1 && bytes < 16 && row_run * bytes >= 16;
}

/* Vectors that follow each other mostly lie alike, and then share one description. */
static const void *share(tn_arena *arena, const void **last, const void *value, size_t bytes) {
    if (!*last || memcmp(*last, value, bytes) != 0)
        *last = memcpy(tn_arena_take(arena, bytes), value, bytes);
    return *last;
}

int tn_vector_period(const tn_walk *walk, const tn_vectors *vectors) {
    int depth = walk->axes->count, first = 0;
    while (depth > 0 && walk->blocksize[walk->axes->axis[depth - 1]] == 1)
        depth--;
    while (first < depth && walk->blocksize[walk->axes->axis[first]] == 1)
        first++;
    if (depth - first <= 1 || walk->blocksize[walk->axes->axis[first]] % vectors->lanes == 0)
        return 1;
    const int64_t inner = tn_walk_elements(walk, depth - 1);
    const int64_t period = inner / tn_min(inner & -inner, vectors->lanes);
    return vectors->run > inner && period <= LONGEST_PERIOD ? (int)period : 0;
}

tn_table tn_vector_table(tn_arena *arena, const tn_walk *walk, int operand,
                         const tn_vectors *vectors, int64_t row_run) {
    const int width = vectors->lanes, bytes = walk->nest->of[operand].bytes;
    const int64_t per_run = tn_ceil_div(vectors->run, width);
    const int64_t count = tn_walk_elements(walk, walk->axes->count) / vectors->run * per_run;
    const range safe = range_of(walk, operand);
    int64_t *offset = TN_NEW(arena, int64_t, count);
    tn_form *form = TN_NEW(arena, tn_form, count);
    const int64_t period = tn_max(vectors->period, 1);
    const void *last_lanes[LONGEST_PERIOD];
    const tn_windows *last_windows[LONGEST_PERIOD];
    for (int64_t phase = 0; phase < period; phase++)
        last_lanes[phase] = last_windows[phase] = NULL;
    int64_t at[TN_MAX_LANES] = {0}, lanes[TN_MAX_LANES] = {0};
    odometer elements;
    start_odometer(&elements, walk, operand);
    for (int64_t v = 0, left = 0; v < count; v++) {
        left = left ? left : vectors->run;
        const int fresh = (int)tn_min(width, left);
        const int skip = vectors->overlap && vectors->run > width ? width - fresh : 0;
        left -= fresh;
        for (int i = 0; i < skip + fresh; i++) {
            at[i] = i < skip ? at[i + fresh] : next_offset(&elements);
            lanes[i] = at[i] - at[0];
        }
        const int64_t phase = period > 1 ? v % period : 0;
        tn_form *own = &form[v];
        offset[v] = at[0];
        *own = (tn_form){.skip = (uint8_t)skip, .count = (uint8_t)(skip + fresh)};
        const int piece = classify(own, lanes, width, bytes);
        if (!piece)
            continue;
        const void *lanes_before = last_lanes[phase];
        own->lanes = share(arena, &last_lanes[phase], lanes, (size_t)width * sizeof *lanes);
        own->repeats = !memcmp(lanes, (const int64_t[TN_MAX_LANES]){0}, sizeof lanes);
        if (!row_run || own->repeats || transposes(piece, bytes, row_run))
            continue;
        /* Lanes that lie as the last ones did have their windows too, but at an end. */
        const range around = {safe.begin - at[0], safe.end - at[0]};
        const tn_windows **last = &last_windows[phase];
        if (own->lanes != lanes_before || v < 2 * period ||
            (*last && !lie_within(*last, (int64_t)width * bytes, around))) {
            tn_windows windows;
            if (find_windows(lanes, width, bytes, around, width / piece, &windows))
                *last = share(arena, &(const void *){*last}, &windows, sizeof windows);
            else
                *last = NULL;
        }
        own->windows = *last;
    }
    return tn_table_of_vectors(count, offset, form);
}

/* How a walk's vectors lie in an operand, told without making them. */
typedef struct scatter {
    double share; /* of the vectors that are in pieces */
    int piece;    /* lanes in each of those pieces */
    bool partial; /* the others are short */
} scatter;

static scatter scatter_of(const tn_walk *walk, int operand, const tn_vectors *vectors) {
    const int64_t run = tn_walk_run(walk, operand), lanes = vectors->lanes;
    if (run >= vectors->run || lanes == 1)
        return (scatter){0, (int)lanes, vectors->run < lanes};
    const int64_t common = tn_min(run & -run, lanes);
    const double share = run < lanes ? 1 : (double)(lanes - common) / (double)run;
    return (scatter){share, (int)tn_min(common, 16 / walk->nest->of[operand].bytes), false};
}

/* Judges by the first few vectors, which are read through windows if that pays. */
static tn_reading gathering_of(const tn_prices *prices, const tn_walk *walk, int operand,
                               const tn_vectors *vectors, int piece) {
    enum { SAMPLES = 3 };
    const int width = vectors->lanes, bytes = walk->nest->of[operand].bytes, pieces = width / piece;
    tn_reading reading = {piece * bytes == 16  ? TN_GATHERED_16
                          : piece * bytes == 8 ? TN_GATHERED_8
                                               : TN_GATHERED_4,
                          prices->read_piece * pieces};
    const int64_t samples = !tn_windows_pay(1, pieces) ? 0
                            : vectors->period == 1
                                ? 1
                                : tn_min(SAMPLES, tn_ceil_div(vectors->run, width));
    odometer elements;
    start_odometer(&elements, walk, operand);
    for (int v = 0; v < samples; v++) {
        int64_t lanes[TN_MAX_LANES];
        tn_windows windows;
        for (int i = 0; i < width; i++)
            lanes[i] = next_offset(&elements);
        if (!find_windows(lanes, width, bytes, range_of(walk, operand), pieces, &windows))
            continue;
        reading.access = TN_SHUFFLED;
        reading.cycles += (prices->window * (double)windows.count - prices->read_piece * pieces) /
                          (double)samples;
    }
    return reading;
}

static bool is_broadcast(const tn_walk *walk, int operand, const tn_vectors *vectors) {
    const int64_t same = tn_walk_elements(walk, tn_walk_depth(walk, operand, 0));
    return same >= vectors->run || same % vectors->lanes == 0;
}

bool tn_is_transposed(const tn_walk *walk, int operand, const tn_vectors *vectors,
                      int64_t row_run) {
    const scatter s = scatter_of(walk, operand, vectors);
    return s.share > 0 && !is_broadcast(walk, operand, vectors) &&
           transposes(s.piece, walk->nest->of[operand].bytes, row_run);
}

tn_reading tn_choose_reading(const tn_prices *prices, const tn_walk *walk, int operand,
                             const tn_vectors *vectors, int64_t row_run) {
    const scatter s = scatter_of(walk, operand, vectors);
    const tn_reading plain = s.partial ? (tn_reading){TN_MASKED, prices->masked_read}
                                       : (tn_reading){TN_CONTIGUOUS, prices->whole_read};
    if (s.share == 0)
        return plain;
    if (is_broadcast(walk, operand, vectors))
        return (tn_reading){TN_BROADCAST, prices->broadcast_read};
    const tn_reading odd = transposes(s.piece, walk->nest->of[operand].bytes, row_run)
                               ? (tn_reading){TN_TRANSPOSED, prices->transposed_read}
                               : gathering_of(prices, walk, operand, vectors, s.piece);
    return (tn_reading){odd.access, s.share * odd.cycles + (1 - s.share) * plain.cycles};
}

double tn_write_cycles(const tn_prices *prices, const tn_walk *walk, int operand,
                       const tn_vectors *vectors) {
    const scatter s = scatter_of(walk, operand, vectors);
    const double scattered =
        prices->scattered_write + prices->written_piece * vectors->lanes / s.piece;
    return s.share * scattered + (s.partial ? prices->masked_write : 0);
}
