//! The result lines that an agent has seen lately.

use crate::engine::facts::fingerprint::Tag;

/// With half of all lines sampled, two generations hold 1,800 to 3,600 lines.
const GENERATION: usize = 896;

/// Lines that are known to have been seen twice. Past this, that is forgotten.
const WORN: usize = 384;

/// In two generations, so that the oldest can be dropped at once. Each is sorted: a hash table would take half as
/// much memory again.
#[apply(stored)]
pub struct KnownLines {
    recent: Vec<Tag>,
    older: Vec<Tag>,
    worn: Vec<Tag>,
}

/// How many of a result's lines had been seen before, and twice before.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Familiarity {
    pub known: usize,
    pub worn: usize,
}

impl KnownLines {
    pub fn learn(&mut self, lines: &[Tag]) -> Familiarity {
        if self.recent.len() + lines.len() > GENERATION {
            let forgotten = std::mem::replace(&mut self.older, std::mem::take(&mut self.recent));
            return self.learn_beside(lines, &forgotten);
        }
        self.learn_beside(lines, &[])
    }

    fn learn_beside(&mut self, lines: &[Tag], forgotten: &[Tag]) -> Familiarity {
        let has = |set: &[Tag], line: &Tag| set.binary_search(line).is_ok();
        let (mut familiarity, mut fresh, mut second) =
            (Familiarity::default(), Vec::with_capacity(lines.len()), Vec::new());
        for line in lines {
            let is_recent = has(&self.recent, line);
            fresh.extend((!is_recent).then_some(*line));
            if is_recent || has(&self.older, line) || has(forgotten, line) {
                let is_worn = has(&self.worn, line);
                familiarity =
                    Familiarity { known: familiarity.known + 1, worn: familiarity.worn + usize::from(is_worn) };
                second.extend((!is_worn).then_some(*line));
            }
        }
        if self.worn.len() + second.len() > WORN {
            self.worn.clear();
        }
        merge(&mut self.recent, fresh);
        merge(&mut self.worn, second);
        familiarity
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
        assert!((0..20).all(|number| lines.learn(&page(number)).known == 0));
        assert_eq!(lines.learn(&page(0)), Familiarity { known: 64, worn: 0 });
        assert_eq!(lines.learn(&page(0)), Familiarity { known: 64, worn: 64 });
        (20..50).for_each(|number| _ = lines.learn(&page(number)));
        assert_eq!(lines.learn(&page(1)).known, 0);
    }
}
