// SGD in the blocked form of internal/engine/block. For a chunk of samples, a thread finds z = ⟨w,x⟩ in registers
// (open), runs the recurrence in which each sample corrects the z of later ones (recur), and then adds the chunk's
// steps to w (close).

struct Sweep {
  Shard shard;
  Unit unit;
  u64 seed;
  Totals totals;          // a sum for each row of each chunk after the commits
  Column *spare;          // a record for each block
  Column *partial;        // another, for the steps so far of a batch that takes several chunks; or null
  const char *chunks;     // the first commits of them are committed, and the first closes change the particles
  const float *residuals; // Rows for each chunk
  Sphere sphere;
  int commits, closes, count;
  int keep;   // leave the particles in spare, as they are after the closes
  int still;  // the chunks after the commits have no residuals but 0, and none is closed
  int onChip; // the high halves of w follow the Stage in shared memory
  int decays;
  int onSphere; // w returns to the sphere between the samples of a chunk, whose effects leave out b
  int trainA, trainB, trainW;
};

// Scalars is a and b, with their increments since the block began.
struct Scalars {
  Wide a, b;
  Pair movedA;       // by the steps that have ended
  Pair nextA, nextB; // by all the samples so far
};

// Recurrence says how much of the case is known when the recurrence is compiled.
enum Recurrence {
  General,
  OnSphere, // General, for Sweep.onSphere
  FullRamp, // a full chunk, a ramp and a fixed a: the loop is unrolled, and skips the effects that are 0
  Still,   // FullRamp, with nothing to move
};

// recur turns z into the history, and leaves each thread's a·σ in the stage. Registers cannot be indexed, so z moves
// down one place for each sample, and the history enters at the top.
//
// On a sphere it never scales w back. It lets w grow by some stretch, and stretches the later steps to match.
template <Recurrence kind, int Rows>
DEVICE void recur(Pair (&z)[Rows], Stage<Rows> &stage, const Sweep &s, Scalars &t, i64 tile) {
  constexpr bool Rolled = kind == General || kind == OnSphere;
  [[maybe_unused]] constexpr int Unrolled = Rolled ? 1 : Rows;
  bool live0 = holds(s.shard, tile, 0), live1 = holds(s.shard, tile, 1);
  int count = Rolled ? stage.chunk.count : Rows;
  Pair stretch = both(1), growth = {}, movedB = {}; // on a sphere: growth is that of ‖w‖², and movedB is as movedA
  barrier();
  _Pragma("unroll Unrolled") for (int k = 0; k < Rows; k++) {
    const Sample &sample = stage.chunk.samples[k];
    const Quad *effects = stage.chunk.effects[k];
    int affected = kind == General ? Rows : kind == Still ? 0 : Rows - 1 - k;
    Pair force = {};
    if (k < count) {
      float residual = stage.residuals[k];
      Pair inner = kind == OnSphere ? z[0] / stretch : z[0];
      Pair argument = kind == OnSphere ? inner + fused(sample.decayB, t.b.high, movedB) : inner;
      Response unit = Rolled ? respond(s.unit, argument) : ramp(s.unit, argument);
      Pair a = t.a.high;
      if (Rolled && s.trainA) {
        a = fused(sample.decayA, a, t.movedA);
        t.nextA = fused(sample.pushA * residual, unit.value, sample.keepA * t.nextA);
        if (sample.endsStep != 0) t.movedA = t.nextA;
      }
      Pair output = a * unit.value;
      stage.outputs[k][lane()] = (live0 ? output[0] : 0) + (live1 ? output[1] : 0);
      if (kind != Still) force = residual * a * unit.slope;
      if (kind == OnSphere) {
        t.nextB = fused(sample.pushB, force, sample.keepB * t.nextB);
        Pair dot = z[0]; // with the earlier samples of the batch
        if (k > 0 && stage.chunk.samples[k - 1].endsStep == 0) {
          UNROLLED for (int i = 0; i < Rows - 1; i++)
            if (i >= affected) dot = fused(effects[i / 4][i % 4], z[i + 1], dot);
        }
        force *= stretch;
        Pair step = sample.closingW * force;
        growth = fused(step, fused(sample.square, step, dot + dot), growth);
        if (sample.endsStep != 0) {
          stretch = squareRoot(fused(s.sphere.inverse, growth, both(1)));
          movedB = t.nextB;
        }
      } else if (kind != Still) {
        t.nextB = fused(sample.closingB, force, t.nextB);
      }
    }
    UNROLLED for (int i = 0; i < Rows - 1; i++)
      z[i] = i < affected ? fused(effects[i / 4][i % 4], force, z[i + 1]) : z[i + 1];
    z[Rows - 1] = kind == Still ? force : sample.closingW * force;
  }
  barrier();
}

