// A partial placement of one colour's queens. gpuqueens/method/colours.py explains counting by colour, and
// gpuqueens/backends/numpy/colours.py is the NumPy twin.
//
// A node's members may be u32, or vectors that hold the same member of several nodes.
#ifndef GPUQUEENS_COLOURS_H
#define GPUQUEENS_COLOURS_H
#include "base.h"

struct SHARED_WITH_HOST Splits {
  // For each split, `free` words that end in the rows to tally, and then `free` words that end in the rows to probe
  // with.
  const u32* rows;
  const u32* lengths;  // for each split, the number of rows to tally and the number to probe with
  const u32* sizes;
  const u32* widths;
  const u32* mirrored;
  const u32* ranks;  // four tables of `sets` words
  u32 count;
  u32 free;
  u32 sets;
  u32 depth;  // how many rows a prefix fills: at most 7, and never all of a colour's rows
};

enum Side : u32 { TALLY, PROBE };

// The squares of one colour in one row, and the shifts that align them with the bits of a node.
struct Row {
  u32 squares, column, sum, difference;
  INLINE explicit Row(u32 word)
      : squares(word & 0x1FFFF), column(word >> 17 & 31), sum(word >> 22 & 31), difference(word >> 27) {}
};

// One colour of one split.
struct Half {
  const u32* rows;
  u32 length, depth;
  INLINE Half(const Splits& splits, u32 split, Side side)
      : length(splits.lengths[2 * split + side]), depth(lesser(splits.depth, length - 1)) {
    rows = splits.rows + u64(2 * split + side + 1) * splits.free - length;
  }
  INLINE u32 tickets() const { return 1u << 4 * depth; }
};

template <class Word> struct alignas(4 * sizeof(Word)) Placement {
  Word columns;  // the even columns in use, and from bit 16 on the odd ones
  Word sums, differences;  // this colour's diagonals in use
  Word options;  // the squares of the next row that are still to be tried

  INLINE void enter(const Row& row) {
    options = row.squares & ~(columns >> row.column | sums >> row.sum | differences >> row.difference);
  }

  INLINE void put(const Word& queen, const Row& row) {
    columns |= queen << row.column, sums |= queen << row.sum, differences |= queen << row.difference;
  }

  // Removes the lowest option, and makes `child` the node with a queen there. The caller must then call child.enter.
  INLINE void descend(const Row& row, Placement& child) {
    Word queen = options & (0 - options);
    options ^= queen;
    child = *this;
    child.put(queen, row);
  }
};

// Returns the node that a ticket stands for. A prefix has one hexadecimal digit for each of its rows. Tickets map to
// prefixes in a scattered order, so that any run of tickets is a fair sample of the work. Most prefixes are not legal
// placements, and get a node with no options.
INLINE Placement<u32> prefix_placement(const Half& half, u32 ticket) {
  u32 digits = ticket * 0x9E3779B1u, sound = 1;
  digits = (digits ^ (digits & (half.tickets() - 1)) >> 2 * half.depth) * 0x85EBCA6Bu;
  Placement<u32> node{0, 0, 0, 0};
  ROLLED for (u32 level = 0; level < half.depth; ++level, digits >>= 4) {
    Row row(half.rows[level]);
    node.enter(row);
    sound &= node.options >> digits % 16;
    node.put(1u << digits % 16, row);
  }
  node.enter(Row(half.rows[half.depth]));
  if (!sound) node.options = 0;
  return node;
}

// The table of one split, which has an entry for each set of columns that the tallied colour can take.
struct Table {
  u32* entries;
  const u32* ranks;
  u32 sets, width, last, mirrored;

  INLINE Table(const Splits& splits, u32 split, u32* memory)
      : entries(memory),
        ranks(splits.ranks),
        sets(splits.sets),
        width(splits.widths[split]),
        last(splits.sizes[split] - 1),
        mirrored(splits.mirrored[split]) {}

  INLINE u32 entry(u32 columns, u32 image = 0) const {
    return ranks[2 * image * sets + (columns & 0xFFFF)] * width + ranks[(2 * image + 1) * sets + (columns >> 16)];
  }

  // Returns the number of solutions that contain this placement of the other colour. If the split is mirrored, only
  // half of the placements are visited, so each also stands for its mirror image.
  INLINE u64 probe(u32 columns) const {
    u64 found = entries[last - entry(columns)];
    return mirrored ? 2 * (found + entries[last - entry(columns, 1)]) : found;
  }
};

#endif
