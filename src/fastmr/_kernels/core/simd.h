/* The vector primitives under loops.pyx. The build defines one of SIMD_AVX512, SIMD_AVX2 and
   SIMD_NEON, or none for plain C.

   A Chunk is 64 bytes of text, and a mask has one bit for each, the first byte lowest.
   A set of ASCII bytes is 16 rows: bit h of row l stands for the byte 16 * h + l.
   A Key is up to 24 bytes of UTF-8, inverted and padded with zeros to 24. No inverted byte is
   zero, so a Key needs no length. Its fourth word is only room for a vector's store. */
#ifndef FASTMR_SIMD_H
#define FASTMR_SIMD_H

#include "platform.h"

/* A universal2 build compiles every level for both x86 and ARM. For the other target a level is
   plain C, and simd.pyx never chooses it there. */
#if !defined(__x86_64__) && !defined(_M_X64)
#undef SIMD_AVX512
#undef SIMD_AVX2
#endif
#if !defined(__aarch64__)
#undef SIMD_NEON
#endif

#if defined(SIMD_AVX512) || defined(SIMD_AVX2)
#include <immintrin.h>
#define load128(p) _mm_loadu_si128((const __m128i *)(p))
#define load256(p) _mm256_loadu_si256((const __m256i *)(p))
#elif defined(SIMD_NEON)
#include <arm_neon.h>
#endif

typedef struct { uint64_t words[4]; } Key;

static const uint8_t ROW_BITS[16] = {1, 2, 4, 8, 16, 32, 64, 128};

/* ---- Chunks. chunk_equal, chunk_at_least and chunk_in each return the mask of the bytes that
        pass their test. The byte that chunk_at_least compares with must be 0x80 or more. ---- */

#if defined(SIMD_AVX512)

typedef __m512i Chunk;
#define chunk_load(text) _mm512_loadu_si512(text)
#define chunk_equal(chunk, byte) _mm512_cmpeq_epi8_mask(chunk, _mm512_set1_epi8((char)(byte)))
#define chunk_at_least(chunk, byte) _mm512_cmpge_epu8_mask(chunk, _mm512_set1_epi8((char)(byte)))
static inline uint64_t chunk_in(Chunk chunk, const uint8_t *rows) {
    Chunk high = _mm512_and_si512(_mm512_srli_epi16(chunk, 4), _mm512_set1_epi8(15));
    return _mm512_test_epi8_mask(
        _mm512_shuffle_epi8(_mm512_broadcast_i32x4(load128(rows)), chunk),
        _mm512_shuffle_epi8(_mm512_broadcast_i32x4(load128(ROW_BITS)), high));
}

#elif defined(SIMD_AVX2)

typedef struct { __m256i low, high; } Chunk;
static inline Chunk chunk_load(const uint8_t *text) {
    Chunk chunk = {load256(text), load256(text + 32)};
    return chunk;
}
static inline uint64_t top_bits(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}
static inline uint64_t chunk_equal(Chunk chunk, uint8_t byte) {
    __m256i bytes = _mm256_set1_epi8((char)byte);
    return top_bits(_mm256_cmpeq_epi8(chunk.low, bytes), _mm256_cmpeq_epi8(chunk.high, bytes));
}
static inline uint64_t chunk_at_least(Chunk chunk, uint8_t byte) {
    __m256i excess = _mm256_set1_epi8((char)(byte - 0x80));
    return top_bits(_mm256_subs_epu8(chunk.low, excess), _mm256_subs_epu8(chunk.high, excess));
}
static inline __m256i half_not_in(__m256i half, const uint8_t *rows) {
    __m256i high = _mm256_and_si256(_mm256_srli_epi16(half, 4), _mm256_set1_epi8(15));
    __m256i row = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load128(rows)), half);
    __m256i bit = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load128(ROW_BITS)), high);
    return _mm256_cmpeq_epi8(_mm256_and_si256(row, bit), _mm256_setzero_si256());
}
static inline uint64_t chunk_in(Chunk chunk, const uint8_t *rows) {
    return ~top_bits(half_not_in(chunk.low, rows), half_not_in(chunk.high, rows));
}

