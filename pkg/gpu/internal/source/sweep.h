// SGD in the blocked form of pkg/particles/block.go. For a chunk of samples a thread opens z = ⟨w,x⟩
// in registers, walks through the samples, which correct later z by their links, and closes by adding
// their history to w. A chunk is a whole block, or part of a batch that is too large for one chunk.

// Sample and Chunk are written by pkg/gpu/chunks.go.
struct alignas(16) Sample {
  float decayW, decayB, decayA; // since the block began; 1 for a group that is not trained
  float closing;                // the weight of its history at the end of the block
  float keep, push;             // a's increments become keep·increments + push·r·σ,
  float endsStep;               // and take effect after this sample
};

template <int Rows> struct Chunk {
  u32 count, endsBlock, stepLow, stepHigh;
  float shrink, noise;
  Sample samples[Rows];
  Quad links[Rows][Rows / 4]; // links[k][i] leads from sample k to k+1+i
  // In the card's memory, x follows: Rows numbers for each padded coordinate.
};

constexpr int Piece = 40; // coordinates of x that are in shared memory at once

// Stage begins the shared memory. With Sweep.onChip, the tile's w follows.
template <int Rows> struct Stage {
  Chunk<Rows> chunk;
  float residuals[Rows];
  union {
    Quad x[Piece][Rows / 4];
    float outputs[Rows][Lanes + 4]; // padded against bank conflicts
  };
};

struct Sweep {
  Shard shard;
  Unit unit;
  Totals totals;          // a sum for each row of each chunk after the commits
  Column *spare;          // a record for each block
  const char *chunks;     // the first commits of them are committed, and the first closes change the particles
  const float *residuals; // Rows for each chunk
  int commits, closes, count;
  int keep;   // leave the particles in spare, as they are after the closes
  int still;  // the chunks after the commits have no residuals but 0, and none is closed
  int onChip; // hold w in shared memory
  int trainA, trainB, trainW;
};

// Scalars is a and b, with their increments since the block began.
struct Scalars {
  Wide a, b;
  Pair movedA, nextA, nextB;
};

template <int Rows> DEVICE int stagePiece(Stage<Rows> &stage, const float *x, int first, int padded) {
  int count = least(Piece, padded - first);
  barrier();
  copy(stage.x, x + i64(first) * Rows, count * Rows * int(sizeof(float)));
  barrier();
  return count;
}

template <int Rows> DEVICE void open(Pair (&z)[Rows], Stage<Rows> &stage, const float *x, const Column *w, int padded, Pair b) {
  UNROLLED for (int k = 0; k < Rows; k++) z[k] = both(0);
  ROLLED for (int first = 0; first < padded; first += Piece) {
    int count = stagePiece(stage, x, first, padded);
    ROLLED for (int j = 0; j < count; j += 4) {
      Pair high[4];
      UNROLLED for (int i = 0; i < 4; i++) high[i] = w[first + j + i].high[lane()];
      UNROLLED for (int i = 0; i < 4; i++)
        UNROLLED for (int k = 0; k < Rows; k++) z[k] = fused(stage.x[j + i][k / 4][k % 4], high[i], z[k]);
    }
  }
  UNROLLED for (int k = 0; k < Rows; k++) z[k] = fused(stage.chunk.samples[k].decayW, z[k], stage.chunk.samples[k].decayB * b);
}

// Pace is how much of a walk is known when it is compiled.
enum Pace {
  General,
  Plain, // a full chunk, a ramp and a fixed a: the walk is unrolled, and skips the links that are 0
  Still, // Plain, with nothing to move
};

