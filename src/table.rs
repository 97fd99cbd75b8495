//! Tables to which a new entry is one file and one line.

/// Declares a module for each name, and a constant that lists one item from each.
///
/// `cargo fmt` does not follow modules that a macro declares, so `.ci/run` gives `rustfmt` their files.
macro_rules! table {
    ($visibility:vis const $table:ident: [$entry:ty] = $item:ident of $($module:ident,)*) => {
        $($visibility mod $module;)*

        $visibility const $table: &[$entry] = &[$($module::$item),*];
    };
}