#elif defined(SIMD_NEON)

typedef uint8x16x4_t Chunk; /* lane i of vector j holds byte 4 * i + j */
#define chunk_load(text) vld4q_u8(text)
static inline uint64_t top_bits(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d) {
    uint8x16_t nibbles = vsriq_n_u8(vsriq_n_u8(d, c, 1), vsriq_n_u8(b, a, 1), 2);
    uint16x8_t pairs = vreinterpretq_u16_u8(vsriq_n_u8(nibbles, nibbles, 4));
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(pairs, 4)), 0);
}
#define test_lanes(test, chunk, operand) top_bits(test(chunk.val[0], operand), \
    test(chunk.val[1], operand), test(chunk.val[2], operand), test(chunk.val[3], operand))
static inline uint8x16_t lanes_in(uint8x16_t lanes, uint8x16_t rows) {
    return vtstq_u8(vqtbl1q_u8(rows, vandq_u8(lanes, vdupq_n_u8(15))),
                    vqtbl1q_u8(vld1q_u8(ROW_BITS), vshrq_n_u8(lanes, 4)));
}
#define chunk_equal(chunk, byte) test_lanes(vceqq_u8, chunk, vdupq_n_u8(byte))
#define chunk_at_least(chunk, byte) test_lanes(vcgeq_u8, chunk, vdupq_n_u8(byte))
#define chunk_in(chunk, rows) test_lanes(lanes_in, chunk, vld1q_u8(rows))

#else

typedef const uint8_t *Chunk;
#define chunk_load(text) (text)
static inline uint64_t pack_flags(const uint8_t *flags) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 8) mask |= load64(flags + i) * 0x0102040810204080ull >> 56 << i;
    return mask;
}
#define return_mask_of(condition) uint8_t flags[64]; \
    for (int i = 0; i < 64; i++) flags[i] = condition; \
    return pack_flags(flags)
static inline uint64_t chunk_equal(Chunk chunk, uint8_t byte) { return_mask_of(chunk[i] == byte); }
static inline uint64_t chunk_at_least(Chunk chunk, uint8_t byte) {
    return_mask_of(chunk[i] >= byte);
}
static inline uint64_t chunk_in(Chunk chunk, const uint8_t *rows) {
    return_mask_of(rows[chunk[i] & 15] >> (chunk[i] >> 4) & 1);
}

#endif

/* ---- Positions. write_positions writes base + i for each bit i of the mask, and returns the end
        of those values. It may write up to 16 more, which mean nothing. `bit_lists` has the set
        bits of each byte value. ---- */

static inline uint32_t *write_positions(uint32_t *out, uint64_t mask, uint32_t base,
                                        const uint8_t *bit_lists) {
#if defined(SIMD_AVX512)
    __m512i lanes = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    for (int i = 0; i < 64; i += 16) {
        __m512i positions = _mm512_add_epi32(lanes, _mm512_set1_epi32(base + i));
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi32((uint16_t)(mask >> i), positions));
        out += count_bits((uint16_t)(mask >> i));
    }
#elif defined(SIMD_AVX2)
    __m256i bases = _mm256_set1_epi32(base);
    for (int i = 0; i < 64; i += 8) {
        size_t byte = (uint8_t)(mask >> i);
        __m256i bits = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(bit_lists + 8 * byte)));
        _mm256_storeu_si256((__m256i *)out, _mm256_add_epi32(bits, bases));
        bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
        out += count_bits(byte);
    }
#elif defined(SIMD_NEON)
    uint64_t n_bits = vget_lane_u64(vreinterpret_u64_u8(vcnt_u8(vcreate_u8(mask))), 0);
    for (int i = 0; i < 64; i += 8) {
        uint16x8_t bits = vmovl_u8(vld1_u8(bit_lists + 8 * (uint8_t)(mask >> i)));
        vst1q_u32(out, vaddw_u16(vdupq_n_u32(base + i), vget_low_u16(bits)));
        vst1q_u32(out + 4, vaddw_u16(vdupq_n_u32(base + i), vget_high_u16(bits)));
        out += (uint8_t)(n_bits >> i);
    }
