//! A row of items that each stand for a number of places. Items are added at its end and shrink anywhere, and a place
//! is found in logarithmic time, so that no order of completion makes matching quadratic. It is a Fenwick tree.

struct Entry<T> {
    item: T,
    count: u64,
    /// The sum of the counts from `index & (index + 1)` to this entry's own index.
    subtotal: u64,
}

pub struct Row<T> {
    entries: Vec<Entry<T>>,
    /// How many entries have a count above 0.
    live: usize,
}

impl<T> Default for Row<T> {
    fn default() -> Self {
        Row { entries: Vec::new(), live: 0 }
    }
}

impl<T> Row<T> {
    pub fn is_empty(&self) -> bool {
        self.live == 0
    }

    /// It keeps the memory of a short row.
    #[inline]
    pub fn clear(&mut self) {
        self.entries.clear();
        self.entries.shrink_to(4);
        self.live = 0;
    }

    /// How many places lie before the entry at this index.
    pub fn places_before(&self, mut index: usize) -> u64 {
        let mut sum = 0u64;
        while index > 0 {
            sum = sum.wrapping_add(self.entries[index - 1].subtotal);
            index &= index - 1;
        }
        sum
    }

    /// Any index that was found earlier is no longer valid.
    pub fn push(&mut self, item: T, count: u64) {
        if count == 0 {
            return;
        }
        if self.entries.len() > 2 * self.live + 8 {
            for Entry { item, count, .. } in std::mem::take(self).entries {
                self.push(item, count);
            }
        }
        let index = self.entries.len();
        let covered = self.places_before(index).wrapping_sub(self.places_before(index & (index + 1)));
        self.entries.push(Entry { item, count, subtotal: covered.wrapping_add(count) });
        self.live += 1;
    }

    /// The index of the entry that has this place, counted from 0.
    pub fn find(&self, mut place: u64) -> Option<usize> {
        let (mut index, mut step) = (0, self.entries.len().next_power_of_two());
        while step > 0 {
            if let Some(entry) = self.entries.get(index + step - 1).filter(|entry| entry.subtotal <= place) {
                place -= entry.subtotal;
                index += step;
            }
            step /= 2;
        }
        self.entries.get(index).filter(|entry| entry.count > 0).map(|_| index)
    }

    /// The index of the first entry that is not `is_before`, among items that are in that order.
    pub fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        self.entries.partition_point(|entry| is_before(&entry.item))
    }

    /// An entry's item and its count, which is 0 if it has been used up.
    pub fn get(&self, index: usize) -> Option<(&T, u64)> {
        self.entries.get(index).map(|entry| (&entry.item, entry.count))
    }

    pub fn last(&self) -> Option<&T> {
        self.get(self.find(self.places_before(self.entries.len()).checked_sub(1)?)?).map(|(item, _)| item)
    }

    /// Takes up to this many places away from an entry, and returns its item.
    pub fn shrink(&mut self, index: usize, places: u64) -> &mut T {
        let places = places.min(self.entries[index].count);
        self.entries[index].count -= places;
        self.live -= usize::from(places > 0 && self.entries[index].count == 0);
        let mut covering = index;
        while let Some(entry) = self.entries.get_mut(covering) {
            entry.subtotal = entry.subtotal.wrapping_sub(places);
            covering |= covering + 1;
        }
        &mut self.entries[index].item
    }

    /// The items that are left, from this index on.
    pub fn into_items_from(self, index: usize) -> impl Iterator<Item = T> {
        self.entries.into_iter().skip(index).filter(|entry| entry.count > 0).map(|entry| entry.item)
    }
}

#[test]
fn a_row_agrees_with_a_plain_list() {
    let (mut row, mut plain, mut random) = (Row::default(), Vec::new(), 1usize);
    for item in 0..3000 {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        row.push(item, (random >> 62) as u64);
        plain.extend(std::iter::repeat_n(item, random >> 62));
        for _ in 0..(random >> 60 & 3).min(plain.len()) {
            let place = (random >> 32) % plain.len();
            let index = row.find(place as u64).unwrap();
            assert_eq!(*row.shrink(index, 1), plain.remove(place));
        }
        assert_eq!((row.last(), row.is_empty(), row.find(plain.len() as u64)), (plain.last(), plain.is_empty(), None));
    }
}
