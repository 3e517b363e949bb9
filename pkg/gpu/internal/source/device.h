// What all kernels share. A thread block is one warp, and holds a tile of 64 particles.
//
// The source also compiles for the host, where the includer supplies the first section. Nothing is
// fused or approximate unless it says so (-ffp-contract=off), so both give the same bits.

#ifdef __CUDA_ARCH__
#define DEVICE static __attribute__((device, always_inline)) inline
// Twelve blocks on a multiprocessor leave a thread 168 registers.
#define KERNEL extern "C" __attribute__((global, launch_bounds(32, 12))) void
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
extern __attribute__((shared, aligned(16))) char dynamicShared[];
DEVICE char *sharedMemory() { return dynamicShared; }
DEVICE int lane() { return __nvvm_read_ptx_sreg_tid_x(); }
// freshLane keeps the compiler from working out, ahead of the outer loops, addresses that would fill the registers.
DEVICE int freshLane() {
  int index;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  return index;
}
DEVICE int block() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DEVICE int blocks() { return __nvvm_read_ptx_sreg_nctaid_x(); }
DEVICE void barrier() { __syncthreads(); }
DEVICE void atomicAdd(long long *to, long long term) { __nvvm_atom_add_gen_ll(to, term); }
DEVICE float squareRoot(float x) { return __nvvm_sqrt_rn_f(x); }
DEVICE double squareRoot(double x) { return __nvvm_sqrt_rn_d(x); }
// Pointers inside a kernel's argument would otherwise be treated as generic, which is slower.
template <class T> DEVICE T *global(T *p) {
  __builtin_assume(__nvvm_isspacep_global(p));
  return p;
}
#endif

typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float Pair __attribute__((vector_size(8), may_alias)); // one number for each particle of a thread
typedef float Quad __attribute__((vector_size(16), may_alias));

constexpr int Lanes = 32, Tile = 64;
constexpr int ColumnA = 0, ColumnB = 1, ColumnW = 2;

template <class T> DEVICE T least(T a, T b) { return a < b ? a : b; }
DEVICE u32 bitsOf(float x) { return __builtin_bit_cast(u32, x); }
DEVICE float floatOf(u32 x) { return __builtin_bit_cast(float, x); }
DEVICE Pair both(float x) { return Pair{x, x}; }
DEVICE Pair fused(Pair a, Pair b, Pair c) {
  return Pair{__builtin_fmaf(a[0], b[0], c[0]), __builtin_fmaf(a[1], b[1], c[1])};
}
DEVICE Pair fused(float a, Pair b, Pair c) { return fused(both(a), b, c); }
DEVICE Pair squareRoot(Pair x) { return Pair{squareRoot(x[0]), squareRoot(x[1])}; }
DEVICE float totalOf(Quad x) { return (x[0] + x[1]) + (x[2] + x[3]); }

// Wide is a parameter as the sum of two floats.
struct Wide {
  Pair high, low;
};

// settle adds the change to high, and keeps what rounding drops. The change includes the old low half.
DEVICE Wide settle(Pair high, Pair change) {
  Pair moved = high + change;
  return {moved, change - (moved - high)};
}

// shrunk is (1 + shrink)·value + increment.
DEVICE Wide shrunk(Wide value, Pair shrink, Pair increment) {
  return settle(value.high, increment + fused(shrink, value.high, value.low));
}

// A tile's record has a Column for each of a, b, w1 … wd, and is padded to a multiple of four w.
struct Column {
  Pair high[Lanes], low[Lanes];
};

DEVICE Wide load(const Column &c) { return {c.high[lane()], c.low[lane()]}; }
DEVICE void store(Column &c, Wide value) { c.high[lane()] = value.high, c.low[lane()] = value.low; }
DEVICE double valueOf(const Column &c, int p) { return double(c.high[lane()][p]) + double(c.low[lane()][p]); }

// Shard, and each kernel's argument, has a twin in pkg/gpu/launch.go.
struct Shard {
  Column *state;
  i64 firstTile; // within the whole run
  i64 particles;
  int dim, padded;
};

DEVICE Column *recordOf(Column *all, const Shard &s, i64 tile) { return global(all) + tile * (ColumnW + s.padded); }

// particleOf counts within the shard. A thread's two particles are those that one Box–Muller pair serves.
DEVICE i64 particleOf(i64 tile, int p) { return tile * Tile + lane() / 16 * 32 + lane() % 16 + 16 * p; }

// holds tells a particle from the padding of the last tile.
DEVICE bool holds(const Shard &s, i64 tile, int p) { return particleOf(tile, p) < s.particles; }

// copy moves whole Quads with all the lanes. It has no barrier.
DEVICE void copy(void *to, const void *from, int bytes) {
  constexpr int InFlight = 8;
  int count = bytes / int(sizeof(Quad));
  ROLLED for (int first = freshLane(); first < count; first += InFlight * Lanes) {
    Quad held[InFlight];
    UNROLLED for (int i = 0; i < InFlight; i++)
      held[i] = static_cast<const Quad *>(from)[least(first + i * Lanes, count - 1)];
    UNROLLED for (int i = 0; i < InFlight; i++)
      if (first + i * Lanes < count) static_cast<Quad *>(to)[first + i * Lanes] = held[i];
  }
}