#else
    for (; mask; mask &= mask - 1) *out++ = base + lowest_bit(mask);
#endif
    return out;
}

/* Returns the position of the nth set bit, counting from 0. The mask must have that many. */
static inline int nth_bit(uint64_t mask, size_t n) {
#if defined(SIMD_AVX512) || defined(SIMD_AVX2)
    return lowest_bit(_pdep_u64((uint64_t)1 << n, mask));
#else
    while (n--) mask &= mask - 1;
    return lowest_bit(mask);
#endif
}

/* Returns how many of n numbers, at most 32, are below the limit. It may read all 32. */
static inline size_t count_below(const uint64_t *numbers, size_t n, uint64_t limit) {
#if defined(SIMD_AVX512)
#define below_8(i) _mm512_cmpgt_epu64_mask(_mm512_set1_epi64(limit), _mm512_loadu_si512(numbers + i))
#define below_16(i) _mm512_kunpackb(below_8(i + 8), below_8(i))
    return count_bits(_bzhi_u32(_mm512_kunpackw(below_16(16), below_16(0)), (unsigned)n));
#elif defined(SIMD_AVX2)
    __m256i top = _mm256_set1_epi64x(INT64_MIN); /* AVX2 compares only signed numbers */
    __m256i limits = _mm256_xor_si256(_mm256_set1_epi64x(limit), top);
#define below_4(i) (uint32_t)_mm256_movemask_pd(_mm256_castsi256_pd( \
    _mm256_cmpgt_epi64(limits, _mm256_xor_si256(load256(numbers + i), top))))
    uint32_t below = 0;
    for (size_t i = 0; i < n; i += 8) below |= (below_4(i) | below_4(i + 4) << 4) << i;
    return count_bits(_bzhi_u32(below, (unsigned)n));
#else
    size_t n_below = 0;
    for (size_t i = 0; i < n; i++) n_below += numbers[i] < limit;
    return n_below;
#endif
}

/* ---- Keys, one at a time and in groups of eight.

   A Group takes eight keys through a table lookup without a branch. group_load reads them from
   eight spans, each a start and an end in the text. group_homes hashes them, with the table's four
   secrets, to their homes. A home is the place of a key's first slot in 8-byte words, which is
   4 * (hash & mask). group_match returns a bit for each key that is stored at its home.

   These always hold:
   - A key "fits" if it has at most 24 bytes in a `wide` group, or under 16 in any other, which
     halves the work. All three calls on one group must be given the same `wide`.
   - A key that does not fit has home 0 and never matches. So every home is a valid slot, and the
     caller has to look up each key that did not match by itself.
   - A key that fits gets the same hash from group_homes as from key_hash, wide or not. The hash
     differs between levels, so a table is only ever used by one.
   - A narrow key ends with a zero inside its first 16 bytes, and a longer stored key has none
     there. That is why comparing 16 bytes is enough in a group that is not wide.
   - `narrow` has a bit for each key under 16 bytes, wide or not, to help choose the next `wide`.
   - Only the first 24 bytes of a slot are read, so its count may change between the calls. Text is
     read up to 32 bytes from a key's start, so it must be padded. ---- */

#if defined(SIMD_AVX512) || defined(SIMD_AVX2)

static inline void key_load(Key *key, const uint8_t *text, size_t size) {
    __m256i inverted = _mm256_andnot_si256(load256(text), load256(first_bytes(size)));
    _mm256_storeu_si256((__m256i *)key, inverted);
}
static inline int key_equal(const Key *key, const uint64_t *stored) {
    __m128i last = _mm_loadl_epi64((const __m128i *)(stored + 2));
    __m128i differences = _mm_or_si128(_mm_xor_si128(load128(stored), load128(key->words)),
                                       _mm_xor_si128(last, load128(key->words + 2)));
    return _mm_testz_si128(differences, differences);
}
/* key_hash is the universal hash NH, which needs only 32-bit products, with its bits then mixed. */
#define MIXER 0x9E3779B1u
static inline uint32_t key_hash(const Key *key, const uint64_t *secrets) {
    uint64_t sum = 0;
    for (int i = 0; i < 3; i++) {
        uint64_t word = key->words[i] + secrets[i];
        sum += (word >> 32) * (uint32_t)word;
    }
    uint32_t mixed = (uint32_t)(sum ^ sum >> 32) * MIXER;
    return mixed ^ mixed >> 15;
}

