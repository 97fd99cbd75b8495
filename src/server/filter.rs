//! The parameters that choose sessions alike in a list and in a report.

use crate::engine::view::Card;

#[derive(Default)]
pub struct Filter {
    labels: Vec<(String, String)>,
    host: Option<String>,
    cwd: Option<String>,
}

/// Those of a query that have a value.
pub fn parameters(query: &str) -> impl Iterator<Item = (String, String)> {
    form_urlencoded::parse(query.as_bytes()).into_owned().filter(|(_, value)| !value.is_empty())
}

impl Filter {
    /// Passes over a parameter that is not one of its own.
    pub fn read(&mut self, name: &str, value: &str) -> Result<(), &'static str> {
        match name {
            "label" => {
                let (key, value) = value.split_once('=').ok_or("`label` must be key=value")?;
                self.labels.push((key.into(), value.into()));
            }
            "host" => self.host = Some(value.into()),
            "cwd" => self.cwd = Some(value.into()),
            _ => {}
        }
        Ok(())
    }

    pub fn matches(&self, card: &Card) -> bool {
        (self.host.is_none() || self.host == card.host)
            && (self.cwd.is_none() || self.cwd == card.cwd)
            && self.labels.iter().all(|(key, value)| card.labels.get(key) == Some(value))
    }
}
