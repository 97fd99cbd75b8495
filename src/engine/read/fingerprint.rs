//! Keyed fingerprints: what the engine keeps in place of content.
//!
//! Verdicts must not depend on the key. So whatever is short enough to collide (tags, sketches) is first hashed
//! without the key and then permuted by it: the same things collide under every key. What is cut short
//! after keying is compared with so few others that a collision is a one in millions chance.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::words::for_each_word;

/// A fingerprint of a whole call, result or text.
pub type Fingerprint = u64;
/// A short fingerprint of a line, a word or a path's component.
pub type Tag = u32;

/// A store's secret, so that its fingerprints cannot be looked up in a table made elsewhere.
#[derive(Clone, Copy, Debug, Default)]
pub struct Key(pub u64);

impl Key {
    pub fn fingerprint(self, text: &str) -> Fingerprint {
        xxh3_64_with_seed(text.as_bytes(), self.0)
    }

    /// The fingerprint of an unkeyed hash.
    pub fn seal(self, hash: u64) -> Fingerprint {
        xxh3_64_with_seed(&hash.to_le_bytes(), self.0)
    }

    pub fn tag(self, text: &str) -> Tag {
        self.seal_short(hash(text.as_bytes()))
    }

    /// The tag of an unkeyed hash. Each operation is a bijection on 32 bits.
    pub fn seal_short(self, hash: u64) -> Tag {
        let mixed = (hash as u32 ^ self.0 as u32).wrapping_mul(0x9E37_79B1);
        (mixed ^ (mixed >> 15)).wrapping_add((self.0 >> 32) as u32).wrapping_mul(0x85EB_CA6B)
    }
}

pub fn hash(bytes: &[u8]) -> u64 {
    xxh3_64(bytes)
}

/// Folds one more hash into a running one; order matters.
pub fn chain(so_far: u64, next: u64) -> u64 {
    let mixed = (so_far.rotate_left(23) ^ next).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    mixed ^ (mixed >> 29)
}

const BINS: usize = 32;

/// A MinHash of a text's word pairs, one byte a bin: enough to tell near copies, too little to recover a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sketch(#[serde(with = "serde_bytes")] [u8; BINS]);

pub struct SketchBuilder {
    least: [u64; BINS],
    previous: u64,
    /// Bytes still to be read. A near copy shows on its first page.
    room: usize,
}

impl SketchBuilder {
    pub fn new() -> Self {
        Self { least: [u64::MAX; BINS], previous: 0, room: 2048 }
    }

    /// One that takes nothing, for a text that is never compared.
    pub fn full() -> Self {
        Self { room: 0, ..Self::new() }
    }

    pub fn add(&mut self, text: &str) {
        self.add_and_watch(text, |_| {});
    }

    /// Also shows `watch` each word that there was room for. Returns the text that there was none for.
    pub fn add_and_watch<'a>(&mut self, text: &'a str, mut watch: impl FnMut(u64)) -> &'a str {
        let (text, rest) = text.split_at(text.floor_char_boundary(self.room));
        self.room -= text.len();
        let (least, mut previous) = (&mut self.least, self.previous);
        for_each_word(text, |word| {
            let pair = chain(chain(0, previous), word);
            let bin = &mut least[(pair >> 8) as usize % BINS];
            *bin = pair.min(*bin);
            previous = word;
            watch(word);
        });
        self.previous = previous;
        rest
    }

    pub fn finish(self, key: Key) -> Sketch {
        let shift = |bin: usize| key.0.rotate_left(2 * bin as u32) & 0xFFFF;
        // Zero marks an empty bin.
        Sketch(std::array::from_fn(|bin| match self.least[bin] {
            u64::MAX => 0,
            least => (((least % 255 + shift(bin)) as u32) % 255 + 1) as u8,
        }))
    }
}

impl Sketch {
    /// The estimated share of word pairs that two texts have in common.
    pub fn similarity(&self, other: &Self) -> f32 {
        let (mut same, mut used) = (0u8, 0u8);
        for (a, b) in self.0.iter().zip(&other.0) {
            same += u8::from((a == b) & (*a != 0));
            used += u8::from((a | b) != 0);
        }
        f32::from(same) / f32::from(used.max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn similarity(a: &str, b: &str, key: u64) -> f32 {
        let [a, b] = [a, b].map(|text| {
            let mut builder = SketchBuilder::new();
            builder.add(text);
            builder.finish(Key(key))
        });
        a.similarity(&b)
    }

    #[test]
    fn near_copies_are_similar_in_any_script_and_under_any_key() {
        let (text, near, far) = (
            "我现在需要再检查一次这个配置文件，然后就会添加你要的那个选项并运行全部测试",
            "我现在需要再检查一次这个配置文件，然后就会添加你要的那个选项并运行所有测试",
            "订单已经在今天早上离开仓库，快递员预计明天中午之前送达",
        );
        assert!(similarity(text, near, 1) > 0.7);
        assert!(similarity(text, far, 1) < 0.1);
        assert_eq!(similarity(text, near, 1), similarity(text, near, u64::MAX));
    }
}
