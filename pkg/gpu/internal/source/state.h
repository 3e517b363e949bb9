// Making particles and looking at them. Each block has one tile.

DEVICE double squaredNorm(const Column *w, int dim, int p) {
  double total = 0;
  ROLLED for (int j = 0; j < dim; j++) total += valueOf(w[j], p) * valueOf(w[j], p);
  return total;
}

// Law is mean + scale·g, or with signs mean ± scale.
struct Law {
  double mean, scale;
  i64 signs;
};

struct Start {
  Shard shard;
  Law a, b;
  double scale;
  i64 sphere;
};

DEVICE Wide drawScalar(const Law &law, Pair g) {
  Wide value = {};
  UNROLLED for (int p = 0; p < 2; p++) {
    double drawn = law.mean + (law.signs ? __builtin_copysign(law.scale, double(g[p])) : law.scale * double(g[p]));
    value.high[p] = float(drawn), value.low[p] = float(drawn - double(float(drawn)));
  }
  return value;
}

// start is startTile of pkg/particles/init.go.
KERNEL start(Start s) {
  Column *record = recordOf(s.shard.state, s.shard, block()), *w = record + ColumnW;
  ROLLED for (int column = 0; column < ColumnW + s.shard.dim; column++)
    store(record[column], {normals(s.shard, Starts, 0, block(), column), both(0)});
  store(record[ColumnA], drawScalar(s.a, load(record[ColumnA]).high));
  store(record[ColumnB], drawScalar(s.b, load(record[ColumnB]).high));
  Pair factor = {};
  UNROLLED for (int p = 0; p < 2; p++) {
    double square = s.sphere ? squaredNorm(w, s.shard.dim, p) : s.shard.dim;
    factor[p] = float(s.scale / squareRoot(square > 1e-30 ? square : 1e-30));
  }
  ROLLED for (int j = 0; j < s.shard.dim; j++) w[j].high[lane()] *= factor;
}

// Rows describes a row of width eight-byte values for each of the shard's particles from … to−1.
struct Rows {
  Shard shard;
  void *values;
  i64 from, to, width;
  const int *lists; // for project: lists of coordinates, each after its length
  i64 coordinates;  // so many lists come first that are single coordinates, to be given with their sign
};

template <class Value, class Visit> DEVICE void eachRow(const Rows &r, Visit visit) {
  i64 tile = r.from / Tile + block();
  UNROLLED for (int p = 0; p < 2; p++) {
    i64 particle = particleOf(tile, p);
    if (particle >= r.from && particle < r.to)
      visit(recordOf(r.shard.state, r.shard, tile), p, static_cast<Value *>(global(r.values)) + (particle - r.from) * r.width);
  }
}

// pack and unpack move the first columns to and from the form of exported state.
KERNEL pack(Rows r) {
  eachRow<Pair>(r, [&](Column *record, int p, Pair *row) {
    ROLLED for (int j = 0; j < r.width; j++) row[j] = Pair{record[j].high[lane()][p], record[j].low[lane()][p]};
  });
}

KERNEL unpack(Rows r) {
  eachRow<Pair>(r, [&](Column *record, int p, Pair *row) {
    ROLLED for (int j = 0; j < r.width; j++) record[j].high[lane()][p] = row[j][0], record[j].low[lane()][p] = row[j][1];
  });
}

// project is Projection.Apply.
KERNEL project(Rows r) {
  eachRow<double>(r, [&](Column *record, int p, double *row) {
    const Column *w = record + ColumnW;
    row[0] = valueOf(record[ColumnA], p), row[1] = valueOf(record[ColumnB], p), row[2] = squareRoot(squaredNorm(w, r.shard.dim, p));
    const int *list = global(r.lists);
    ROLLED for (int i = 3; i < r.width; i++, list += 1 + list[0]) {
      double total = 0;
      ROLLED for (int n = 1; n <= list[0]; n++) total += valueOf(w[list[n]], p) * valueOf(w[list[n]], p);
      row[i] = i - 3 < r.coordinates ? valueOf(w[list[1]], p) : squareRoot(total);
    }
  });
}

constexpr int Moments = 5;

struct Summarise {
  Shard shard;
  Totals totals; // the sums of ‖w‖, ‖w‖², a, b and w1, then a count for each leading part of ‖w‖'s bits
  i64 binShift;
};

KERNEL summarise(Summarise s) {
  double(*parts)[Lanes] = reinterpret_cast<double(*)[Lanes]>(sharedMemory());
  const Column *record = recordOf(s.shard.state, s.shard, block());
  i64 *words = wordsOf(s.totals);
  double own[Moments] = {};
  UNROLLED for (int p = 0; p < 2; p++) {
    if (particleOf(block(), p) >= s.shard.particles) continue;
    double square = squaredNorm(record + ColumnW, s.shard.dim, p), norm = squareRoot(square);
    own[0] += norm, own[1] += square;
    UNROLLED for (int column = 0; column <= ColumnW; column++) own[2 + column] += valueOf(record[column], p);
    atomicAdd(words + Moments * SumWords + ((bitsOf(float(norm)) & 0x7fffffff) >> s.binShift), 1);
  }
  UNROLLED for (int i = 0; i < Moments; i++) parts[i][lane()] = own[i];
  barrier();
  if (lane() >= Moments) return;
  double total = 0;
  ROLLED for (int i = 0; i < Lanes; i++) total += parts[lane()][i];
  addExactly(words + lane() * SumWords, total);
}
