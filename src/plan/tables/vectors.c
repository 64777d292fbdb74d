#include "plan/tables/vectors.h"

#include "plan/model/model.h"

#include <math.h>
#include <string.h>

enum {
    /* In vectors. A box would hold too few of each form to gain from a longer one. */
    LONGEST_PERIOD = 64,
    REMEMBERED_VECTORS = 251,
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
        if (++at->index[i] < walk->block[axis]) {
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
    range r = {0, walk->nest->bytes[operand]};
    for (int i = 0; i < walk->axes->count; i++) {
        const int axis = walk->axes->axis[i];
        const int64_t reach = (walk->block[axis] - 1) * tn_stride_bytes(walk->nest, axis, operand);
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
    for (int start = 0; start < count; start += piece) {
        if (start + piece > count)
            return false;
        for (int i = start + 1; i < start + piece; i++)
            if (lanes[i] != lanes[i - 1] + bytes)
                return false;
    }
    return true;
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

/* A move transposes single elements out of rows that fill a quad. */
static bool transposes(int piece, int bytes, int64_t row_stretch) {
    return piece == 1 && bytes < 16 && row_stretch * bytes >= 16;
}

/* Vectors that follow each other mostly lie alike, and then share one description. */
static const void *share(tn_arena *arena, const void **last, const void *value, size_t bytes) {
    if (!*last || memcmp(*last, value, bytes) != 0)
        *last = memcpy(tn_arena_take(arena, bytes), value, bytes);
    return *last;
}

int tn_vector_period(const tn_walk *walk, const tn_vectors *vectors) {
    int depth = walk->axes->count, first = 0;
    while (depth > 0 && walk->block[walk->axes->axis[depth - 1]] == 1)
        depth--;
    while (first < depth && walk->block[walk->axes->axis[first]] == 1)
        first++;
    if (depth - first <= 1 || walk->block[walk->axes->axis[first]] % vectors->lanes == 0)
        return 1;
    const int64_t inner = tn_walk_elements(walk, depth - 1);
    const int64_t period = inner / tn_min(inner & -inner, vectors->lanes);
    return vectors->stretch > inner && period <= LONGEST_PERIOD ? (int)period : 0;
}

/* Where vector `v` of so many is listed. */
static int64_t place_of(int64_t v, int64_t count, int64_t period) {
    if (period == 1)
        return v;
    const int64_t first = v - v % (period * TN_ALIKE_VECTORS), phase = (v - first) % period;
    const int64_t size = tn_min(period * TN_ALIKE_VECTORS, count - first);
    return first + phase * (size / period) + tn_min(phase, size % period) + (v - first) / period;
}

static bool lie_evenly(const int64_t *lanes, int width, int64_t step) {
    int i = 0;
    while (i < width && lanes[i] == i * step)
        i++;
    return i == width;
}

tn_table tn_vector_table(tn_arena *arena, const tn_walk *walk, int operand,
                         const tn_vectors *vectors, int64_t row_stretch) {
    const int width = vectors->lanes, bytes = walk->nest->bytes[operand];
    const int64_t per_stretch = tn_ceil_div(vectors->stretch, width);
    const int64_t count =
        tn_walk_elements(walk, walk->axes->count) / vectors->stretch * per_stretch;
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
        left = left ? left : vectors->stretch;
        const int fresh = (int)tn_min(width, left);
        const int skip = vectors->overlap && vectors->stretch > width ? width - fresh : 0;
        left -= fresh;
        for (int i = 0; i < skip + fresh; i++) {
            at[i] = i < skip ? at[i + fresh] : next_offset(&elements);
            lanes[i] = at[i] - at[0];
        }
        const int64_t place = place_of(v, count, period), phase = period > 1 ? v % period : 0;
        tn_form *own = &form[place];
        offset[place] = at[0];
        *own = (tn_form){.skip = (uint8_t)skip, .count = (uint8_t)(skip + fresh)};
        const int piece = classify(own, lanes, width, bytes);
        if (!piece)
            continue;
        const void *lanes_before = last_lanes[phase];
        own->lanes = share(arena, &last_lanes[phase], lanes, (size_t)width * sizeof *lanes);
        own->repeats = lie_evenly(lanes, width, 0);
        if (tn_interleaves(lanes[1] / bytes, width) && lie_evenly(lanes, width, lanes[1]))
            own->pitch = lanes[1] / bytes;
        if (!row_stretch || own->repeats || transposes(piece, bytes, row_stretch))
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

static bool have_same_lanes(const tn_form *x, const tn_form *y) {
    if (x->kind != y->kind || x->count != y->count)
        return false;
    if (!x->lanes || !y->lanes)
        return x->lanes == y->lanes;
    return memcmp(x->lanes, y->lanes, x->count * sizeof *x->lanes) == 0;
}

tn_table tn_drop_repeats(tn_arena *arena, tn_table *table, int64_t vector_bytes) {
    int64_t *offset = (int64_t *)table->offset, *slot = TN_NEW(arena, int64_t, table->count);
    tn_form *form = (tn_form *)table->form;
    int32_t kept = 0, seen[REMEMBERED_VECTORS] = {0}; /* by a hash of the offset */
    for (int64_t v = 0; v < table->count; v++) {
        const int64_t reach = form[v].lanes ? form[v].lanes[form[v].count / 2] : 0;
        int32_t *same = &seen[(uint64_t)(offset[v] + 3 * reach) % REMEMBERED_VECTORS];
        if (!kept || offset[v] != offset[*same] || !have_same_lanes(&form[v], &form[*same])) {
            offset[ *same = kept++] = offset[v];
            form[*same] = form[v];
        }
        slot[v] = *same * vector_bytes;
    }
    *table = tn_whole_vectors(arena, table->count, slot);
    return tn_table_of_vectors(kept, offset, form);
}

/* How a walk's vectors lie in an operand, told without making them. */
typedef struct scatter {
    double share; /* of the vectors that are in pieces */
    int piece;    /* lanes in each of those pieces */
    bool partial; /* the others are short */
} scatter;

static scatter scatter_of(const tn_walk *walk, int operand, const tn_vectors *vectors) {
    const int64_t stretch = tn_walk_stretch(walk, operand), lanes = vectors->lanes;
    if (stretch >= vectors->stretch || lanes == 1)
        return (scatter){0, (int)lanes, vectors->stretch < lanes};
    const int64_t common = tn_min(stretch & -stretch, lanes);
    const double share = stretch < lanes ? 1 : (double)(lanes - common) / (double)stretch;
    return (scatter){share, (int)tn_min(common, 16 / walk->nest->bytes[operand]), false};
}

/* The windows of the first vector, or 0 if they do not pay. */
static int64_t count_windows(const tn_walk *walk, int operand, int width, int pieces) {
    int64_t lanes[TN_MAX_LANES];
    odometer elements;
    tn_windows windows;
    if (!tn_windows_pay(1, pieces))
        return 0;
    start_odometer(&elements, walk, operand);
    for (int i = 0; i < width; i++)
        lanes[i] = next_offset(&elements);
    const int bytes = walk->nest->bytes[operand];
    return find_windows(lanes, width, bytes, range_of(walk, operand), pieces, &windows)
               ? windows.count
               : 0;
}

static double window_cycles(int64_t vector_bytes) {
    return vector_bytes < TN_CACHE_LINE ? tn_model.read.window_cycles
                                        : tn_model.read.wide_window_cycles;
}

double tn_near_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors) {
    const int width = vectors->lanes, bytes = walk->nest->bytes[operand];
    const range everywhere = {INT64_MIN / 2, INT64_MAX / 2};
    odometer elements;
    start_odometer(&elements, walk, operand);
    int most = 1;
    for (int phase = 0; phase < vectors->period; phase++) {
        int64_t lanes[TN_MAX_LANES] = {0};
        for (int64_t i = 0, first = elements.offset; i < width; i++)
            lanes[i] = next_offset(&elements) - first;
        tn_form form = {.count = (uint8_t)width};
        const int piece = classify(&form, lanes, width, bytes);
        if (!piece || width == 2 || lie_evenly(lanes, width, 0))
            continue;
        tn_windows windows;
        if (!find_windows(lanes, width, bytes, everywhere, width / piece, &windows) ||
            windows.count > TN_NEAR_WINDOWS)
            return INFINITY;
        most = (int)tn_max(most, windows.count);
    }
    return most * window_cycles((int64_t)width * bytes);
}

double tn_read_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors,
                      int64_t row_stretch) {
    const scatter s = scatter_of(walk, operand, vectors);
    const double plain = s.partial ? tn_model.read.partial_cycles : tn_model.read.whole_cycles;
    if (s.share == 0)
        return plain;
    const int64_t same = tn_walk_elements(walk, tn_walk_depth(walk, operand, 0));
    if (same >= vectors->stretch || same % vectors->lanes == 0)
        return tn_model.read.whole_cycles;
    const int bytes = walk->nest->bytes[operand], pieces = vectors->lanes / s.piece;
    double gather = tn_model.read.gather_cycles + tn_model.read.piece_cycles * pieces;
    if (transposes(s.piece, bytes, row_stretch)) {
        const double quad = 16.0 / bytes;
        gather = tn_model.read.gather_cycles + tn_model.read.quad_load_cycles * pieces / quad +
                 tn_model.read.quad_lane_cycles * quad;
    } else {
        const int64_t windows = count_windows(walk, operand, vectors->lanes, pieces);
        const double each = window_cycles((int64_t)vectors->lanes * bytes);
        gather = windows ? tn_model.read.gather_cycles + each * (double)windows : gather;
    }
    return s.share * gather + (1 - s.share) * plain;
}

double tn_write_cycles(const tn_walk *walk, int operand, const tn_vectors *vectors) {
    const scatter s = scatter_of(walk, operand, vectors);
    const double plain = s.partial ? tn_model.write.partial_cycles : tn_model.write.whole_cycles;
    const double scattered =
        tn_model.write.scatter_cycles + tn_model.write.piece_cycles * vectors->lanes / s.piece;
    return s.share * scattered + (1 - s.share) * plain;
}
