//! Whose sessions are meant.

use std::sync::Arc;

#[derive(Clone, Default)]
pub enum Whose {
    #[default]
    Anyones,
    /// Only this user's.
    Only(Arc<str>),
    /// This user's, if there is one, and those that name no user, as curl's and an earlier release's do.
    NotAnothers(Option<Arc<str>>),
}

impl Whose {
    pub fn includes(&self, user: Option<&str>) -> bool {
        match self {
            Self::Anyones => true,
            Self::Only(name) => user == Some(name),
            Self::NotAnothers(name) => user.is_none() || user == name.as_deref(),
        }
    }
}
