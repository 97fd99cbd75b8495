//! The result lines that an agent has seen lately.

use crate::engine::facts::fingerprint::Tag;

/// With half of all lines sampled, two generations hold 1,800 to 3,600 lines.
const GENERATION: usize = 896;

/// In two generations, so that the oldest can be dropped at once. Each is sorted: a hash table would take half as
/// much memory again.
#[apply(stored)]
pub struct KnownLines {
    recent: Vec<Tag>,
    older: Vec<Tag>,
}

impl KnownLines {
    /// Learns a result's lines, and says how many were known.
    pub fn learn(&mut self, lines: &[Tag]) -> usize {
        let (mut known, mut fresh) = (0, Vec::with_capacity(lines.len()));
        for line in lines {
            let is_recent = self.recent.binary_search(line).is_ok();
            known += usize::from(is_recent || self.older.binary_search(line).is_ok());
            fresh.extend((!is_recent).then_some(*line));
        }
        if self.recent.len() + lines.len() > GENERATION {
            self.older = std::mem::take(&mut self.recent);
            fresh = lines.to_vec();
        }
        fresh.sort_unstable();
        fresh.dedup();
        self.merge(&fresh);
        known
    }

    /// From the end, so that each line moves once.
    fn merge(&mut self, fresh: &[Tag]) {
        let mut unmoved = self.recent.len();
        self.recent.reserve_exact(fresh.len());
        self.recent.extend(fresh);
        for (before, line) in fresh.iter().enumerate().rev() {
            let place = self.recent[..unmoved].partition_point(|known| known < line);
            self.recent.copy_within(place..unmoved, place + before + 1);
            self.recent[place + before] = *line;
            unmoved = place;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_known_for_two_generations() {
        let (mut lines, page) =
            (KnownLines::default(), |page: u32| Vec::from_iter((0..64).map(|line| line * 97 + page)));
        assert!((0..20).all(|number| lines.learn(&page(number)) == 0));
        assert_eq!((lines.learn(&page(0)), lines.learn(&page(19))), (64, 64));
        (20..50).for_each(|number| _ = lines.learn(&page(number)));
        assert_eq!(lines.learn(&page(1)), 0);
    }
}
