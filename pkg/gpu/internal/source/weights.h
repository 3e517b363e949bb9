// What a thread does to the w of its two particles: the products that open and close a chunk, and the sphere.

// Weights is a thread's part of the w of a record. A small w has a copy of its high halves in shared memory.
struct Weights {
  Pair *first; // the high half of w1
  int chip;    // where that copy begins, in bytes, or 0
  int padded;
};

DEVICE Pair *ownPart(Column *record) { return record[ColumnW].high + freshLane(); }
DEVICE Pair &highOf(const Weights &w, int j) { return global(w.first)[j * 2 * Lanes]; }
DEVICE Pair &lowOf(const Weights &w, int j) { return global(w.first)[j * 2 * Lanes + Lanes]; }
DEVICE Wide load(const Weights &w, int j) { return {highOf(w, j), lowOf(w, j)}; }

DEVICE Pair &onChip(const Weights &w, int j) {
  return reinterpret_cast<Pair *>(sharedMemory() + w.chip)[j * Lanes + lane()];
}

// loadHigh takes four columns, so that the choice of memory is made once for all.
DEVICE void loadHigh(Pair (&high)[4], const Weights &w, int j) {
  if (w.chip) {
    UNROLLED for (int i = 0; i < 4; i++) high[i] = onChip(w, j + i);
  } else {
    UNROLLED for (int i = 0; i < 4; i++) high[i] = highOf(w, j + i);
  }
}

DEVICE void store(const Weights &w, int j, Wide value) {
  highOf(w, j) = value.high, lowOf(w, j) = value.low;
  if (w.chip) onChip(w, j) = value.high;
}

// fillChip has many loads in flight at once, to hide the memory's delay.
DEVICE void fillChip(const Weights &w) {
  constexpr int InFlight = 20;
  ROLLED for (int first = 0; first < w.padded; first += InFlight) {
    Pair held[InFlight];
    UNROLLED for (int i = 0; i < InFlight; i++) held[i] = highOf(w, least(first + i, w.padded - 1));
    UNROLLED for (int i = 0; i < InFlight; i++)
      if (first + i < w.padded) onChip(w, first + i) = held[i];
  }
}

// open sets z to ⟨w,x⟩ + from, for each sample.
template <int Rows> DEVICE void open(Pair (&z)[Rows], Stage<Rows> &stage, const float *x, const Weights &w, Pair from) {
  UNROLLED for (int k = 0; k < Rows; k++) z[k] = from;
  ROLLED for (int first = 0; first < w.padded; first += Piece) {
    int count = stagePiece(stage, x, first, w.padded);
    ROLLED for (int j = 0; j < count; j += 4) {
      Pair high[4];
      loadHigh(high, w, first + j);
      UNROLLED for (int i = 0; i < 4; i++)
        UNROLLED for (int k = 0; k < Rows; k++) z[k] = fused(stage.x[j + i][k / 4][k % 4], high[i], z[k]);
    }
  }
}

// close adds the history to (1 + shrink)·w.
template <int Rows>
DEVICE void close(Pair (&history)[Rows], Stage<Rows> &stage, const float *x, const Weights &from, const Weights &to,
                  float shrink) {
  ROLLED for (int first = 0; first < from.padded; first += Piece) {
    int count = stagePiece(stage, x, first, from.padded);
    ROLLED for (int j = 0; j < count; j += 4) {
      Wide w[4];
      Pair change[4] = {};
      UNROLLED for (int i = 0; i < 4; i++) w[i] = load(from, first + j + i);
      UNROLLED for (int k = 0; k < Rows; k += 4)
        UNROLLED for (int i = 0; i < 4; i++) {
          Quad four = stage.x[j + i][k / 4];
          UNROLLED for (int l = 0; l < 4; l++) change[i] = fused(four[l], history[k + l], change[i]);
        }
      UNROLLED for (int i = 0; i < 4; i++) {
        if (shrink != 0) change[i] = fused(shrink, w[i].high, change[i]);
        store(to, first + j + i, settle(w[i].high, change[i] + w[i].low));
      }
    }
  }
}

// Sphere is where w is kept. A free w has zeros.
struct Sphere {
  double square; // R²
  float inverse; // 1/R²
};

// squares adds up four squares as the sum of two floats. Most GPUs are slow at doubles.
DEVICE Wide squares(const Wide (&values)[4]) {
  Pair sum = {}, dropped = {};
  UNROLLED for (Wide v : values) {
    Pair square = v.high * v.high, next = sum + square, added = next - sum;
    dropped += (sum - (next - added)) + (square - added);
    dropped += fused(v.high + v.high, v.low, fused(v.high, v.high, -square));
    sum = next;
  }
  return {sum, dropped};
}

// constrain scales w back to the sphere. It finds ‖w‖² to all the digits of w, so that tiny steps count.
DEVICE void constrain(const Weights &w, Sphere sphere) {
  double beyond[2] = {-sphere.square, -sphere.square};
  Wide value[4];
  ROLLED for (int j = 0; j < w.padded; j += 4) {
    UNROLLED for (int i = 0; i < 4; i++) value[i] = load(w, j + i);
    Wide part = squares(value);
    UNROLLED for (int p = 0; p < 2; p++) beyond[p] += double(part.high[p]) + double(part.low[p]);
  }
  Pair excess = sphere.inverse * Pair{float(beyond[0]), float(beyond[1])}, stretch = squareRoot(1 + excess);
  Pair shrink = -excess / (stretch * (1 + stretch)); // 1/stretch − 1
  ROLLED for (int j = 0; j < w.padded; j += 4) {
    UNROLLED for (int i = 0; i < 4; i++) value[i] = load(w, j + i);
    UNROLLED for (int i = 0; i < 4; i++) store(w, j + i, shrunk(value[i], shrink, both(0)));
  }
}