// report adds the tile's outputs to the sums, a lane for each sample.
template <int Rows> DEVICE void report(Stage<Rows> &stage, double gain, i64 *sums) {
  ROLLED for (u32 k = freshLane(); k < stage.chunk.count; k += Lanes)
    addExactly(sums + k * SumWords, gain * double(totalOutput(stage, k)));
}

// heat adds the temperature's noise to all that is trained.
template <int Rows> DEVICE void heat(const Chunk<Rows> &chunk, const Sweep &s, Scalars &t, const Weights &w, i64 tile) {
  Source source = {s.seed, Noise, u64(chunk.stepHigh) << 32 | chunk.stepLow};
  ROLLED for (int column = 0; column < ColumnW + (s.trainW ? s.shard.dim : 0); column++) {
    Pair g = normals(s.shard, source, tile, column, freshLane());
    auto shaken = [&](Wide v) { return settle(v.high, fused(chunk.noise[least(column, ColumnW)], g, v.low)); };
    if (column == ColumnA && s.trainA) t.a = shaken(t.a);
    if (column == ColumnB && s.trainB) t.b = shaken(t.b);
    if (column >= ColumnW) store(w, column - ColumnW, shaken(load(w, column - ColumnW)));
  }
}

// endBlock does what is left of a block's steps once w is closed.
template <int Rows>
DEVICE void endBlock(const Chunk<Rows> &chunk, const Sweep &s, Scalars &t, const Weights &w, i64 tile) {
  if (s.trainA) t.a = shrunk(t.a, both(chunk.shrink[ColumnA]), t.nextA);
  if (s.trainB) t.b = shrunk(t.b, both(chunk.shrink[ColumnB]), t.nextB);
  t.movedA = t.nextA = t.nextB = both(0);
  if (chunk.noise[ColumnA] + chunk.noise[ColumnB] + chunk.noise[ColumnW] != 0) heat(chunk, s, t, w, tile);
  if (s.sphere.inverse != 0) constrain(w, s.sphere);
}

// partialOf is the thread's part of the partial sums. Those of a and b lie before that of w1.
DEVICE Weights partialOf(const Sweep &s) {
  return {ownPart(recordOf(s.partial, s.shard, block())), 0, s.shard.padded};
}

// setAside moves some steps into a partial sum. That has two floats, so its rounding does not grow with the batch.
DEVICE void setAside(const Weights &partial, int j, Pair &steps) {
  store(partial, j, shrunk(load(partial, j), both(0), steps));
  steps = both(0);
}

// takeBack returns a partial sum, and leaves 0 for the next batch.
DEVICE Pair takeBack(const Weights &partial, int j) {
  Wide sum = load(partial, j);
  store(partial, j, Wide{});
  return sum.high + sum.low;
}

