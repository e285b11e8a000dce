// One-core N-Queens searches to measure gpuqueens against.
//
//   baselines METHOD N COUNT SEED FILE
//
// finds and checks COUNT boards, prints the seconds that took, then writes the boards to FILE as raw
// uint32, for the benchmark to verify with code of its own.
//
//   textbook  a random permutation; try a swap, recount the whole board, keep the swap if it is better
//   qs4       Sosic and Gu's QS4 on byte histograms: greedy random placement, then swap repair
//   tuned     QS4 with bitsets during placement, prefetching and huge pages
//
//   baselines colours N
//
// counts the solutions by the plain colour split, and prints the seconds that took and the count.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

using u8 = uint8_t;
using u32 = uint32_t;
using u64 = uint64_t;

static u64 state;
static inline u64 below(u64 limit) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 32) * limit >> 32;
}

template <class T>
static T* allocate(u64 count, bool huge) {
  void* memory = mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) perror("mmap"), exit(1);
#ifdef MADV_HUGEPAGE
  if (huge) madvise(memory, count * sizeof(T), MADV_HUGEPAGE);
#endif
  return static_cast<T*>(memory);
}

struct Search {
  u64 n, words;
  u32* column = nullptr;
  u8* counts;  // 2n sums, then 2n differences
  u64* bits;

  Search(u64 n, bool huge)
      : n(n), words(n / 12 + 1), counts(allocate<u8>(4 * n, huge)), bits(allocate<u64>(words, huge)) {}

  u64 sum(u64 row, u64 c) const { return row + c; }
  u64 difference(u64 row, u64 c) const { return 3 * n + row - c; }
  bool bit(u64 at) const { return bits[at / 64] >> at % 64 & 1; }
  void set(u64 at) { bits[at / 64] |= u64(1) << at % 64; }
  void put(u64 row, int by) { counts[sum(row, column[row])] += by, counts[difference(row, column[row])] += by; }
  bool attacked(u64 row) const { return counts[sum(row, column[row])] + counts[difference(row, column[row])] > 2; }
  void trade(u64 a, u64 b) { put(a, -1), put(b, -1), std::swap(column[a], column[b]), put(a, 1), put(b, 1); }

  u64 recount() {
    memset(counts, 0, 4 * n);
    u64 pairs = 0;
    for (u64 row = 0; row < n; ++row) pairs += counts[sum(row, column[row])]++ + counts[difference(row, column[row])]++;
    return pairs;
  }

  bool textbook() {
    for (u64 row = 1; row < n; ++row) std::swap(column[row], column[below(row + 1)]);
    u64 conflicts = recount();
    for (bool improved = true; conflicts && improved;) {
      improved = false;
      for (u64 a = 0; a < n && conflicts; ++a) {
        for (u64 b = a + 1; b < n && conflicts; ++b) {
          std::swap(column[a], column[b]);
          u64 now = recount();
          if (now < conflicts) conflicts = now, improved = true;
          else std::swap(column[a], column[b]);
        }
      }
    }
    return conflicts == 0;
  }

  // On a small board, swaps that free both queens are too rare: take any swap that lowers the count.
  bool descend() {
    auto load = [&](u64 row, u64 c) { return counts[sum(row, c)] + counts[difference(row, c)]; };
    for (bool improved = true; improved;) {
      bool clean = true;
      improved = false;
      for (u64 a = 0; a < n; ++a) {
        for (u64 b = 0; b < n && attacked(a); ++b) {
          u64 ca = column[a], cb = column[b];
          bool share = sum(a, ca) == sum(b, cb) || difference(a, ca) == difference(b, cb);
          if (load(a, cb) + load(b, ca) + 4 + 2 * share < load(a, ca) + load(b, cb)) trade(a, b), improved = true;
          clean = false;
        }
      }
      if (clean) return true;
    }
    return false;
  }

  // Rows from `placed` on take random columns; each attacked one then looks for a swap that frees both queens.
  bool repair(u64 placed) {
    for (u64 row = placed; row < n; ++row) std::swap(column[row], column[row + below(n - row)]), put(row, 1);
    if (n < 2000) return descend();
    for (u64 row = placed; row < n; ++row) {
      for (u64 tries = 0; attacked(row); ++tries) {
        if (tries == 7000) return false;
        u64 other = below(n);
        if (other == row) continue;
        trade(row, other);
        if (attacked(row) || attacked(other)) trade(row, other);
      }
    }
    return true;
  }

  bool qs4() {
    memset(counts, 0, 4 * n);
    u64 row = 0;
    for (u64 probes = n * 308 / 100; probes && row < n; --probes) {
      u64 pick = row + below(n - row), c = column[pick];
      if (counts[sum(row, c)] || counts[difference(row, c)]) continue;
      std::swap(column[row], column[pick]);
      put(row++, 1);
    }
    return repair(row);
  }

