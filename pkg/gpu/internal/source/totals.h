// Totals over tiles. They are integers, so neither the order of the tiles nor the way that they are
// divided among shards can change a bit.

// Blocks share out among some replicas of the words, so that few wait for one address.
struct Totals {
  i64 *replicas; // all 0 between calls
  int count, words;
};

DEVICE i64 *wordsOf(const Totals &t) { return global(t.replicas) + i64(block() % t.count) * t.words; }

// An exact sum is four digits, worth 2³², 1, 2⁻³² and 2⁻⁶⁴, and a count of terms that were out of
// range. Each digit has a 64-bit word, so nothing is carried on the GPU.
constexpr int Digits = 4, SumWords = Digits + 1;

DEVICE void addExactly(i64 *sum, double term) {
  if (!(__builtin_fabs(term) < 0x1p62)) return atomicAdd(sum + Digits, 1);
  double rest = term * 0x1p-32;
  UNROLLED for (int i = 0; i < Digits; i++) {
    i64 digit = i64(rest);
    if (digit != 0) atomicAdd(sum + i, digit);
    rest = (rest - double(digit)) * 0x1p32;
  }
}

struct Gather {
  Totals totals;
  i64 *out; // in the host's pinned memory
};

// gather adds the replicas up and clears them, a thread for each word.
KERNEL gather(Gather g) {
  int word = block() * Lanes + lane();
  if (word >= g.totals.words) return;
  i64 *replicas = global(g.totals.replicas) + word, total = 0;
  for (i64 i = 0; i < g.totals.count; i++) total += replicas[i * g.totals.words];
  for (i64 i = 0; i < g.totals.count; i++) replicas[i * g.totals.words] = 0;
  global(g.out)[word] = total;
}