// walk turns z into the history, and leaves each thread's a·σ in the stage. Registers cannot be indexed,
// so z moves down one place for each sample, and the history enters at the top.
template <Pace pace, int Rows> DEVICE void walk(Pair (&z)[Rows], Stage<Rows> &stage, const Sweep &s, Scalars &t, i64 tile) {
  Quad head = *reinterpret_cast<const Quad *>(global(s.unit.table));
  bool live0 = particleOf(tile, 0) < s.shard.particles, live1 = particleOf(tile, 1) < s.shard.particles;
  int count = pace == General ? stage.chunk.count : Rows;
  [[maybe_unused]] constexpr int Copies = pace == General ? 1 : Rows;
  barrier();
  _Pragma("unroll Copies") for (int k = 0; k < Rows; k++) {
    const Sample &sample = stage.chunk.samples[k];
    Pair force = {};
    if (k < count) {
      float residual = stage.residuals[k];
      Response unit = respond(pace == General ? s.unit.form : Ramp, s.unit, head, z[0]);
      Pair a = t.a.high;
      if (pace == General && s.trainA) {
        a = fused(sample.decayA, a, t.movedA);
        t.nextA = fused(sample.push * residual, unit.value, sample.keep * t.nextA);
        if (sample.endsStep != 0) t.movedA = t.nextA;
      }
      Pair output = a * unit.value;
      stage.outputs[k][lane()] = (live0 ? output[0] : 0) + (live1 ? output[1] : 0);
      if (pace != Still) force = residual * a * unit.slope;
    }
    int linked = pace == General ? Rows : pace == Plain ? Rows - 1 - k : 0;
    Quad links[Rows / 4];
    UNROLLED for (int i = 0; i < Rows / 4; i++) links[i] = stage.chunk.links[k][i];
    UNROLLED for (int i = 0; i < Rows - 1; i++) z[i] = i < linked ? fused(links[i / 4][i % 4], force, z[i + 1]) : z[i + 1];
    z[Rows - 1] = pace == Still ? force : sample.closing * force;
    if (pace != Still) t.nextB += z[Rows - 1];
  }
  barrier();
}

// report adds the tile's outputs in a fixed order, a lane for each sample.
template <int Rows> DEVICE void report(Stage<Rows> &stage, double gain, i64 *sums) {
  ROLLED for (u32 k = lane(); k < stage.chunk.count; k += Lanes) {
    Quad total = {};
    UNROLLED for (int i = 0; i < Lanes / 4; i++) total += reinterpret_cast<const Quad *>(stage.outputs[k])[i];
    addExactly(sums + k * SumWords, gain * double((total[0] + total[1]) + (total[2] + total[3])));
  }
}

// close adds the history to w. Until a batch ends it adds only to the low halves, which open does not read.
template <int Rows> DEVICE void close(Pair (&history)[Rows], Stage<Rows> &stage, const float *x, const Column *from, Column *to, int padded) {
  float shrink = stage.chunk.shrink, share = stage.chunk.endsBlock;
  ROLLED for (int first = 0; first < padded; first += Piece) {
    int count = stagePiece(stage, x, first, padded);
    ROLLED for (int j = 0; j < count; j += 4) {
      Wide w[4];
      Pair change[4] = {};
      UNROLLED for (int i = 0; i < 4; i++) w[i] = load(from[first + j + i]);
      UNROLLED for (int k = 0; k < Rows; k += 4)
        UNROLLED for (int i = 0; i < 4; i++) {
          Quad four = stage.x[j + i][k / 4];
          UNROLLED for (int l = 0; l < 4; l++) change[i] = fused(four[l], history[k + l], change[i]);
        }
      UNROLLED for (int i = 0; i < 4; i++) store(to[first + j + i], settle(w[i].high, change[i] + fused(shrink, w[i].high, w[i].low), share));
    }
  }
}

