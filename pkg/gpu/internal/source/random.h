// The generator of internal/kernel/random.go, operation for operation.

constexpr u32 Starts = 2, Noise = 3;

DEVICE u32 rotate(u32 x, int by) { return x << by | x >> (32 - by); }

DEVICE float series(float z, float c4, float c3, float c2, float c1, float c0) {
  float square = z * z;
  return (((c4 * square + c3) * square + c2) * square + c1) * square + c0;
}

DEVICE Pair boxMuller(u32 p, u32 q) {
  constexpr u32 RootHalf = 0x3f3504f3;
  constexpr double Pi = 3.14159265358979323846, Ln2 = 0.69314718055994530942, Arc = Pi / 2 / (1 << 24);

  u32 split = bitsOf(float(p >> 1) + 0.5f) + (0x3f800000 - RootHalf);
  float m = floatOf((split & 0x7fffff) + RootHalf), s = (m - 1) / (m + 1);
  float minusLog = (127 + 31 - float(split >> 23)) * float(Ln2) - series(s, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2) * s;
  float radius = squareRoot(minusLog);

  float angle = float(q >> 8) * float(Arc) + float(Arc / 2 - Pi / 4);
  float sine = series(angle, 1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6, 1) * angle;
  float cosine = series(angle, 1.0 / 40320, -1.0 / 720, 1.0 / 24, -1.0 / 2, 1);
  u32 first = bitsOf((cosine - sine) * radius), second = bitsOf((cosine + sine) * radius);
  return Pair{floatOf(first ^ q << 31), floatOf(second ^ q >> 1 << 31)};
}

// Source is kernel.Source.
struct Source {
  u64 seed;
  u32 purpose;
  u64 stream;
};

// normals draws for one column of a thread's particles, by Threefry-4×32-20.
DEVICE Pair normals(const Shard &s, Source source, i64 tile, int column, int thread) {
  constexpr int Rotations[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}};
  u64 group = (s.firstTile + tile) * (ColumnW + s.dim) + column;
  u32 key[5] = {u32(source.seed), u32(source.seed >> 32), source.purpose, u32(source.stream >> 32)};
  key[4] = 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3];
  u32 a = key[0] + thread % 16, b = key[1] + u32(group), c = key[2] + u32(group >> 32), d = key[3] + u32(source.stream);
  UNROLLED for (int round = 0; round < 20; round++) {
    a += b, c += d;
    u32 swapped = rotate(d, Rotations[round % 8][1]) ^ c;
    d = rotate(b, Rotations[round % 8][0]) ^ a, b = swapped;
    if (round % 4 == 3) {
      int n = round / 4 + 1;
      a += key[n % 5], b += key[(n + 1) % 5], c += key[(n + 2) % 5], d += key[(n + 3) % 5] + n;
    }
  }
  return boxMuller(thread < 16 ? a : c, thread < 16 ? b : d);
}
