#include "pool/index.h"

enum { FIRST_ROOM = 32 };

static uint32_t hash_of(const int64_t *words, int length) {
    const uint64_t scramble = UINT64_C(0x9E3779B97F4A7C15); /* 2^64 over the golden ratio */
    uint64_t state = 0;
    for (int i = 0; i < length; i++) {
        state = (state + (uint64_t)words[i]) * scramble;
        state ^= state >> 29;
    }
    return (uint32_t)(state * scramble >> 32);
}

static bool is_entry_of(const tn_index_entry *entry, const tn_index_entry *key) {
    bool same = entry->hash == key->hash && entry->length == key->length;
    for (uint32_t i = 0; same && i < key->length; i++)
        same = entry->words[i] == key->words[i];
    return same;
}

/* The slot that has the key, or else the empty one that would. */
static int32_t *slot_of(const tn_index *index, const tn_index_entry *key) {
    const uint64_t mask = 2 * (uint64_t)index->room - 1;
    uint64_t at = key->hash & mask;
    while (index->slots[at] && !is_entry_of(&index->entries[index->slots[at] - 1], key))
        at = (at + 1) & mask;
    return &index->slots[at];
}

static void grow(tn_index *index) {
    const tn_index_entry *old = index->entries;
    index->room = index->room ? 2 * index->room : FIRST_ROOM;
    index->entries = TN_NEW(index->arena, tn_index_entry, index->room);
    index->slots = tn_arena_zeros(index->arena, 2 * (size_t)index->room * sizeof *index->slots);
    for (int32_t number = 0; number < index->count; number++) {
        tn_beat(index->arena->pulse, 1);
        index->entries[number] = old[number];
        *slot_of(index, &old[number]) = number + 1;
    }
}

int64_t tn_index_find(const tn_index *index, const int64_t *words, int length) {
    tn_beat(index->arena->pulse, 1);
    const tn_index_entry key = {words, (uint32_t)length, hash_of(words, length), {0}};
    return index->count ? *slot_of(index, &key) - 1 : -1;
}

int64_t tn_index_add(tn_index *index, const int64_t *words, int length) {
    tn_beat(index->arena->pulse, 1);
    if (index->count == index->room)
        grow(index);
    tn_index_entry key = {words, (uint32_t)length, hash_of(words, length), {0}};
    int32_t *slot = slot_of(index, &key);
    if (!*slot) {
        key.words = tn_arena_copy(index->arena, words, (size_t)length * sizeof *words);
        index->entries[index->count++] = key;
        *slot = (int32_t)index->count;
    }
    return *slot - 1;
}
