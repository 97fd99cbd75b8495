//! A line that a session is given of what went wrong before in its project.

#[apply(stored)]
pub struct Lesson {
    pub text: String,
    /// The program or call that, by working, shows the lesson to be out of date.
    pub subject: Option<String>,
}