// addPartial adds the steps of a whole batch to the parameters, and w then lies in the record. All the samples of a
// batch must see the same parameters, so until then their steps go to the partial sums.
template <int Rows>
DEVICE void addPartial(const Chunk<Rows> &chunk, const Sweep &s, Scalars &t, Weights &w, Column *record) {
  Weights partial = partialOf(s);
  t.nextA += takeBack(partial, ColumnA - ColumnW);
  t.nextB += takeBack(partial, ColumnB - ColumnW);
  if (!s.trainW) return;
  Weights to = {ownPart(record), w.chip, w.padded};
  ROLLED for (int j = 0; j < w.padded; j++)
    store(to, j, shrunk(load(w, j), both(chunk.shrink[ColumnW]), takeBack(partial, j)));
  w = to;
}

// takeChunk takes the tile through chunk c.
template <int Rows>
DEVICE void takeChunk(Pair (&z)[Rows], Stage<Rows> &stage, const float *x, const Sweep &s, Scalars &t,
                        const Weights &w, i64 tile, int c) {
  open(z, stage, x, w, s.decays || s.onSphere ? both(0) : t.b.high);
  if (s.onSphere) return recur<OnSphere>(z, stage, s, t, tile);
  if (s.decays) {
    UNROLLED for (int k = 0; k < Rows; k++)
      z[k] = fused(stage.chunk.samples[k].decayW, z[k], stage.chunk.samples[k].decayB * t.b.high);
  }
  // Longer chunks come with a large d, beside which the recurrence costs little.
  if (Rows > 24 || s.unit.form != Ramp || s.trainA || stage.chunk.count != Rows) recur<General>(z, stage, s, t, tile);
  else if (s.still && c >= s.commits) recur<Still>(z, stage, s, t, tile);
  else recur<FullRamp>(z, stage, s, t, tile);
}

template <int Rows> DEVICE void sweepTile(const Sweep &s, i64 tile) {
  Stage<Rows> &stage = *reinterpret_cast<Stage<Rows> *>(sharedMemory());
  Column *home = recordOf(s.shard.state, s.shard, tile);
  Scalars t = {load(home[ColumnA]), load(home[ColumnB]), both(0), both(0), both(0)};
  Weights w = {ownPart(home), s.onChip ? int(sizeof stage) : 0, s.shard.padded};
  if (s.onChip) fillChip(w);
  ROLLED for (int c = 0; c < s.count; c++) {
    const float *x = stageChunk(stage, s.chunks, c, w.padded);
    ROLLED for (int k = freshLane(); k < Rows; k += Lanes) stage.residuals[k] = global(s.residuals)[c * Rows + k];
    Pair z[Rows];
    takeChunk(z, stage, x, s, t, w, tile, c);
    if (c >= s.commits) report(stage, s.unit.gain, wordsOf(s.totals) + (c - s.commits) * Rows * SumWords);
    if (c >= s.closes) continue;

    Column *record = c < s.commits ? home : recordOf(s.spare, s.shard, block());
    if (s.trainW && s.partial) {
      Weights partial = partialOf(s);
      close(z, stage, x, partial, partial, 0);
    } else if (s.trainW) {
      Weights to = {ownPart(record), w.chip, w.padded};
      close(z, stage, x, w, to, stage.chunk.shrink[ColumnW]);
      w = to;
    }
    if (!stage.chunk.endsBlock) {
      setAside(partialOf(s), ColumnA - ColumnW, t.nextA);
      setAside(partialOf(s), ColumnB - ColumnW, t.nextB);
      continue;
    }
    if (s.partial) addPartial(stage.chunk, s, t, w, record);
    endBlock(stage.chunk, s, t, w, tile);
    if (c + 1 == s.commits || (c + 1 == s.closes && s.keep)) {
      store(record[ColumnA], t.a);
      store(record[ColumnB], t.b);
    }
  }
}

template <int Rows> DEVICE void sweep(const Sweep &s) {
  ROLLED for (i64 tile = block(); tile * Tile < s.shard.particles; tile += blocks()) sweepTile<Rows>(s, tile);
}
