/* Checks one level of simd.h against plain loops. Prints the name of what is wrong, or "ok". */
#include <stdio.h>

#include "simd.h"

#define check(condition) if (!(condition)) return puts(#condition), 1

int main(void) {
    uint8_t text[128], rows[16], bit_lists[256 * 8 + 8];
    uint64_t secrets[4];
    for (int byte = 0; byte < 256; byte++)
        for (int bit = 0, n = 0; bit < 8; n += byte >> bit++ & 1) bit_lists[8 * byte + n] = bit;

    for (int round = 0; round < 20000; round++) {
        for (int i = 0; i < 128; i++) text[i] = rand() % 0xF8;
        for (int i = 0; i < 16; i++) rows[i] = rand();
        for (int i = 0; i < 4; i++) secrets[i] = (uint64_t)rand() << 33 ^ rand();
        uint8_t wanted = text[round % 64], least = 0x80 | rand();
        uint64_t equal = 0, at_least = 0, in = 0;
        for (int i = 0; i < 64; i++) {
            equal |= (uint64_t)(text[i] == wanted) << i;
            at_least |= (uint64_t)(text[i] >= least) << i;
            in |= (uint64_t)(text[i] < 128 && rows[text[i] % 16] >> text[i] / 16 & 1) << i;
        }
        Chunk chunk = chunk_load(text);
        check(chunk_equal(chunk, wanted) == equal);
        check(chunk_at_least(chunk, least) == at_least);
        check(chunk_in(chunk, rows) == in);

        uint64_t mask = round % 3 ? in : round % 2 ? ~equal : equal;
        uint32_t positions[64 + 16], *next = positions;
        uint32_t *end = write_positions(positions, mask, round, bit_lists);
        for (int i = 0; i < 64; i++) check(!(mask >> i & 1) || *next++ == (uint32_t)(round + i));
        check(next == end);
        for (int n = 0; n < end - positions; n++) check(nth_bit(mask, n) + round == (int)positions[n]);

        uint64_t numbers[32];
        size_t n_numbers = round % 33, n_below = 0;
        for (int i = 0; i < 32; i++) numbers[i] = load64(text + 3 * i);
        for (size_t i = 0; i < n_numbers; i++) n_below += numbers[i] < numbers[round % 32];
        check(count_below(numbers, n_numbers, numbers[round % 32]) == n_below);

        uint8_t block[64];
        size_t n_hashed = round % 64, changed = rand() % 64;
        memcpy(block, text, 64);
        check(differing_bytes(block, text) == 0);
        block[changed] ^= 1 << round % 8;
        check(changed >= 32 || (size_t)lowest_bit(differing_bytes(block, text)) == changed);
        check((hash_block(block, n_hashed, 1, secrets) == hash_block(text, n_hashed, 1, secrets)) ==
              (changed >= n_hashed));

        Key key, same, other;
        size_t size = 1 + round % 24;
        key_load(&key, text, size);
        for (size_t i = 0; i < 24; i++) check(((uint8_t *)&key)[i] == (i < size ? 255 - text[i] : 0));
        text[size] ^= 1;
        key_load(&same, text, size);
        check(key_equal(&key, same.words) && key_hash(&key, secrets) == key_hash(&same, secrets));
        key_load(&other, text, size - 1);
        check(!key_equal(&other, key.words));
        text[rand() % size] ^= 1;
        key_load(&other, text, size);
        check(!key_equal(&key, other.words) && key_hash(&key, secrets) != key_hash(&other, secrets));

        /* A table of eight keys, some with a byte changed, and those that share a home lost. */
        uint32_t spans[16], homes[8];
        uint64_t slots[4 * 64] = {0};
        unsigned narrow = 0, matches = 0;
        int wide = round & 1;
        Key keys[8];
        Group group;
        for (int i = 0; i < 16; i += 2)
            spans[i] = rand() % 64, spans[i + 1] = spans[i] + (rand() % 9 ? rand() % 28 : 256);
        group_load(&group, text, spans, wide);
        group_homes(&group, secrets, 63, wide, homes);
        for (int i = 0; i < 8; i++) {
            size = spans[2 * i + 1] - spans[2 * i];
            narrow |= (size < 16) << i;
            matches |= (size <= (wide ? 24 : 15)) << i;
            key_load(&keys[i], text + spans[2 * i], size < 24 ? size : 24);
            check(homes[i] == (matches >> i ? 4 * (key_hash(&keys[i], secrets) & 63) : 0));
            memcpy(slots + homes[i], &keys[i], 24);
            ((uint8_t *)(slots + homes[i]))[rand() % (wide ? 24 : 16)] ^= rand() % 2;
        }
        for (int i = 0; i < 8; i++) matches &= ~(!key_equal(&keys[i], slots + homes[i]) << i);
        check(group.narrow == narrow);
        check(group_match(&group, slots, homes, wide) == matches);
    }
    return puts("ok"), 0;
}
