/* The vector primitives under loops.pyx. The build defines one of SIMD_AVX512, SIMD_AVX2 and
   SIMD_NEON, or none for plain C.

   A Chunk is 64 bytes of text, and a mask has one bit for each, the first byte lowest.
   A set of ASCII bytes is 16 rows: bit h of row l stands for the byte 16 * h + l.
   A Key is up to 24 bytes of UTF-8, inverted and padded with zeros to 32. No inverted byte is
   zero, so a Key needs no length. One loaded with size 25 equals no stored key. */
#ifndef FASTMR_SIMD_H
#define FASTMR_SIMD_H

#include "platform.h"

#if defined(SIMD_AVX512) || defined(SIMD_AVX2)
#include <immintrin.h>
#define load128(p) _mm_loadu_si128((const __m128i *)(p))
#define load256(p) _mm256_loadu_si256((const __m256i *)(p))
#elif defined(SIMD_NEON)
#include <arm_neon.h>
#endif

typedef struct { uint64_t words[4]; } Key;

static const uint8_t ROW_BITS[16] = {1, 2, 4, 8, 16, 32, 64, 128};

/* ---- Chunks. chunk_at_least takes a byte from 0x80 up. ---- */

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

/* ---- Writes base + i for each bit i of the mask, then up to 16 values of no meaning, and
        returns the end of the real ones. `bit_lists` has the set bits of each byte value. ---- */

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

/* ---- Keys. Only the first 24 bytes of `stored` are read; there are 8 secrets. ---- */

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
/* With fewer AES rounds after either half, keys that differ in a few bytes collide. */
static inline uint64_t key_hash(const Key *key, const uint64_t *secrets) {
    __m256i both = load256(key);
    __m128i state = _mm_xor_si128(_mm256_castsi256_si128(both), load128(secrets));
    state = _mm_aesenc_si128(state, load128(secrets + 2));
    state = _mm_aesenc_si128(state, _mm256_extracti128_si256(both, 1));
    state = _mm_aesenc_si128(state, load128(secrets + 4));
    state = _mm_aesenc_si128(state, load128(secrets + 6));
    return _mm_cvtsi128_si64(_mm_aesenc_si128(state, state));
}

#else

static inline void key_load(Key *key, const uint8_t *text, size_t size) {
    for (int i = 0; i < 4; i++)
        key->words[i] = ~load64(text + 8 * i) & load64(first_bytes(size) + 8 * i);
}
static inline int key_equal(const Key *key, const uint64_t *stored) {
    const uint64_t *words = key->words;
    return !((words[0] ^ stored[0]) | (words[1] ^ stored[1]) | (words[2] ^ stored[2]) | words[3]);
}
static inline uint64_t key_hash(const Key *key, const uint64_t *secrets) {
    uint64_t state = fold_multiply(key->words[0] ^ secrets[0], key->words[1] ^ secrets[1]);
    return fold_multiply(state ^ secrets[2], key->words[2] ^ secrets[3]);
}

#endif
#endif
