// The samples, as pkg/gpu/chunks.go writes them. A chunk is a whole block of internal/engine/block, or part of a
// batch that is too large for one.

struct alignas(16) Sample {
  float decayW, decayB, decayA; // since the block began
  float endsStep;               // 1 or 0
  float closingW, closingB;     // the weights of its r·a·σ′ at the end of the block
  float keepA, pushA;           // a's increments become keepA·increments + pushA·r·σ
  float keepB, pushB;           // and b's likewise
  float square;                 // ‖x‖²
  float step;                   // within the block
};

template <int Rows> struct Chunk {
  u32 count, endsBlock, stepLow, stepHigh;
  float shrink[3], noise[3]; // for a, b and w
  Sample samples[Rows];
  // effects[k][i] leads from sample k to k+1+i. On a sphere, the row ends with the dot products of sample k and the
  // earlier ones of its batch, and then a 0.
  Quad effects[Rows][Rows / 4];
  // In the GPU's memory, x follows: Rows numbers for each padded coordinate.
};

constexpr int Piece = 40; // coordinates of x that are in shared memory at once

// Stage begins the shared memory.
template <int Rows> struct Stage {
  Chunk<Rows> chunk;
  float residuals[Rows];
  union {
    Quad x[Piece][Rows / 4];
    float outputs[Rows][Lanes + 4]; // padded against bank conflicts
  };
};

// stageChunk copies one of some chunks to shared memory, and returns its x.
template <int Rows> DEVICE const float *stageChunk(Stage<Rows> &stage, const char *chunks, int index, int padded) {
  const char *chunk = global(chunks) + index * (sizeof(Chunk<Rows>) + sizeof(float) * Rows * padded);
  barrier();
  copy(&stage.chunk, chunk, sizeof(Chunk<Rows>));
  return reinterpret_cast<const float *>(chunk + sizeof(Chunk<Rows>));
}

// stagePiece does so for the coordinates of x from first on, and returns how many it took.
template <int Rows> DEVICE int stagePiece(Stage<Rows> &stage, const float *x, int first, int padded) {
  int count = least(Piece, padded - first);
  barrier();
  copy(stage.x, x + i64(first) * Rows, count * Rows * int(sizeof(float)));
  barrier();
  return count;
}

// totalOutput adds a sample's outputs in a fixed order.
template <int Rows> DEVICE float totalOutput(const Stage<Rows> &stage, int k) {
  Quad total = {};
  UNROLLED for (int i = 0; i < Lanes / 4; i++) total += reinterpret_cast<const Quad *>(stage.outputs[k])[i];
  return totalOf(total);
}
