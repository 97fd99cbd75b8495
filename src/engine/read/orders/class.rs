//! The classes of words that the grammar knows. Each language's file lists its phrases under them.

use crate::engine::read::effects::Act;

/// Phrases in lower case, with `|` between them. `{a,b}` stands for each of its parts in turn, which may be empty.
pub type Words = &'static [(Class, &'static str)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// May open an order, and adds nothing: "please".
    Lead,
    /// Asks for or allows the verb that follows: "can you", "you may".
    Permit,
    /// Begins another clause: "but".
    Conjunction,
    /// Joins two acts: "or".
    Or,
    And,

    /// Forbids the verb that follows: "do not".
    DoNot,
    /// Does so too, and is also how people tell of a habit: "never".
    Never,
    /// Forbids the [`Self::Gerund`] that follows: "avoid".
    Avoid,
    Without,
    /// A noun after it may as well be a remark: "no commits".
    No,
    /// Turns down one tool for another: "instead of".
    Rather,
    /// May stand between a prohibition and its verb: "ever".
    Adverb,
    /// Any word that negates.
    Negation,
    Please,

    Verb(Act),
    Noun(Act),
    /// As in "get it pushed", after a [`Self::Wish`].
    Participle(Act),
    /// Two acts in one word.
    CommitOrPush,
    Gerund,
    Wish,
    /// A verb may follow it anywhere in a clause: "to".
    BeforeVerb,
    /// Asks for something that takes a commit and a push: "open a PR". A release takes a merge and a deployment too.
    Publish,
    Release,
    /// Stands before a command: "run".
    Run,
    /// Does too, or before a thing to use in code: "use".
    Use,
    /// A program that is never also the name of a thing in code.
    Tool,
    /// Stands before a branch: "to".
    Towards,
    BranchNoun,

    /// The verbs that open an order: to change something, to look, or to do anything else.
    ChangeVerb,
    LookVerb,
    OtherVerb,
    /// One that asks for the work itself, so that "without committing" is about the agent and not about the code.
    WorkVerb,
    /// One that asks for a text, which may be what follows a colon.
    ComposeVerb,
    /// What follows is someone else's words: "says".
    ReportVerb,
    ReportNoun,
    /// What is said may be about the code's behaviour: "should", "make it".
    AboutCode,
    /// A thing in code that is committed or pushed to: "transaction".
    CodeNoun,
    /// A subject that a bare verb further on may belong to: "they".
    PluralSubject,
    FirstPerson,
    /// One that no bare verb can belong to: "it".
    OtherSubject,

    /// What follows holds only in some case: "if".
    Condition,
    /// That case is the person's own word, so it is a ban all the same: "until I say so".
    UntilTold,
    /// Narrows the clause before it: "just the".
    Exception,
    Preposition,
    Determiner,
    /// May follow an act without narrowing it: "anything".
    Filler,
    /// Does too, and makes the ban last only until a go-ahead: "yet".
    ForNow,

    /// To edit, as in "don't touch".
    Edit,
    /// "any files".
    Everything,
    /// A verb with its object, for any change at all: "make changes".
    MakeChanges,
    /// A whole order to change nothing; and one that may as well be a remark.
    LookOnly,
    NoChanges,
    Only,
    /// "keep your changes within".
    Confine,
    FileNoun,
    /// "anything else"; "anything but".
    Elsewhere,
    AllBut,
    /// A whole order to keep to the files named; and one that is an order only after another.
    LeaveTheRest,
    NothingElse,
    Leave,
    Alone,
    /// Whatever uses the files is to be changed too: "callers".
    Widens,

    Yes,
    /// A yes to whatever was held back: "go ahead".
    GoAhead,
    /// Takes back all earlier orders.
    Retraction,
    /// How an agent asks without a question mark: "let me know".
    Offer,
}
