// Making particles and reading them. Each thread block has one tile.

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
  u64 seed;
  Law a, b;
  double scale;  // of w's law,
  i64 sphere;    // which is on a sphere, or else normal
  double radius; // at which w is kept, or 0
  i64 mirror;
};

DEVICE void set(Column &c, int p, double value) {
  c.high[lane()][p] = float(value);
  c.low[lane()][p] = float(value - double(float(value)));
}

DEVICE double draw(const Law &law, double g) {
  return law.mean + (law.signs ? __builtin_copysign(law.scale, g) : law.scale * g);
}

// start is Model.StartRows, bit for bit.
KERNEL start(Start s) {
  Column *record = recordOf(s.shard.state, s.shard, block()), *w = record + ColumnW;
  int dim = s.shard.dim, mirrored = s.mirror & lane() % 2;
  ROLLED for (int column = 0; column < ColumnW + dim; column++)
    store(record[column], {normals(s.shard, {s.seed, Starts, 0}, block(), column, lane() - mirrored), both(0)});
  UNROLLED for (int p = 0; p < 2; p++) {
    set(record[ColumnA], p, (mirrored ? -1 : 1) * draw(s.a, valueOf(record[ColumnA], p)));
    set(record[ColumnB], p, draw(s.b, valueOf(record[ColumnB], p)));
    double square = s.sphere ? squaredNorm(w, dim, p) : dim;
    float factor = float(s.scale / squareRoot(square > 1e-30 ? square : 1e-30));
    ROLLED for (int j = 0; j < dim; j++) w[j].high[lane()][p] *= factor;
    if (s.radius == 0) continue;
    double onto = s.radius / squareRoot(squaredNorm(w, dim, p));
    ROLLED for (int j = 0; j < dim; j++) set(w[j], p, onto * valueOf(w[j], p));
  }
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
    if (particle < r.from || particle >= r.to) continue;
    Value *row = static_cast<Value *>(global(r.values)) + (particle - r.from) * r.width;
    visit(recordOf(r.shard.state, r.shard, tile), p, row);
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
    ROLLED for (int j = 0; j < r.width; j++) {
      record[j].high[lane()][p] = row[j][0];
      record[j].low[lane()][p] = row[j][1];
    }
  });
}

// project is Projection.Apply.
KERNEL project(Rows r) {
  eachRow<double>(r, [&](Column *record, int p, double *row) {
    const Column *w = record + ColumnW;
    row[0] = valueOf(record[ColumnA], p), row[1] = valueOf(record[ColumnB], p);
    row[2] = squareRoot(squaredNorm(w, r.shard.dim, p));
    const int *list = global(r.lists);
    ROLLED for (int i = 3; i < r.width; i++, list += 1 + list[0]) {
      double total = 0;
      ROLLED for (int n = 1; n <= list[0]; n++) total += valueOf(w[list[n]], p) * valueOf(w[list[n]], p);
      row[i] = i - 3 < r.coordinates ? valueOf(w[list[1]], p) : squareRoot(total);
    }
  });
}

enum { VariableNorm, VariableNorm2, VariableRow }; // as in pkg/model

struct Summarise {
  Shard shard;
  Totals totals; // a sum for each variable, then a count for each leading part of ‖w‖'s bits
  const int *variables;
  int count, binShift;
};

KERNEL summarise(Summarise s) {
  double *parts = reinterpret_cast<double *>(sharedMemory());
  const Column *record = recordOf(s.shard.state, s.shard, block());
  i64 *words = wordsOf(s.totals);
  double square[2], norm[2];
  UNROLLED for (int p = 0; p < 2; p++) {
    square[p] = squaredNorm(record + ColumnW, s.shard.dim, p), norm[p] = squareRoot(square[p]);
    u32 bin = bitsOf(__builtin_fabsf(float(norm[p]))) >> s.binShift;
    if (holds(s.shard, block(), p)) atomicAdd(words + s.count * SumWords + bin, 1);
  }
  ROLLED for (int i = 0; i < s.count; i++) {
    int variable = global(s.variables)[i];
    double own = 0;
    UNROLLED for (int p = 0; p < 2; p++) {
      if (!holds(s.shard, block(), p)) continue;
      if (variable >= VariableRow) own += valueOf(record[variable - VariableRow], p);
      else own += variable == VariableNorm ? norm[p] : square[p];
    }
    barrier();
    parts[lane()] = own;
    barrier();
    if (lane() > 0) continue;
    double total = 0;
    ROLLED for (int thread = 0; thread < Lanes; thread++) total += parts[thread];
    addExactly(words + i * SumWords, total);
  }
}