/* Each vector has some of keys 0 to 3 in its low half, and the same of 4 to 7 in its high half.
   heads[i] has the first 16 bytes of keys i and i + 4, tails[i] the last 8 of keys 2i and 2i + 1
   and of those four further on, and `fits` has all ones in the 32-bit lane of each key that does. */
typedef struct { __m256i heads[4], tails[2], fits; unsigned narrow; } Group;
#define halves(a, b) _mm256_inserti128_si256(_mm256_castsi128_si256(load128(a)), load128(b), 1)
#define lane_bits(lanes) _mm256_movemask_ps(_mm256_castsi256_ps(lanes))
#define pick_lanes(a, b, choice) _mm256_castps_si256( \
    _mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), choice))
#define evens(a, b) pick_lanes(a, b, 0x88)
#define odds(a, b) pick_lanes(a, b, 0xDD)
#define tail_at(base, places, i) _mm256_set1_epi64x(load64((const uint8_t *)(base + places[i]) + 16))
#define tails_at(base, places, step) _mm256_blend_epi32( \
    _mm256_blend_epi32(tail_at(base, places, 0), tail_at(base, places, step), 0x0C), \
    _mm256_blend_epi32(tail_at(base, places, 4 * step), tail_at(base, places, 5 * step), 0xC0), 0xF0)
#define both_halves(low, high) _mm256_setr_epi64x(low, high, low, high)

/* Inverts the bytes of text that lie within their keys, and clears the rest. In each half, the
   first 8 bytes belong to key a and the next 8 to key b, at these `offsets` from the key's start. */
