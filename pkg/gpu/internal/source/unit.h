// The activations, from the tables of internal/kernel. They give σ/gain.

enum Form { Ramp, Piecewise, Polynomial, Rational, Spline, Hyperbolic };

constexpr int Copies = 16; // of each entry of a table, for the CPU's vectors
constexpr int Head = 28;   // entries in the longest table of a fixed length

struct Unit {
  const float *table;
  double gain;
  int form, size;
  float head[Head]; // the first entries, which instructions can take straight from the kernel's argument
};

DEVICE float entry(const Unit &u, int place) { return global(u.table)[place * Copies]; }

struct Response {
  Pair value, slope;
};

// clamp lets a NaN through, so that it is noticed.
DEVICE Pair clamp(Pair z, float low, float high) {
  z = z < both(low) ? both(low) : z;
  return z > both(high) ? both(high) : z;
}

template <int First, int Terms> DEVICE Pair horner(const Unit &u, Pair z) {
  Pair value = both(u.head[First]);
  UNROLLED for (int i = 1; i < Terms; i++) value = fused(value, z, both(u.head[First + i]));
  return value;
}

DEVICE Response ramp(const Unit &u, Pair z) {
  enum { Low, High, Offset };
  Pair clamped = clamp(z, u.head[Low], u.head[High]);
  return {clamped + u.head[Offset], clamped == z ? both(1) : both(0)};
}

DEVICE Response piecewise(const Unit &u, Pair z) {
  Pair slope = {}, offset = both(u.head[1]);
  ROLLED for (int i = 2; i < u.size; i += 3) {
    auto beyond = z > both(entry(u, i));
    slope = beyond ? both(entry(u, i + 1)) : slope;
    offset = beyond ? both(entry(u, i + 2)) : offset;
  }
  return {fused(slope, z, offset), slope};
}

DEVICE Response polynomial(const Unit &u, Pair z) {
  Pair value = {}, slope = {};
  ROLLED for (int i = 1; i < u.size; i++) {
    slope = fused(slope, z, value);
    value = fused(value, z, both(entry(u, i)));
  }
  return {value, slope};
}

DEVICE Response rational(const Unit &u, Pair z) {
  constexpr int Terms = 6;
  enum { Low, High, Inside, One, Centre, P, Q = P + Terms, R = Q + Terms };
  z = clamp(z, u.head[Low], u.head[High]);
  Pair square = z * z, inverse = both(1) / horner<Q, Terms>(u, square);
  Pair value = fused(horner<P, Terms>(u, square) * z, inverse, both(u.head[Centre]));
  Pair slope = horner<R, 2 * Terms - 1>(u, square) * inverse * inverse;
  return {value, square <= both(u.head[Inside]) ? slope : both(0)};
}

DEVICE Response hyperbolic(const Unit &u, Pair z) {
  constexpr int Terms = 5;
  enum { Low, High, Bottom, Top, Centre, P, Q = P + Terms };
  z = clamp(z, u.head[Low], u.head[High]);
  Pair odd = clamp(horner<P, Terms>(u, z * z) * z / horner<Q, Terms>(u, z * z), u.head[Bottom], u.head[Top]);
  return {odd + u.head[Centre], (u.head[Top] - odd) * (odd - u.head[Bottom])};
}

DEVICE Response spline(const Unit &u, Pair z) {
  enum { Size, Splits, Magnitude, Knee, Last, Mask, Shift, Offset, Frequency, BackHigh, BackLow, Rise, Header };
  Pair periods = {};
  if (u.head[Frequency] != 0) {
    UNROLLED for (int p = 0; p < 2; p++) periods[p] = __builtin_rintf(z[p] * u.head[Frequency]);
    z = fused(u.head[BackLow], periods, fused(u.head[BackHigh], periods, z));
  }
  u32 offset[2] = {bitsOf(u.head[Offset]), bitsOf(u.head[Offset])};
  ROLLED for (u32 split = 0; split < bitsOf(u.head[Splits]); split++) {
    float from = entry(u, Header + 2 * split);
    u32 step = bitsOf(entry(u, Header + 2 * split + 1));
    UNROLLED for (int p = 0; p < 2; p++) offset[p] += z[p] > from ? step : 0;
  }
  Response unit = {};
  UNROLLED for (int p = 0; p < 2; p++) {
    u32 sum = bitsOf(__builtin_fabsf(z[p]) + u.head[Knee]);
    u32 cell = least(sum, bitsOf(u.head[Last])) & bitsOf(u.head[Mask]);
    offset[p] += cell >> bitsOf(u.head[Shift]);
    Quad c = *reinterpret_cast<const Quad *>(reinterpret_cast<const char *>(global(u.table)) + offset[p]);
    float t = z[p] - __builtin_copysignf(floatOf(cell) - u.head[Knee], z[p]);
    float second = __builtin_fmaf(c[3], t, c[2]), first = __builtin_fmaf(second, t, c[1]);
    unit.value[p] = __builtin_fmaf(first, t, c[0]);
    unit.slope[p] = __builtin_fmaf(__builtin_fmaf(c[3], t, second), t, first);
  }
  return {fused(u.head[Rise], periods, unit.value), unit.slope};
}

DEVICE Response respond(const Unit &u, Pair z) {
  if (u.form == Ramp) return ramp(u, z);
  if (u.form == Hyperbolic) return hyperbolic(u, z);
  if (u.form == Spline) return spline(u, z);
  if (u.form == Rational) return rational(u, z);
  if (u.form == Piecewise) return piecewise(u, z);
  return polynomial(u, z);
}
