// One band of a large board, and its zones. gpuqueens/method/bands.py defines both, and says why they work.
//
// Each zone places its share of the band's rows by the rounds of place.h. Zones that are not neighbours touch no common
// word of memory, so all even zones can run at once, and then all odd ones. In the last band, a zone keeps a list of
// its words that still have a free column, and stops when few rows are left. The rows that the zones leave are then
// placed together, and repaired.
#ifndef GPUQUEENS_BANDS_H
#define GPUQUEENS_BANDS_H
#include "place.h"

// The plan of a board, and the bits that are carried from one band to the next.
struct SHARED_WITH_HOST Bands {
  Descent plan;  // the limits for placing and repairing the last band
  u64 n;
  u64 wide_words;
  u64 first_difference;  // the bit of the difference diagonal through column 0 of the frame's top row
  u32 count;
  u32 zones;
  const u64* zone_words;  // the first word of each zone, and the end of the last
  const u32* shares;  // for each band: where each zone's rows begin in the band's shuffle, and then the band's height
  u32* taken;
  u32* free_columns;  // a bit for each free column, by words; the last band does not update it
  u64* crowded;  // see BitCounts
};

template <class Index> struct Zone {
  u32 first, rows, words;  // its rows begin at index `first` of the band's shuffle
  WordRun<Index> run;
  u64 key;
};

// One attempt at one band. `offset` is the number of rows from the top of the frame to the top of the band.
template <class Column, class Index = u64> struct Band {
  using B = Board<Index, BitCounts, false, Column>;

  const Bands& bands;
  u32 number;
  u64 offset, key;
  Column* columns;  // a row with no queen holds a value off the board

  INLINE bool last() const { return number + 1 == bands.count; }
  INLINE const u32* shares() const { return bands.shares + u64(number) * (bands.zones + 1); }
  INLINE u32 height() const { return shares()[bands.zones]; }

  INLINE u32 spared() const { return last() ? bands.plan.most_left : 0; }  // how many rows a zone may leave unplaced
  INLINE Scatter shuffle() const { return Scatter(height(), draw(key, 0, JOIN)); }

  INLINE B board(u64 board_key, u32* suspects) const {
    return {bands.plan,
            Index(offset),
            Index(bands.first_difference - offset),
            board_key,
            columns,
            bands.taken,
            suspects,
            {bands.taken, bands.crowded}};
  }

  INLINE Zone<Index> zone(u32 index) const {
    u64 word = bands.zone_words[index], wide_before = lesser(word, bands.wide_words);
    u32 words = u32(bands.zone_words[index + 1] - word), wide = u32(lesser<u64>(bands.wide_words - wide_before, words));
    WordRun<Index> run{bands.free_columns + word, Index(31 * word + wide_before), 31, wide};
    return {shares()[index], shares()[index + 1] - shares()[index], words, run, draw(key, index, ZONE)};
  }

  // Calls flip(set, bit) for each bit that belongs to the queen of this row. Flipping them marks a stored queen, or
  // removes a placed one. To remove a whole band, flip the crowded diagonals too, so that a diagonal shared with an
  // earlier band stays taken.
  template <class Flip> INLINE void flip_queen(u32 row, const Flip& flip) const {
    u64 column = columns[row], wide = 32 * bands.wide_words;
    if (column >= bands.n) return;
    const B rows = board(key, nullptr);
    flip(bands.taken, rows.sum(row, Index(column)));
    flip(bands.taken, rows.difference(row, Index(column)));
    if (!last()) flip(bands.free_columns, column < wide ? column : column + (column - wide) / 31);
  }
};

#endif
