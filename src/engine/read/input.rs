//! A call's whole input, reduced to a hash, a size and a sketch, none of which depends on the order of its keys.

use smallvec::SmallVec;

use super::fingerprint::{SketchBuilder, chain, hash};
use crate::engine::event::Json;
use crate::engine::event::json::NAMED_FIELDS;

/// Each level is scanned by itself, so what lies deeper is hashed as it is written.
const DEPTH: u8 = 16;

pub struct InputHash {
    pub hash: u64,
    /// Bytes in its values.
    pub size: usize,
    pub sketch: SketchBuilder,
}

pub fn summarise(tool: &str, input: &Json, is_ignored: impl Fn(&str) -> bool, sketch: SketchBuilder) -> InputHash {
    let mut summary = InputHash { sketch, ..InputHash::new(tool) };
    if input.is_object() {
        summary.fields(input, &is_ignored, 0);
    } else if !input.is_null() {
        summary.value(input, 0);
    }
    summary
}

impl InputHash {
    fn new(name: &str) -> Self {
        Self { hash: hash(name.as_bytes()), size: 0, sketch: SketchBuilder::full() }
    }

    fn fields(&mut self, object: &Json, is_ignored: &dyn Fn(&str) -> bool, depth: u8) {
        if object.fields().len() == NAMED_FIELDS {
            return self.wide_object(object, depth);
        }
        let mut fields = SmallVec::<[_; 8]>::from_iter(object.fields().iter().filter(|(name, _)| !is_ignored(name)));
        fields.sort_by_key(|(name, _)| name);
        for (name, value) in fields {
            self.hash = chain(self.hash, hash(name.as_bytes()));
            self.value(value, depth + 1);
        }
    }

    /// Too many fields to sort in little memory. A sum is the same in any order.
    fn wide_object(&mut self, object: &Json, depth: u8) {
        for (name, value) in object.each_field() {
            let mut field = Self::new(&name);
            field.value(&value, depth + 1);
            (self.hash, self.size) = (self.hash.wrapping_add(field.hash), self.size + field.size);
        }
    }

    fn value(&mut self, value: &Json, depth: u8) {
        if let Some(text) = value.as_str() {
            self.text(text.trim());
        } else if value.is_object() && depth < DEPTH {
            // A copy, whose list of fields goes when this level is done.
            self.fields(&value.clone(), &|_| false, depth);
        } else if value.is_array() && depth < DEPTH {
            value.items().for_each(|item| self.value(&item, depth + 1));
        } else {
            self.text(value.raw());
        }
        // Marks the end, so that `[[a], b]` and `[[a, b]]` differ.
        self.hash = chain(self.hash, 1);
    }

    fn text(&mut self, text: &str) {
        self.hash = chain(self.hash, hash(text.as_bytes()));
        self.size += text.len();
        self.sketch.add(text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_keys_never_matters_and_every_value_does() {
        let hash_of = |fields: Vec<String>| {
            let input = serde_json::from_str(&format!("{{\"rows\": {{{}}}}}", fields.join(","))).unwrap();
            summarise("t", &input, |_| false, SketchBuilder::new()).hash
        };
        for width in [3, 3000] {
            let fields: Vec<_> = (0..width).map(|number| format!("\"k{number}\": [{number}]")).collect();
            assert_eq!(hash_of(fields.clone()), hash_of(fields.iter().rev().cloned().collect()));
            assert_ne!(hash_of(fields.clone()), hash_of(fields[..width - 1].to_vec()));
        }
    }
}