  // Picks are drawn 2 * AHEAD probes early and their bits fetched AHEAD early, so misses overlap.
  bool tuned() {
    constexpr u64 AHEAD = 16;
    memset(bits, 0, words * 8);
    u64 row = 0, picks[2 * AHEAD];
    for (u64& pick : picks) pick = below(n);
    for (u64 probe = 0, misses = 0; row < n && misses < 256; ++probe) {
      u64& slot = picks[probe % (2 * AHEAD)];
      u64 pick = std::max(slot, row), soon = column[picks[(probe + AHEAD) % (2 * AHEAD)]];
      slot = row + below(n - row);
      __builtin_prefetch(column + slot, 1);
      __builtin_prefetch(bits + sum(row, soon) / 64, 1), __builtin_prefetch(bits + difference(row, soon) / 64, 1);
      u64 c = column[pick], s = sum(row, c), d = difference(row, c), free = !(bit(s) | bit(d));
      bits[s / 64] |= free << s % 64, bits[d / 64] |= free << d % 64;  // no branch to mispredict
      std::swap(column[row], column[free ? pick : row]);
      row += free, misses = free ? 0 : misses + 1;
    }
    for (u64 at = 0; at < 4 * n; ++at) counts[at] = bit(at);
    return repair(row);
  }

  bool valid() {
    memset(bits, 0, words * 8);
    bool clash = false;
    for (u64 row = 0; row < n; ++row) {
      for (u64 line : {sum(row, column[row]), difference(row, column[row]), 4 * n + column[row]}) {
        clash |= bit(line);
        set(line);
      }
    }
    return !clash;
  }
};

// For one set of white rows from each class under the board's symmetries: tally the white placements by their columns
// in a table of 2^n, and let each black placement add the entry of the columns that it leaves.
struct ColourSplit {
  int n;
  u32 all;
  std::vector<u32> table, used;
  std::vector<int> rows;
  u64 found = 0;

  explicit ColourSplit(int n) : n(n), all((1u << n) - 1), table(all + 1) {}

  template <int BLACK>
  void place(size_t level, u32 columns, u64 sums, u64 differences) {
    if (level == rows.size()) {
      if (BLACK) found += table[all ^ columns];
      else if (!table[columns]++) used.push_back(columns);
      return;
    }
    int row = rows[level], back = n - 1 - row;
    u32 options = all & 0x55555555u << (row + BLACK) % 2 & ~(columns | sums >> row | differences >> back);
    for (; options; options &= options - 1) {
      u64 queen = options & -options;
      place<BLACK>(level + 1, columns | queen, sums | queen << row, differences | queen << back);
    }
  }

  void from_the_centre(u32 set) {
    rows.clear();
    for (int at = 0; at < n; ++at) {
      int row = at % 2 ? n / 2 - (at + 1) / 2 : n / 2 + at / 2;
      if (set >> row & 1) rows.push_back(row);
    }
  }

  u64 count() {
    u64 total = 0;
    for (u32 white = 0; white <= all; ++white) {
      if (__builtin_popcount(white & 0x55555555) - __builtin_popcount(white & 0xAAAAAAAA) != n % 2) continue;
      u32 turned = 0, swap = n % 2 ? 0 : all;
      for (int row = 0; row < n; ++row) turned |= (white >> row & 1) << (n - 1 - row);
      u32 images[] = {white, turned, white ^ swap, turned ^ swap};
      if (*std::min_element(images, images + 4) < white) continue;
      found = 0;
      from_the_centre(white), place<0>(0, 0, 0, 0);
      from_the_centre(all ^ white), place<1>(0, 0, 0, 0);
      total += found * (4 / std::count(images, images + 4, white));
      for (u32 columns : used) table[columns] = 0;
      used.clear();
    }
    return total;
  }
};

static double seconds_since(std::chrono::steady_clock::time_point began) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

int main(int argc, char** argv) {
  if (argc == 3 && !strcmp(argv[1], "colours")) {
    auto began = std::chrono::steady_clock::now();
    unsigned long long total = ColourSplit(atoi(argv[2])).count();
    return printf("%.9f %llu\n", seconds_since(began), total) < 0;
  }
  if (argc != 6) return fputs("usage: baselines textbook|qs4|tuned N COUNT SEED FILE, or colours N\n", stderr), 2;
  std::string method = argv[1];
  u64 n = atoll(argv[2]), count = atoll(argv[3]);
  state = atoll(argv[4]);
  auto attempt = method == "textbook" ? &Search::textbook : method == "qs4" ? &Search::qs4 : &Search::tuned;

  auto began = std::chrono::steady_clock::now();
  u32* boards = allocate<u32>(n * count, method == "tuned");
  Search search(n, method == "tuned");
  for (u64 board = 0; board < count; ++board) {
    search.column = boards + board * n;
    std::iota(search.column, search.column + n, 0);
    while (!(search.*attempt)()) {}
    if (!search.valid()) return fputs("a board is attacked\n", stderr), 1;
  }
  printf("%.9f\n", seconds_since(began));

  FILE* file = fopen(argv[5], "wb");
  if (!file || fwrite(boards, 4, n * count, file) != n * count || fclose(file)) return perror(argv[5]), 1;
}
