// One token through the causal force encoder and the head: what vt-bridge computes for each sensor sample.
//
// training/residual_adapter.py is the same network, and correctors/streaming.py lays its weights out in the order in
// which they are read here. The time goes into fetching them, so matrices are bfloat16, and the rows that a ReLU
// has silenced are skipped. All sums are float32.

#include <math.h>
#include <stdint.h>
#include <string.h>

// A matrix is stored in blocks of so many outputs. A word holds the weights of outputs j and j + HALF.
enum { BLOCK = 64, HALF = BLOCK / 2, LANES = 8, PARTS = HALF / LANES };
// Python refuses a network with a wider layer or a longer span.
enum { WIDEST = 2048, LONGEST = 256 };

#define INLINE static inline __attribute__((always_inline))

// A float's bits, or two bfloat16.
typedef uint32_t Word;
// The compiler maps these to whatever vector instructions the processor has.
typedef Word Words __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef float Reals __attribute__((vector_size(4 * LANES)));

typedef struct {
    int32_t freedom, width, heads, layers, feed_forward, span, first, second;
    const Word *weights;
    // For each layer, a ring of `span` tokens' keys and values.
    float *memory;
    const float *intent;
    const double *input;
    double *output;
} Network;

INLINE float real(Word bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Each of these takes its weights at *next, and moves that on.

INLINE void linear(const Word **next, const float *x, int inputs, float *y, int outputs) {
    int active[WIDEST], count = 0;
    for (int i = 0; i < inputs; i++) {
        active[count] = i;
        count += x[i] != 0;
    }
    for (int start = 0; start < outputs; start += BLOCK) {
        Reals sums[2 * PARTS];
        memcpy(sums, *next, sizeof sums);
        const Word *rows = *next + BLOCK;
        for (int k = 0; k < count; k++) {
            const Words *row = (const Words *)(rows + active[k] * HALF);
            const float value = x[active[k]];
#pragma GCC unroll 4
            for (int j = 0; j < PARTS; j++) {
                sums[j] += value * (Reals)(row[j] << 16);
                sums[PARTS + j] += value * (Reals)(row[j] & 0xffff0000u);
            }
        }
        memcpy(y + start, sums, sizeof sums);
        *next = rows + inputs * HALF;
    }
}

INLINE float dot(const float *a, const float *b, int size) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < size; i++) sum += a[i] * b[i];
    return sum;
}

INLINE void add(float *sum, const float *x, float factor, int size) {
#pragma omp simd
    for (int i = 0; i < size; i++) sum[i] += factor * x[i];
}

INLINE void relu(float *x, int size) {
    for (int i = 0; i < size; i++) x[i] = x[i] < 0 ? 0 : x[i];
}

INLINE void normalise(const Word **next, const float *x, float *y, int size) {
    float mean = 0;
#pragma omp simd reduction(+ : mean)
    for (int i = 0; i < size; i++) mean += x[i];
    for (int i = 0; i < size; i++) y[i] = x[i] - mean / size;
    const float scale = 1 / sqrtf(dot(y, y, size) / size + 1e-5f);
    for (int i = 0; i < size; i++) y[i] = y[i] * scale * real((*next)[i]) + real((*next)[size + i]);
    *next += 2 * size;
}

// Each head weighs the ring's tokens by their keys, and by a learned preference for each distance.
INLINE void attend(const Word **next, const Network *net, const float *query, const float *ring, int slot, float *mixed) {
    const int size = net->width / net->heads, span = net->span, stride = 2 * net->width;
    memset(mixed, 0, net->width * sizeof *mixed);
    for (int start = 0; start < net->width; start += size) {
        const Word *preference = *next + start / size * LONGEST;
        float scores[LONGEST], best = -INFINITY, total = 0;
        for (int token = 0; token < span; token++) {
            const int distance = slot - token + (token > slot) * span;
            scores[token] = dot(query + start, ring + token * stride + start, size) / sqrtf(size) + real(preference[distance]);
            best = scores[token] > best ? scores[token] : best;
        }
        for (int token = 0; token < span; token++) total += scores[token] = expf(scores[token] - best);
        for (int token = 0; token < span; token++) {
            add(mixed + start, ring + token * stride + net->width + start, scores[token] / total, size);
        }
    }
    *next += net->heads * LONGEST;
}

// The token takes the ring's place `slot`, so a second call for the same slot replaces it.
// With a `depth` from 1, it only leaves its keys and values in that many layers, and gives no output.
#if defined(__x86_64__) && !defined(__clang__)
__attribute__((target_clones("arch=x86-64-v3", "default")))
#endif
void step(const Network *net, int slot, int depth) {
    const int width = net->width;
    const Word *next = net->weights;
    float features[2 * WIDEST], a[WIDEST], b[WIDEST], *x = features + width;

    for (int i = 0; i < net->freedom; i++) a[i] = net->input[i] / real(next[i]);
    next += BLOCK;
    linear(&next, a, net->freedom, x, width);
    for (int layer = 0; layer < net->layers; layer++) {
        float *ring = net->memory + layer * net->span * 2 * width;
        normalise(&next, x, a, width);
        linear(&next, a, width, b, 2 * width);
        memcpy(ring + slot * 2 * width, b, 2 * width * sizeof *b);
        if (layer + 1 == depth) return;
        linear(&next, a, width, b, width);
        attend(&next, net, b, ring, slot, a);
        linear(&next, a, width, b, width);
        add(x, b, 1, width);

        normalise(&next, x, a, width);
        linear(&next, a, width, b, net->feed_forward);
        relu(b, net->feed_forward);
        linear(&next, b, net->feed_forward, a, width);
        add(x, a, 1, width);
    }
    memcpy(features, net->intent, width * sizeof *features);
    linear(&next, features, 2 * width, a, net->first);
    relu(a, net->first);
    linear(&next, a, net->first, b, net->second);
    relu(b, net->second);
    linear(&next, b, net->second, a, net->freedom);
    for (int i = 0; i < net->freedom; i++) net->output[i] = a[i] * real(next[i]);
}
