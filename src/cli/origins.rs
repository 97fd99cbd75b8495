//! Prints a configuration as TOML, with where each value came from beside it.

use toml::{Table, Value};

/// The configuration as it stood once one source had been applied.
pub struct Layer {
    pub source: String,
    pub values: Table,
    /// What the source itself wrote. It may have written the value that was there already.
    pub written: Table,
}

/// `layers` are in the order applied, and `shown` is the last as it may be printed.
pub fn print(layers: &[Layer], shown: &Table) -> String {
    let mut text = String::new();
    print_table(&mut Vec::new(), shown, layers, &mut text);
    text
}

fn print_table<'a>(path: &mut Vec<&'a str>, table: &'a Table, layers: &[Layer], text: &mut String) {
    for (name, value) in table {
        path.push(name);
        let key = Vec::from_iter(path.iter().map(|part| toml_edit::Key::new(*part).to_string())).join(".");
        match value {
            Value::Table(inner) => print_table(path, inner, layers, text),
            Value::Array(items) if !items.is_empty() => {
                *text += &format!("{key} = [\n");
                items
                    .iter()
                    .for_each(|item| *text += &format!("  {item},  # {}\n", source_of_item(layers, path, item)));
                *text += "]\n";
            }
            _ => *text += &format!("{key} = {value}  # {}\n", source_of(layers, path)),
        }
        path.pop();
    }
}

fn at<'a>(table: &'a Table, path: &[&str]) -> Option<&'a Value> {
    path[1..].iter().try_fold(table.get(path[0])?, |value, name| value.get(name))
}

/// The last source that changed the value or wrote it.
fn source_of<'a>(layers: &'a [Layer], path: &[&str]) -> &'a str {
    let sets = |[before, layer]: &&[Layer; 2]| {
        let value = at(&layer.values, path);
        value != at(&before.values, path) || (value.is_some() && value == at(&layer.written, path))
    };
    &layers.array_windows().rfind(sets).map_or(&layers[0], |[_, layer]| layer).source
}

/// Lists are joined, so each item is from the first source that had it.
fn source_of_item<'a>(layers: &'a [Layer], path: &[&str], item: &Value) -> &'a str {
    let has =
        |layer: &&Layer| at(&layer.values, path).and_then(Value::as_array).is_some_and(|items| items.contains(item));
    &layers.iter().find(has).unwrap_or(&layers[0]).source
}
