//! The result lines that an agent has seen lately.

use crate::engine::read::fingerprint::Tag;

/// With half of all lines sampled, two generations hold 1,300 to 2,600 lines.
const GENERATION: usize = 640;

/// In two generations, so that the oldest can be dropped at once. Each is sorted: a hash table would take half as
/// much memory again.
#[apply(stored)]
pub struct KnownLines {
    recent: Vec<Tag>,
    older: Vec<Tag>,
}

impl KnownLines {
    /// Returns how many of them were known.
    pub fn learn(&mut self, lines: &[Tag]) -> usize {
        let has = |set: &[Tag], line: &Tag| set.binary_search(line).is_ok();
        let known = lines.iter().filter(|line| has(&self.recent, line) || has(&self.older, line)).count();
        if self.recent.len() + lines.len() > GENERATION {
            self.older = std::mem::take(&mut self.recent);
        }
        let fresh = lines.iter().filter(|line| !has(&self.recent, line)).copied().collect();
        merge(&mut self.recent, fresh);
        known
    }
}

/// From the end, so that each line moves once.
fn merge(set: &mut Vec<Tag>, mut fresh: Vec<Tag>) {
    fresh.sort_unstable();
    fresh.dedup();
    let mut unmoved = set.len();
    set.reserve_exact(fresh.len());
    set.extend(&fresh);
    for (before, line) in fresh.iter().enumerate().rev() {
        let place = set[..unmoved].partition_point(|known| known < line);
        set.copy_within(place..unmoved, place + before + 1);
        set[place + before] = *line;
        unmoved = place;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_known_for_two_generations() {
        let (mut lines, page) =
            (KnownLines::default(), |page: u32| Vec::from_iter((0..64).map(|line| line * 97 + page)));
        assert!((0..15).all(|number| lines.learn(&page(number)) == 0));
        assert_eq!(lines.learn(&page(0)), 64);
        (15..50).for_each(|number| _ = lines.learn(&page(number)));
        assert_eq!(lines.learn(&page(1)), 0);
    }
}
