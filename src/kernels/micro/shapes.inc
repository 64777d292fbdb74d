/* Macros that define tiles of many shapes, and list them in a table. */

/* The tiles of one kind and row count, up to so many columns. */
#define UP_TO_1(f, kind, rows) f(kind, rows, 1)
#define UP_TO_2(f, kind, rows) UP_TO_1(f, kind, rows) f(kind, rows, 2)
#define UP_TO_3(f, kind, rows) UP_TO_2(f, kind, rows) f(kind, rows, 3)
#define UP_TO_4(f, kind, rows) UP_TO_3(f, kind, rows) f(kind, rows, 4)
#define UP_TO_6(f, kind, rows) UP_TO_4(f, kind, rows) f(kind, rows, 5) f(kind, rows, 6)
#define UP_TO_8(f, kind, rows) UP_TO_6(f, kind, rows) f(kind, rows, 7) f(kind, rows, 8)
#define SHAPES(f, kind, one, two, three, four)                                                     \
    UP_TO_##one(f, kind, 1) UP_TO_##two(f, kind, 2) UP_TO_##three(f, kind, 3)                      \
        UP_TO_##four(f, kind, 4)
#define THREE_ROWS(f, one, two, three)                                                             \
    UP_TO_##one(f, OUTER, 1) UP_TO_##two(f, OUTER, 2) UP_TO_##three(f, OUTER, 3)
#define ONE_COLUMN(f, kind) SHAPES(f, kind, 1, 1, 1, 1)

/* A tile needs rows*columns*SUMS registers to sum in, one for each row of A, and one for B.
 * Integers need one more, for the product. Tiles that load vectors of B serve problems with little
 * reuse, so they stop short of that. So do those of another semiring: with two instructions for a
 * term, their loads keep up. */
#if IN_SEMIRING
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 4, 4, 3, 2)
#define VECTOR_SHAPES(f, kind) ONE_COLUMN(f, kind)
#elif REGISTERS == 32 && PARTS == 1
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 8, 8, 8, 6)
#define SMALL_SHAPES(f) THREE_ROWS(f, 6, 6, 6)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 4, 4, 4, 4)
#elif REGISTERS == 32
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 6, 6, 4, 3)
#define SMALL_SHAPES(f) THREE_ROWS(f, 4, 4, 4)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 3, 3, 3, 2)
#elif MULTIPLIES_SLOWLY
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 2, 2, 1, 1)
#define SMALL_SHAPES(f) THREE_ROWS(f, 1, 1, 1)
#define VECTOR_SHAPES(f, kind) ONE_COLUMN(f, kind)
#elif defined(SPLITS_PRODUCTS)
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 4, 3, 1, 1)
#define SMALL_SHAPES(f) THREE_ROWS(f, 2, 2, 1)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 2, 2, 1, 1)
#elif INTEGER
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 8, 6, 3, 2)
#define SMALL_SHAPES(f) THREE_ROWS(f, 4, 4, 3)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 4, 4, 3, 2)
#elif PARTS == 1
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 8, 6, 4, 2)
#define SMALL_SHAPES(f) THREE_ROWS(f, 6, 6, 4)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 4, 4, 4, 2)
#else
#define OUTER_SHAPES(f) SHAPES(f, OUTER, 4, 3, 2, 1)
#define SMALL_SHAPES(f) THREE_ROWS(f, 3, 3, 2)
#define VECTOR_SHAPES(f, kind) SHAPES(f, kind, 2, 2, 1, 1)
#endif

#define EACH_PAIRED_TILE(f) ONE_COLUMN(f, PAIRED) ONE_COLUMN(f, PAIRED_SUM)
#define EACH_SUM_TILE(f) ONE_COLUMN(f, OUTER) ONE_COLUMN(f, SUM)

/* The last arguments are the rest of a tile_shape. */
#define DEFINE(name, which, height, width, ...)                                                    \
    static void name##_##which##_##height##x##width(const tn_sweep *sweep) {                       \
        sweep_tiles(                                                                               \
            (tile_shape){                                                                          \
                .kind = TN_TILE_##which, .rows = (height), .columns = (width), __VA_ARGS__},       \
            sweep);                                                                                \
    }
#define DEFINE_TILE(...) DEFINE(tile, __VA_ARGS__, .a_alone = false)
#define DEFINE_SUM(...) DEFINE(sum, __VA_ARGS__, .a_alone = true)

#define LIST(name, kind, rows, columns)                                                            \
    [TN_TILE_##kind][(rows)-1][(columns)-1] = name##_##kind##_##rows##x##columns,
#define LIST_ALONE(name, kind, rows, columns)                                                      \
    [TN_TILE_##kind == TN_TILE_SUM][(rows)-1] = name##_##kind##_##rows##x##columns,
#define LIST_TILE(...) LIST(tile, __VA_ARGS__)
#define LIST_SUM(...) LIST_ALONE(sum, __VA_ARGS__)