static inline __m256i inverted(__m256i text, __m256i sizes, int a, int b, __m256i offsets) {
    __m256i choice = both_halves(a * 0x0404040404040404, b * 0x0404040404040404);
    return _mm256_andnot_si256(text, _mm256_cmpgt_epi8(_mm256_shuffle_epi8(sizes, choice), offsets));
}
static inline void group_load(Group *group, const uint8_t *text, const uint32_t *spans, int wide) {
    __m256i a = halves(spans, spans + 8), b = halves(spans + 4, spans + 12);
    __m256i sizes = _mm256_min_epu32(_mm256_sub_epi32(odds(a, b), evens(a, b)), _mm256_set1_epi32(25));
    for (int i = 0; i < 4; i++)
        group->heads[i] = inverted(halves(text + spans[2 * i], text + spans[2 * i + 8]), sizes, i, i,
                                   both_halves(0x0706050403020100, 0x0F0E0D0C0B0A0908));
    for (int i = 0; i < 2 * wide; i++)
        group->tails[i] = inverted(tails_at(text, (spans + 4 * i), 2), sizes, 2 * i, 2 * i + 1,
                                   _mm256_set1_epi64x(0x1716151413121110));
    group->narrow = lane_bits(_mm256_cmpgt_epi32(_mm256_set1_epi32(16), sizes));
    group->fits = _mm256_cmpgt_epi32(_mm256_set1_epi32(wide ? 25 : 16), sizes);
}
static inline __m256i add_products(__m256i sums, __m256i words, uint64_t secret) {
    words = _mm256_add_epi64(words, _mm256_set1_epi64x(secret));
    return _mm256_add_epi64(sums, _mm256_mul_epu32(words, _mm256_srli_epi64(words, 32)));
}
static inline void group_homes(const Group *group, const uint64_t *secrets, uint32_t mask, int wide,
                               uint32_t *homes) {
    __m256i sums[2], zero = _mm256_setzero_si256();
    for (int i = 0; i < 2; i++) {
        __m256i a = group->heads[2 * i], b = group->heads[2 * i + 1];
        sums[i] = add_products(zero, wide ? group->tails[i] : zero, secrets[2]);
        sums[i] = add_products(sums[i], _mm256_unpacklo_epi64(a, b), secrets[0]);
        sums[i] = add_products(sums[i], _mm256_unpackhi_epi64(a, b), secrets[1]);
    }
    __m256i mixed = _mm256_xor_si256(evens(sums[0], sums[1]), odds(sums[0], sums[1]));
    mixed = _mm256_mullo_epi32(mixed, _mm256_set1_epi32(MIXER));
    mixed = _mm256_xor_si256(mixed, _mm256_srli_epi32(mixed, 15));
    mixed = _mm256_and_si256(mixed, _mm256_and_si256(group->fits, _mm256_set1_epi32(mask)));
    _mm256_storeu_si256((__m256i *)homes, _mm256_slli_epi32(mixed, 2));
}
static inline unsigned group_match(const Group *group, const uint64_t *slots, const uint32_t *homes,
                                   int wide) {
    __m256i heads[4], same[2];
    for (int i = 0; i < 4; i++)
        heads[i] = _mm256_cmpeq_epi32(group->heads[i], halves(slots + homes[i], slots + homes[i + 4]));
    for (int i = 0; i < 2; i++) {
        same[i] = _mm256_packs_epi32(heads[2 * i], heads[2 * i + 1]);
        if (wide) same[i] = _mm256_and_si256(
            same[i], _mm256_cmpeq_epi64(group->tails[i], tails_at(slots, (homes + 2 * i), 1)));
    }
    __m256i whole = _mm256_cmpeq_epi32(_mm256_packs_epi16(same[0], same[1]), _mm256_set1_epi32(-1));
    return lane_bits(_mm256_and_si256(whole, group->fits));
}

#else

static inline void key_load(Key *key, const uint8_t *text, size_t size) {
    for (int i = 0; i < 3; i++)
        key->words[i] = ~load64(text + 8 * i) & load64(first_bytes(size) + 8 * i);
}
static inline int key_equal(const Key *key, const uint64_t *stored) {
    const uint64_t *words = key->words;
    return !((words[0] ^ stored[0]) | (words[1] ^ stored[1]) | (words[2] ^ stored[2]));
}
static inline uint32_t key_hash(const Key *key, const uint64_t *secrets) {
    uint64_t state = fold_multiply(key->words[0] ^ secrets[0], key->words[1] ^ secrets[1]);
    return (uint32_t)fold_multiply(state ^ secrets[2], key->words[2] ^ secrets[3]);
}

typedef struct { Key keys[8]; unsigned fits, narrow; } Group;
static inline void group_load(Group *group, const uint8_t *text, const uint32_t *spans, int wide) {
    unsigned fits = 0, narrow = 0;
    for (int i = 0; i < 8; i++) {
        uint32_t size = spans[2 * i + 1] - spans[2 * i];
        key_load(&group->keys[i], text + spans[2 * i], size < 24 ? size : 24);
        if (!wide) group->keys[i].words[2] = 0;
        fits |= (size <= 24) << i;
        narrow |= (size < 16) << i;
    }
    group->fits = wide ? fits : narrow;
    group->narrow = narrow;
}
static inline void group_homes(const Group *group, const uint64_t *secrets, uint32_t mask, int wide,
                               uint32_t *homes) {
    for (int i = 0; i < 8; i++)
        homes[i] = 4 * (key_hash(&group->keys[i], secrets) & mask & -(group->fits >> i & 1));
}
static inline unsigned group_match(const Group *group, const uint64_t *slots, const uint32_t *homes,
                                   int wide) {
    unsigned matches = 0;
    for (int i = 0; i < 8; i++) matches |= key_equal(&group->keys[i], slots + homes[i]) << i;
    return matches & group->fits;
}

#endif
#endif
