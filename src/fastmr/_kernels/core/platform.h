/* What compilers and operating systems spell differently: bits, pages and CPU features. */
#ifndef FASTMR_PLATFORM_H
#define FASTMR_PLATFORM_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* lowest_bit and highest_bit need a word that is not 0. fold_multiply is the XOR of the two halves
   of a 128-bit product. */
#ifdef _MSC_VER
#include <intrin.h>
#define byte_swap _byteswap_uint64
#define prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
static inline int lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return i; }
static inline int highest_bit(uint64_t x) { unsigned long i; _BitScanReverse64(&i, x); return i; }
static inline uint64_t fold_multiply(uint64_t a, uint64_t b) { return a * b ^ __umulh(a, b); }
#define count_bits(x) ((int)__popcnt64(x))
#else
#define byte_swap __builtin_bswap64
#define prefetch(address) __builtin_prefetch(address)
#define lowest_bit __builtin_ctzll
#define highest_bit(x) (63 - __builtin_clzll(x))
#define count_bits __builtin_popcountll
static inline uint64_t fold_multiply(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
#endif

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "fastmr needs a little-endian machine"
#endif

static inline uint64_t load64(const void *p) { uint64_t x; memcpy(&x, p, 8); return x; }
static inline void store64(void *p, uint64_t x) { memcpy(p, &x, 8); }

/* first_bytes(n) points to 32 bytes, of which the first n are all ones and the rest zero. */
static const uint64_t ONES_THEN_ZEROS[8] = {~0ull, ~0ull, ~0ull, ~0ull};
#define first_bytes(n) ((const uint8_t *)ONES_THEN_ZEROS + 32 - (n))

/* differing_bytes compares 32 bytes. It returns 0 if they are the same, and else a mask whose
   lowest bit marks the first that differs. Every x86-64 CPU has the second version's instructions. */
#if defined(__AVX2__)
#include <immintrin.h>
#define load256(p) _mm256_loadu_si256((const __m256i *)(p))
#define differing_bytes(a, b) \
    (~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(load256(a), load256(b))))
#elif defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#define same_16(a, b) (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8( \
    _mm_loadu_si128((const __m128i *)(a)), _mm_loadu_si128((const __m128i *)(b))))
static inline uint32_t differing_bytes(const uint8_t *a, const uint8_t *b) {
    return ~(same_16(a, b) | same_16(a + 16, b + 16) << 16);
}
#else
static inline uint32_t differing_bytes(const uint8_t *a, const uint8_t *b) {
    uint32_t mask = 0;
    for (int i = 0; i < 32; i += 8) {
        uint64_t bits = load64(a + i) ^ load64(b + i);
        mask |= (uint32_t)(bits != 0) << (i + lowest_bit(bits | 1ull << 63) / 8);
    }
    return mask;
}
#endif

/* hash_block mixes the first n bytes of a block, at most 64, into a state. It reads all 64. Its
   result depends on the instruction set, so a hash never leaves the code that computed it. */
#if defined(__AVX512BW__)
static inline uint64_t hash_block(const uint8_t *block, size_t n, uint64_t state,
                                  const uint64_t *secrets) {
    __m512i words = _mm512_maskz_loadu_epi8(_bzhi_u64(~0ull, (unsigned)n), block);
    words = _mm512_add_epi64(words, _mm512_broadcast_i64x4(load256(secrets)));
    __m512i sums = _mm512_mul_epu32(words, _mm512_srli_epi64(words, 32));
    sums = _mm512_add_epi64(sums, _mm512_permutex_epi64(sums, 0x4E));
    sums = _mm512_add_epi64(sums, _mm512_bsrli_epi128(sums, 8));
    return fold_multiply(_mm_cvtsi128_si64(_mm512_castsi512_si128(sums)) ^ state,
                         _mm_cvtsi128_si64(_mm512_extracti32x4_epi32(sums, 2)) ^ secrets[2]);
}
#elif defined(__AVX2__)
static inline __m256i products(const uint8_t *half, size_t n, const uint64_t *secrets) {
    __m256i words = _mm256_and_si256(load256(half), load256(first_bytes(n)));
    words = _mm256_add_epi64(words, load256(secrets));
    return _mm256_mul_epu32(words, _mm256_srli_epi64(words, 32));
}
static inline uint64_t hash_block(const uint8_t *block, size_t n, uint64_t state,
                                  const uint64_t *secrets) {
    size_t n_first = n < 32 ? n : 32;
    __m256i a = products(block, n_first, secrets), b = products(block + 32, n - n_first, secrets);
    __m256i pairs = _mm256_add_epi64(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
    __m128i sums = _mm_add_epi64(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
    return fold_multiply(_mm_cvtsi128_si64(sums) ^ state, _mm_extract_epi64(sums, 1) ^ secrets[2]);
}
#else
static inline uint64_t hash_block(const uint8_t *block, size_t n, uint64_t state,
                                  const uint64_t *secrets) {
    size_t sizes[2] = {n < 32 ? n : 32, n < 32 ? 0 : n - 32};
    for (int half = 0; half < 2; half++, block += 32) {
        uint64_t words[4];
        for (int i = 0; i < 4; i++)
            words[i] = load64(block + 8 * i) & load64(first_bytes(sizes[half]) + 8 * i);
        state = fold_multiply(words[0] ^ secrets[2], words[1] ^ state) +
                fold_multiply(words[2] ^ secrets[3], words[3] ^ state);
    }
    return state;
}
#endif

/* Pages come zeroed from pages_new, and NULL means that there are none left. The sanitizer
   watches only the heap, so it gets the plain version. */
#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
#include <sys/mman.h>
static inline void *advised(void *pages, size_t size) {
    if (pages == MAP_FAILED) return NULL;
    if (size >= 2 << 20) madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}
static inline void *pages_new(size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    return advised(mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0), size);
}
static inline void *pages_grow(void *pages, size_t old_size, size_t size) {
    return advised(mremap(pages, old_size, size, MREMAP_MAYMOVE), size);
}
#define pages_free(pages, size) munmap(pages, size)
#else
#define pages_new(size) calloc(size, 1)
#define pages_grow(pages, old_size, size) realloc(pages, size)
#define pages_free(pages, size) free(pages)
#endif

/* Each cpu_has_ macro says whether a level can run: the CPU must have its instructions, and the
   operating system must save the wide registers. */
#if defined(_M_X64)
static inline int cpu_has(int leaf, int index, unsigned bits) {
    int registers[4];
    __cpuidex(registers, leaf, 0);
    return ((unsigned)registers[index] & bits) == bits;
}
#define cpu_has_avx2() (cpu_has(1, 2, 1u << 27) && (_xgetbv(0) & 6) == 6 && \
                        cpu_has(7, 1, 1u << 3 | 1u << 5 | 1u << 8))
#define cpu_has_avx512() (cpu_has_avx2() && (_xgetbv(0) & 0xE0) == 0xE0 && \
                          cpu_has(7, 1, 1u << 16 | 1u << 30 | 1u << 31))
#elif defined(__x86_64__)
#define cpu_has(feature) __builtin_cpu_supports(feature)
#define cpu_has_avx2() (cpu_has("avx2") && cpu_has("bmi") && cpu_has("bmi2"))
#define cpu_has_avx512() \
    (cpu_has_avx2() && cpu_has("avx512f") && cpu_has("avx512bw") && cpu_has("avx512vl"))
#else
#define cpu_has_avx2() 0
#define cpu_has_avx512() 0
#endif

#if defined(__aarch64__)
#define cpu_has_neon() 1
#else
#define cpu_has_neon() 0
#endif

#endif
