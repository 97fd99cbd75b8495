//! A regular expression from a settings file, which can cost only so much to compile and to match.
//!
//! A lazy DFA reads a byte in one step, but gives up on a pattern with too many states, and on `\b` outside ASCII. The
//! engine that is left takes a step for each byte and each place in the pattern, so it draws on a budget.

use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{NFA, WhichCaptures};
use regex_automata::util::pool::Pool;
use regex_syntax::ast::{self, Ast, ClassPerlKind, ClassSetItem};
use regex_syntax::hir::translate::Translator;
use regex_syntax::hir::{Hir, HirKind};

use crate::engine::limits;

/// What each pattern may use on each thread while it is matched.
const CACHE_BYTES: usize = 256 << 10;
const CODE_POINTS: u64 = 0x11_0000;

pub struct Pattern {
    quick: DFA,
    caches: Pool<Cache, Box<dyn Fn() -> Cache + Send + Sync>>,
    thorough: PikeVM,
    /// How many places in it a text can be at, with counted repeats written out.
    places: usize,
}

/// What the patterns of one file may still take to compile.
pub struct Room {
    pub bytes: usize,
    /// Ignoring case goes through a class one character at a time.
    pub folded_characters: u64,
    /// For each list of patterns.
    pub places: usize,
}

impl Pattern {
    /// One that matches where any of these does. An error begins with `key`.
    pub fn new(patterns: &[String], key: &str, room: &mut Room) -> Result<Self, String> {
        let mut parsed = Vec::new();
        for (place, pattern) in patterns.iter().enumerate() {
            let key = if patterns.len() > 1 { format!("{key}[{place}]") } else { key.into() };
            parsed.push(parse(pattern, room).map_err(|cause| format!("{key}: {cause}"))?);
        }
        let whole = Hir::alternation(parsed);
        let places = places_in(&whole).max(1);
        if places > room.places {
            return Err(format!(
                "{key}: too costly to match: with repeats written out, over {} characters",
                room.places
            ));
        }
        let config = NFA::config().nfa_size_limit(Some(room.bytes / 2)).which_captures(WhichCaptures::Implicit);
        let nfa = NFA::compiler().configure(config).build_from_hir(&whole);
        let nfa = nfa
            .map_err(|_| format!("{key}: the patterns together need more than {} MiB", limits::PATTERN_BYTES >> 20))?;
        room.bytes = room.bytes.saturating_sub(nfa.memory_usage());
        let config = DFA::config()
            .cache_capacity(CACHE_BYTES)
            .skip_cache_capacity_check(true)
            .minimum_cache_clear_count(Some(1))
            .unicode_word_boundary(true);
        let quick =
            DFA::builder().configure(config).build_from_nfa(nfa.clone()).map_err(|error| format!("{key}: {error}"))?;
        let thorough = PikeVM::new_from_nfa(nfa).map_err(|error| format!("{key}: {error}"))?;
        let for_caches = quick.clone();
        Ok(Self { quick, caches: Pool::new(Box::new(move || for_caches.create_cache())), thorough, places })
    }

    pub fn bytes(&self) -> usize {
        self.thorough.get_nfa().memory_usage() + CACHE_BYTES
    }

    /// `steps` is what the slower engine may still spend. Where that is too little, it reads the text's start.
    pub fn is_in(&self, text: &str, steps: &mut usize) -> bool {
        let mut cache = self.caches.get();
        if let Ok(found) = self.quick.try_search_fwd(&mut cache, &Input::new(text).earliest(true)) {
            return found.is_some();
        }
        if cache.clear_count() > 0 {
            cache.reset(&self.quick);
        }
        let end = text.floor_char_boundary(*steps / self.places);
        *steps -= end * self.places;
        end > 0 && self.thorough.is_match(&mut self.thorough.create_cache(), Input::new(text).range(..end))
    }
}

fn parse(pattern: &str, room: &mut Room) -> Result<Hir, String> {
    let invalid = |cause: &dyn std::fmt::Display| format!("not a regular expression: {cause}");
    let tree = ast::parse::Parser::new().parse(pattern).map_err(|error| invalid(error.kind()))?;
    let Ok(folded) = ast::visit(&tree, Folding::default());
    room.folded_characters = room
        .folded_characters
        .checked_sub(folded)
        .ok_or("too costly to compile: too many wide classes ignore case; put `(?i:...)` round the words alone")?;
    Translator::new().translate(pattern, &tree).map_err(|error| invalid(error.kind()))
}

fn places_in(pattern: &Hir) -> usize {
    let within = pattern.kind().subs().iter().map(places_in).fold(0, usize::saturating_add);
    match pattern.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repeat) => within.saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize),
        HirKind::Class(_) | HirKind::Look(_) | HirKind::Empty => 1,
        _ => within,
    }
}

/// Counts the characters in a pattern's classes, at most, if it ignores case anywhere.
#[derive(Default)]
struct Folding {
    ignores_case: bool,
    characters: u64,
}

impl ast::Visitor for Folding {
    type Output = u64;
    type Err = std::convert::Infallible;

    fn finish(self) -> Result<u64, Self::Err> {
        Ok(if self.ignores_case { self.characters } else { 0 })
    }

    fn visit_pre(&mut self, tree: &Ast) -> Result<(), Self::Err> {
        let flags = match tree {
            Ast::Flags(set) => Some(&set.flags),
            Ast::Group(group) => group.flags(),
            _ => None,
        };
        self.ignores_case |= flags.is_some_and(|flags| flags.flag_state(ast::Flag::CaseInsensitive) == Some(true));
        self.characters += if matches!(tree, Ast::ClassUnicode(_)) { CODE_POINTS } else { 0 };
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Self::Err> {
        self.characters += match item {
            ClassSetItem::Range(range) => u64::from(range.end.c) - u64::from(range.start.c),
            ClassSetItem::Perl(class) if !class.negated && class.kind == ClassPerlKind::Word => CODE_POINTS / 64,
            ClassSetItem::Perl(class) if !class.negated => 0,
            ClassSetItem::Ascii(class) if !class.negated => 0,
            ClassSetItem::Empty(_) | ClassSetItem::Literal(_) | ClassSetItem::Union(_) => 0,
            _ => CODE_POINTS,
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> Result<Pattern, String> {
        Pattern::new(
            &[text.into()],
            "key",
            &mut Room { bytes: 8 << 20, folded_characters: 2 * CODE_POINTS, places: 100 },
        )
    }

    #[test]
    fn what_is_too_costly_is_refused() {
        assert!(pattern(r"(?i)\p{Any}[\s\S][^\x00]\pL").is_err_and(|cause| cause.contains("too costly to compile")));
        assert!(pattern(r"(a{20}){20}").is_err_and(|cause| cause.contains("too costly to match")));
        assert!(pattern(r"\pL\pL\pL[\s\S]").is_ok() && pattern(r"(?i)[\w-]+ [a-z]{3} \w+").is_ok());
    }

    #[test]
    fn only_the_slower_engine_spends_steps() {
        let (word, mut steps) = (pattern(r"\bцена\b").unwrap(), 1000);
        assert!(!word.is_in(&"plain ".repeat(10_000), &mut steps) && steps == 1000);
        assert!(word.is_in("а цена?", &mut steps) && !word.is_in("оценка", &mut steps));
        assert!(!word.is_in(&("да ".repeat(100) + "цена"), &mut steps) && steps < 20);
    }
}
