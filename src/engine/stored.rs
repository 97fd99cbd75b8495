//! How state is declared, so that every later release can read it.

/// A struct that stores keep. Its fields go by name, so they may be added, removed or reordered, but never renamed or
/// given another meaning. Use it as `#[apply(stored)]`. A field that has its default value is left out, which makes most of them very small.
macro_rules! stored {
    ($item:item) => {
        #[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::engine::stored::is_default")])]
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        $item
    };
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
