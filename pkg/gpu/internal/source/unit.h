// The activations, from the tables of internal/kernel/unit.go. They give σ/gain.

enum Form { Ramp, Piecewise, Polynomial, Rational };

struct Unit {
  const float *table;
  double gain;
  int form, size;
};

struct Response {
  Pair value, slope;
};

// clamp lets a NaN through, so that it is noticed.
DEVICE Pair clamp(Pair z, float low, float high) {
  z = z < both(low) ? both(low) : z;
  return z > both(high) ? both(high) : z;
}

template <int Terms> DEVICE Pair horner(const float *c, Pair z) {
  Pair value = both(c[0]);
  UNROLLED for (int i = 1; i < Terms; i++) value = fused(value, z, both(c[i]));
  return value;
}

// head is the first four entries of the table, which stay in registers.
DEVICE Response respond(int form, const Unit &u, Quad head, Pair z) {
  const float *t = global(u.table);
  Pair value = {}, slope = {};
  if (form == Ramp) {
    Pair clamped = clamp(z, head[0], head[1]);
    return {clamped + head[2], clamped == z ? both(1) : both(0)};
  }
  if (form == Piecewise) {
    Pair offset = both(head[1]);
    ROLLED for (int i = 2; i < u.size; i += 3) {
      auto beyond = z > both(t[i]);
      slope = beyond ? both(t[i + 1]) : slope, offset = beyond ? both(t[i + 2]) : offset;
    }
    return {fused(slope, z, offset), slope};
  }
  if (form == Polynomial) {
    ROLLED for (int i = 1; i < u.size; i++) slope = fused(slope, z, value), value = fused(value, z, both(t[i]));
    return {value, slope};
  }
  constexpr int Terms = 6, Centre = 4, P = 5, Q = P + Terms, R = Q + Terms;
  z = clamp(z, head[0], head[1]);
  Pair square = z * z, inverse = both(1) / horner<Terms>(t + Q, square);
  slope = horner<2 * Terms - 1>(t + R, square) * inverse * inverse;
  return {fused(horner<Terms>(t + P, square) * z, inverse, both(t[Centre])), square <= both(head[2]) ? slope : both(0)};
}