// endBlock moves a and b, and adds the temperature's noise to all that is trained.
template <int Rows> DEVICE void endBlock(const Chunk<Rows> &chunk, const Sweep &s, Scalars &t, Column *w, i64 tile) {
  if (s.trainA) t.a = settle(t.a.high, t.nextA + fused(chunk.shrink, t.a.high, t.a.low));
  if (s.trainB) t.b = settle(t.b.high, t.nextB + fused(chunk.shrink, t.b.high, t.b.low));
  t.movedA = t.nextA = t.nextB = both(0);
  if (chunk.noise == 0) return;
  ROLLED for (int column = 0; column < ColumnW + (s.trainW ? s.shard.dim : 0); column++) {
    Pair g = normals(s.shard, Noise, u64(chunk.stepHigh) << 32 | chunk.stepLow, tile, column);
    if (column == ColumnA && s.trainA) t.a = settle(t.a.high, fused(chunk.noise, g, t.a.low));
    if (column == ColumnB && s.trainB) t.b = settle(t.b.high, fused(chunk.noise, g, t.b.low));
    if (column >= ColumnW) {
      Wide value = load(w[column - ColumnW]);
      store(w[column - ColumnW], settle(value.high, fused(chunk.noise, g, value.low)));
    }
  }
}

template <int Rows> DEVICE void sweepTile(const Sweep &s, i64 tile) {
  Stage<Rows> &stage = *reinterpret_cast<Stage<Rows> *>(sharedMemory());
  Column *chip = reinterpret_cast<Column *>(&stage + 1);
  Column *home = recordOf(s.shard.state, s.shard, tile), *spare = recordOf(s.spare, s.shard, block());
  int padded = s.shard.padded;
  Scalars t = {load(home[ColumnA]), load(home[ColumnB]), both(0), both(0), both(0)};
  Column *w = home + ColumnW;
  if (s.onChip) {
    barrier();
    copy(chip, w, padded * int(sizeof(Column)));
    w = chip;
  }
  ROLLED for (int c = 0; c < s.count; c++) {
    const char *chunk = global(s.chunks) + c * (sizeof(Chunk<Rows>) + sizeof(float) * Rows * padded);
    const float *x = reinterpret_cast<const float *>(chunk + sizeof(Chunk<Rows>));
    barrier();
    copy(&stage.chunk, chunk, sizeof(Chunk<Rows>));
    ROLLED for (int k = lane(); k < Rows; k += Lanes) stage.residuals[k] = global(s.residuals)[c * Rows + k];

    Pair z[Rows];
    open(z, stage, x, w, padded, t.b.high);
    // Longer chunks come with a large d, beside which the walk matters little.
    if (Rows > 24 || s.unit.form != Ramp || s.trainA || stage.chunk.count != Rows) walk<General>(z, stage, s, t, tile);
    else if (s.still && c >= s.commits) walk<Still>(z, stage, s, t, tile);
    else walk<Plain>(z, stage, s, t, tile);
    if (c >= s.commits) report(stage, s.unit.gain, wordsOf(s.totals) + (c - s.commits) * Rows * SumWords);
    if (c >= s.closes) continue;

    Column *record = c < s.commits ? home : spare;
    if (s.trainW) {
      Column *to = s.onChip ? chip : record + ColumnW;
      close(z, stage, x, w, to, padded);
      w = to;
    }
    if (stage.chunk.endsBlock) endBlock(stage.chunk, s, t, w, tile);
    if (c + 1 == s.commits || (c + 1 == s.closes && s.keep)) {
      store(record[ColumnA], t.a), store(record[ColumnB], t.b);
      barrier();
      if (s.onChip && s.trainW) copy(record + ColumnW, chip, padded * int(sizeof(Column)));
    }
  }
}

template <int Rows> DEVICE void sweep(const Sweep &s) {
  ROLLED for (i64 tile = block(); tile * Tile < s.shard.particles; tile += blocks()) sweepTile<Rows>(s, tile);
}

KERNEL sweep8(Sweep s) { sweep<8>(s); }
KERNEL sweep16(Sweep s) { sweep<16>(s); }
KERNEL sweep24(Sweep s) { sweep<24>(s); }
KERNEL sweep36(Sweep s) { sweep<36>(s); }
KERNEL sweep48(Sweep s) { sweep<48>(s); }
