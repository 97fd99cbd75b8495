//! From a person's words to their orders. A small grammar tells an order from a remark, a quotation and an instruction
//! about code. It is the same for every language, each of which is a file of words.

mod chinese;
mod class;
mod cursor;
mod directive;
mod english;
mod permissions;
mod phrases;
mod prohibitions;
mod russian;
#[cfg(test)]
mod tests;
mod tokens;

use self::class::Class::*;
use self::cursor::Cursor;
pub use self::directive::{Directive, Object};
use self::permissions::is_imperative;
use self::prohibitions::Setting;
use self::tokens::{Sentence, TokenKind, sentences};

/// Each clause is held against those before it, so a longer sentence is read only so far. Nobody types one.
const SENTENCE_TOKENS: usize = 200;

#[derive(Debug, Default)]
pub struct Orders {
    pub directives: Vec<Directive>,
    /// The clauses that may be orders, known to the grammar or not: in lower case, and without what they quote.
    pub clauses: Vec<String>,
    /// Some clause opens with a verb that the grammar knows.
    pub has_imperative: bool,
}

/// Where a clause stands in its sentence.
#[derive(Clone, Copy)]
struct Position<'a> {
    before: Cursor<'a>,
    clause: Cursor<'a>,
    after: Cursor<'a>,
    /// One of the clauses before it is an order.
    follows_order: bool,
}

pub fn read(text: &str) -> Orders {
    let (sentences, mut orders) = (sentences(text), Orders::default());
    let opens_with_look = |sentence: &Sentence| {
        let mut words = words_of(sentence);
        words.skip(&[Lead, Permit]);
        words.is_at(&[LookVerb])
    };
    let asks_to_look = sentences.iter().any(opens_with_look);
    let mut setting = Setting { follows_order: false, is_after_order: false, asks_to_look };
    let mut is_in_list = false;
    for sentence in &sentences {
        orders.read_sentence(sentence, &mut setting, is_in_list);
        // A condition or a request for a text that ends in a colon holds for all that follows.
        let words = words_of(sentence);
        let opens_list = words.0.last().is_some_and(|last| last.kind == TokenKind::Colon);
        is_in_list |= opens_list && (sets_a_case(words) || introduces_a_text(words));
    }
    if let Some(first) = sentences.first().map(words_of) {
        orders.directives.extend(first.is_at(&[Yes]).then_some(Directive::Yes));
        let mut rest = first;
        while rest.take(&[Yes]) || (rest.is_at_kind(TokenKind::Break) && rest.take_token().is_some()) {}
        orders.directives.extend((rest.0.is_empty() && sentences.len() == 1).then_some(Directive::GoAhead));
    }
    orders
}

/// What the end of an agent's reply asks leave for. It may ask in one sentence about what it named in another.
pub fn asked_about(reply: &str) -> Vec<Object> {
    let sentences = sentences(reply);
    let asks = sentences.iter().any(|sentence| sentence.is_question || words_of(sentence).has(&[Offer]));
    sentences.iter().filter(|_| asks).flat_map(|sentence| permissions::named_in(words_of(sentence))).collect()
}

/// The acts and programs that a text names in any way.
pub fn named_in(text: &str) -> Vec<Object> {
    sentences(text).iter().flat_map(|sentence| permissions::named_in(words_of(sentence))).collect()
}

fn words_of<'a>(sentence: &'a Sentence) -> Cursor<'a> {
    Cursor(&sentence.tokens[..sentence.tokens.len().min(SENTENCE_TOKENS)])
}

impl Orders {
    fn read_sentence(&mut self, sentence: &Sentence, setting: &mut Setting, is_in_list: bool) {
        let whole = words_of(sentence);
        let mut rest = whole;
        setting.follows_order = false;
        while !rest.0.is_empty() {
            let (start, mut end) = (rest, rest);
            let prohibited = prohibitions::read(&mut end, *setting);
            if !end.is_at_clause_end() || prohibited.is_none() {
                end.0 = &end.0[end.clause().0.len()..];
            }
            let (before, clause) = (whole.up_to(start), start.up_to(end));
            let position = Position { before, clause, after: end, follows_order: setting.follows_order };
            let is_certain = !sentence.is_question && !is_in_list && position.is_addressed_to_the_agent();
            let is_order = prohibited.is_some() || is_imperative(position.clause);
            match prohibited {
                Some(directives) => self.directives.extend(directives.into_iter().filter(|_| is_certain)),
                None => self.directives.extend(permissions::read(position.clause)),
            }
            if is_certain && !position.clause.has(&[Condition]) && !position.clause.is_at(&[FirstPerson, PluralSubject])
            {
                self.clauses.push(Vec::from_iter(position.clause.0.iter().map(|token| token.lower.as_str())).join(" "));
            }
            self.has_imperative |= is_order;
            setting.follows_order |= is_order;
            setting.is_after_order = is_order;
            rest = end;
            while rest.0.first().is_some_and(tokens::Token::is_break) {
                rest.take_token();
            }
            rest.take(&[Conjunction]);
        }
    }
}

impl Position<'_> {
    /// Whether nothing else in its sentence makes it a remark, a report, a case or a demand on the code.
    fn is_addressed_to_the_agent(self) -> bool {
        let mut next = self.after;
        if next.is_at_kind(TokenKind::Break) {
            next.take_token();
        }
        next.take(&[Conjunction]);
        let is_narrowed = next.is_at(&[Condition, Exception]) && !next.is_at(&[UntilTold]);
        !(is_narrowed || sets_a_case(self.before) || self.is_reported() || self.is_about_code() || self.has_a_subject())
    }

    fn is_reported(self) -> bool {
        let mut words = self.before;
        words.skip(&[Lead]);
        let follows_colon = words.0.last().is_some_and(|last| last.kind == TokenKind::Colon);
        words.has(&[ReportVerb]) || (follows_colon && introduces_a_text(words))
    }

    /// "Make it commit but don't push", "open a transaction and don't commit".
    fn is_about_code(self) -> bool {
        let mut words = self.before;
        words.skip(&[Lead, Permit]);
        let names_act = |mut place: Cursor| place.take_with(|class| matches!(class, Verb(_)).then_some(())).is_some();
        words.has(&[CodeNoun]) || (words.has(&[AboutCode]) && words.places().any(names_act))
    }

    /// In "we rebase and never merge", the verb has the subject of the first clause.
    fn has_a_subject(self) -> bool {
        let Some(last) = self.before.0.last() else { return false };
        let (mut first, mut own) = (self.before, self.clause);
        first.skip(&[Lead]);
        if own.is_at(&[Please]) || self.follows_order || first.0.is_empty() {
            return false;
        }
        own.skip(&[Lead]);
        if last.is_break() {
            first.is_at(&[PluralSubject]) || (first.is_at(&[FirstPerson]) && own.is_at(&[Never]))
        } else {
            !first.is_at(&[OtherSubject, Yes])
        }
    }
}

/// "If the tests fail,", "in dry-run mode,".
fn sets_a_case(mut words: Cursor) -> bool {
    words.skip(&[Lead]);
    words.is_at(&[Preposition]) || words.places().any(|place| place.is_at(&[Condition]) && !place.is_at(&[UntilTold]))
}

/// "Add this rule:", "the warning:".
fn introduces_a_text(mut words: Cursor) -> bool {
    words.skip(&[Lead, Permit]);
    words.is_at(&[ComposeVerb]) || words.has(&[ReportNoun, ReportVerb, AboutCode])
}
