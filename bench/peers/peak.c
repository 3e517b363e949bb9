// Prints the float32 multiply-adds a second that all cores reach together on independent registers.
#include <omp.h>
#include <stdio.h>

#ifdef __AVX512F__
enum { LANES = 16 };
#else
enum { LANES = 8 };
#endif
enum { CHAINS = 12, TURNS = 20000000 };
typedef float vec __attribute__((vector_size(4 * LANES)));

#define EACH(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11)
#define START(i) vec sum##i = factor + i;
#define STEP(i) sum##i = sum##i * factor + factor; __asm__ volatile("" : "+x"(sum##i));

int main(void) {
  double best = 0;
  for (int run = 0; run < 10; run++) {
    double start = omp_get_wtime();
#pragma omp parallel
    {
      vec factor = (vec){0} + 0.7f;
      EACH(START)
      for (int turn = 0; turn < TURNS; turn++) { EACH(STEP) }
    }
    double rate = (double)omp_get_max_threads() * TURNS * CHAINS * LANES / (omp_get_wtime() - start);
    if (rate > best) best = rate;
  }
  printf("%g\n", best);
}
