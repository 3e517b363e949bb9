// The pilot of internal/engine/pilot. Its tiles evaluate a block's samples without moving. A thread block finds one
// tile's share of one term of the Jacobian, and adds it to the feedback in fixed point.

enum Term { OfSlopes, OfValues, OfRadial };

struct PilotTile {
  int tile;
  int term;
  int slab; // where the tile reports its largest |a|, or −1
};

struct Forecast {
  Shard shard;
  Unit unit;
  Totals totals;
  const PilotTile *tiles; // one for each block
  const char *chunk;
  Sphere sphere;
  int first; // word: of a sum for each sample, then the responses, then the bits of each slab's largest |a|
  int onSphere;
};

template <int Rows> struct ForecastStage : Stage<Rows> {
  alignas(16) Pair factors[Rows][Lanes + 2]; // padded against bank conflicts
};

// addWord leaves out what does not fit.
DEVICE void addWord(i64 *word, double value) {
  if (__builtin_fabs(value) < 0x1p30) atomicAdd(word, i64(value * 0x1p32));
}

DEVICE float largest(const Column &c) {
  float most = 0;
  ROLLED for (int i = 0; i < Tile; i++) most = __builtin_fmaxf(most, __builtin_fabsf(c.high[i / 2][i % 2]));
  return most;
}

// findFactors leaves in the stage each sample's outputs, and the factors of which the term sums the products.
template <int Rows>
DEVICE void findFactors(ForecastStage<Rows> &stage, const Forecast &s, PilotTile own, Column *record) {
  const float *x = stageChunk(stage, s.chunk, 0, s.shard.padded);
  Pair z[Rows], a = load(record[ColumnA]).high, b = load(record[ColumnB]).high;
  open(z, stage, x, {ownPart(record), 0, s.shard.padded}, both(0));
  UNROLLED for (int k = 0; k < Rows; k++) stage.factors[k][lane()] = z[k];
  barrier();
  Pair live = {float(holds(s.shard, own.tile, 0)), float(holds(s.shard, own.tile, 1))};
  ROLLED for (u32 k = 0; k < stage.chunk.count; k++) {
    Pair &factor = stage.factors[k][lane()];
    Response unit = respond(s.unit, factor + b);
    Pair output = live * a * unit.value, slope = a * unit.slope;
    stage.outputs[k][lane()] = output[0] + output[1];
    factor = live * (own.term == OfValues ? unit.value : own.term == OfSlopes ? slope : slope * factor);
  }
  barrier();
}

// weight is what the response of sample k to sample l gains for each unit of a term's sum.
template <int Rows> DEVICE float weight(const Chunk<Rows> &chunk, const Forecast &s, int term, int l, int k) {
  const Sample &sample = chunk.samples[l];
  if (sample.step == chunk.samples[k].step) return 0;
  if (term == OfValues) return sample.pushA;
  if (term == OfRadial) return -sample.closingW * s.sphere.inverse;
  return reinterpret_cast<const float *>(chunk.effects[l])[k - l - 1] + (s.onSphere ? sample.pushB : 0);
}

template <int Rows> DEVICE void forecast(const Forecast &s) {
  ForecastStage<Rows> &stage = *reinterpret_cast<ForecastStage<Rows> *>(sharedMemory());
  PilotTile own = global(s.tiles)[block()];
  Column *record = recordOf(s.shard.state, s.shard, own.tile);
  findFactors(stage, s, own, record);

  int count = stage.chunk.count, pairs = count * (count - 1) / 2;
  i64 *sums = wordsOf(s.totals) + s.first, *responses = sums + count, *slabs = responses + pairs;
  if (own.slab >= 0 && lane() == 0) atomicAdd(slabs + own.slab, bitsOf(largest(record[ColumnA])));
  ROLLED for (int k = lane(); k < count && own.term == OfSlopes; k += Lanes)
    addWord(sums + k, s.unit.gain * double(totalOutput(stage, k)));
  int k = 1, l = lane();
  ROLLED for (int pair = lane(); pair < pairs; pair += Lanes, l += Lanes) {
    while (l >= k) l -= k++;
    const Quad *later = reinterpret_cast<const Quad *>(stage.factors[k]);
    const Quad *earlier = reinterpret_cast<const Quad *>(stage.factors[l]);
    Quad total = {};
    UNROLLED for (int i = 0; i < Tile / 4; i++)
      UNROLLED for (int j = 0; j < 4; j++) total[j] = __builtin_fmaf(later[i][j], earlier[i][j], total[j]);
    addWord(responses + pair, s.unit.gain * double(weight(stage.chunk, s, own.term, l, k) * totalOf(total)));
  }
}
