/*
 * A value's anchor is a few bits of a hash of its first four bytes. The search computes the anchor
 * at each place in the text, and hashes more only where some value has that anchor.
 */
#include "secrets/known.h"

#include "util/hash.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>

/* A longer value is kept in pieces of this length, so that a length is a bit of a uint64_t. */
#define PIECE_LENGTH 64
/* A shorter value is hidden only where it stands as a word. */
#define DISTINCT_MIN 8
#define ANCHOR_BITS 14
#define SMALL_ANCHOR_BITS 8
/* Enough to make a false match rare, and too few to single out a value that is hard to guess. */
#define EXPORTED_HASH_MASK ((UINT64_C(1) << 26) - 1)

struct fingerprint {
    uint64_t hash;
    uint32_t anchor, length;
};

/* Release 0.1.0 wrote no anchors, so the logs of its runs are searched for each value in turn. */
struct unanchored {
    uint32_t length, salt, hash;
};

static ARRAY(struct known) imported;
static ARRAY(struct unanchored) imported_unanchored;

static unsigned anchor_bits(const struct known *known)
{
    return known->is_small ? SMALL_ANCHOR_BITS : ANCHOR_BITS;
}

static uint32_t anchor_at(const char *text, uint32_t salt, unsigned bits)
{
    uint32_t first;

    memcpy(&first, text, sizeof first);
    return (first ^ salt) * 0x9e3779b1U >> (32 - bits);
}

static struct fingerprint take_fingerprint(const struct known *known, struct piece value)
{
    size_t length = piece_length(value);

    return (struct fingerprint){
        .hash = XXH3_64bits_withSeed(value.start, length, known->salt) & ~known->hash_bits_dropped,
        .anchor = anchor_at(value.start, known->salt, anchor_bits(known)),
        .length = length,
    };
}

static bool has_fingerprint(const struct known *known, struct fingerprint print)
{
    return table_get(&known->index, &print, sizeof print) != NOWHERE;
}

static void add_fingerprint(struct known *known, struct fingerprint print)
{
    assert(print.length >= KNOWN_LENGTH_MIN && print.length <= PIECE_LENGTH);
    if (has_fingerprint(known, print))
        return;
    if (!known->lengths)
        known->lengths = xcalloc((size_t)1 << anchor_bits(known), sizeof *known->lengths);
    known->lengths[print.anchor] |= UINT64_C(1) << (print.length - 1);
    array_push(&known->fingerprints, arena_copy(&known->arena, &print, sizeof print));
    table_put(&known->index, array_last(&known->fingerprints), sizeof print, 0);
}

void known_add(struct known *known, struct piece value)
{
    size_t length = piece_length(value), size = MIN(length, PIECE_LENGTH);

    if (length < KNOWN_LENGTH_MIN)
        return;
    /* The last piece overlaps the one before it. */
    for (size_t at = 0; at < length; at += size)
        add_fingerprint(
            known, take_fingerprint(known, piece_at(value.start + MIN(at, length - size), size)));
}

void known_finish(struct known *known)
{
    free(known->lengths);
    free(known->fingerprints.items);
    table_finish(&known->index);
    arena_finish(&known->arena);
}

static void hide_match(struct search *search, struct piece match)
{
    bool joins_before = match.start > search->text && isalnum((unsigned char)match.start[-1]);
    bool joins_after = isalnum((unsigned char)*match.end);

    if (piece_length(match) >= DISTINCT_MIN || (!joins_before && !joins_after))
        search_hide(search, match);
}

/* The longest first, because it covers the shorter ones. */
static void try_lengths(const struct known *known, struct search *search, struct piece rest,
                        uint64_t lengths)
{
    while (lengths) {
        size_t length = PIECE_LENGTH - __builtin_clzll(lengths);

        lengths &= ~(UINT64_C(1) << (length - 1));
        if (length > piece_length(rest))
            continue;
        if (has_fingerprint(known, take_fingerprint(known, piece_at(rest.start, length)))) {
            hide_match(search, piece_at(rest.start, length));
            if (length >= DISTINCT_MIN)
                return;
        }
    }
}

void known_search(const struct known *known, struct search *search)
{
    unsigned bits = anchor_bits(known);
    struct piece rest;

    if (!known->lengths)
        return;
    rest = piece_of(search->text);
    for (; piece_length(rest) >= KNOWN_LENGTH_MIN; rest.start++) {
        uint64_t lengths = known->lengths[anchor_at(rest.start, known->salt, bits)];

        if (lengths)
            try_lengths(known, search, rest, lengths);
    }
}

void known_export(const struct known *known, struct buf *out)
{
    assert(!known->is_small);
    array_each (print, &known->fingerprints)
        buf_printf(out, "%" PRIu32 " %" PRIu32 " %" PRIu64 " %" PRIu32 "\n", (*print)->length,
                   known->salt, (*print)->hash & EXPORTED_HASH_MASK, (*print)->anchor);
}

static void import_fingerprint(uint32_t salt, struct fingerprint print)
{
    if (print.length > PIECE_LENGTH || print.anchor >> ANCHOR_BITS)
        return;
    if (!imported.count || array_last(&imported).salt != salt)
        array_push(&imported,
                   (struct known){.salt = salt, .hash_bits_dropped = ~EXPORTED_HASH_MASK});
    add_fingerprint(&array_last(&imported), print);
}

void known_import(const char *text)
{
    for (char *end; *text; text = end) {
        uint32_t length = strtoul(text, &end, 10);
        uint32_t salt = strtoul(end, &end, 10);
        uint32_t hash = strtoul(end, &end, 10);
        struct fingerprint print = {.hash = hash, .length = length};

        if (length < KNOWN_LENGTH_MIN)
            return;
        if (*end == ' ') {
            print.anchor = strtoul(end, &end, 10);
            import_fingerprint(salt, print);
        } else {
            array_push(&imported_unanchored,
                       (struct unanchored){.length = length, .salt = salt, .hash = hash});
        }
    }
}

void known_search_imported(struct search *search)
{
    array_each (known, &imported)
        known_search(known, search);
    array_each (print, &imported_unanchored) {
        const char *text = search->text;

        for (size_t at = 0, size = strlen(text); at + print->length <= size; at++)
            if ((uint32_t)XXH3_64bits_withSeed(text + at, print->length, print->salt) ==
                print->hash)
                hide_match(search, piece_at(text + at, print->length));
    }
}
