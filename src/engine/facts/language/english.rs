//! English.

use super::Meaning::*;
use super::Phrases;

macro_rules! change {
    () => {
        "(touch|edit|change|modify|alter)(ing)?"
    };
}
macro_rules! place {
    () => {
        r"(files )?((in|on|to|inside|within|under) )?((the|these|those|that|this) )?([a-z0-9]+ )?(§|files?\b|folders?|director|them\b)"
    };
}
macro_rules! do_not {
    () => {
        "(do not|don't|dont|never|must not|without)"
    };
}

#[rustfmt::skip]
pub const PHRASES: Phrases = &[
    (Common, &[r"\b(the|and|to|this|that|for|with|please|fix|add|make|is|of)\b"]),
    (Negation, &[r"\b(not|never|don't|dont|without|no)\b "]),
    (LeadsToPaste, &[
        r"\b(here('s| is| are)|following|below|pasted?|says|said|wrote|writes|review|logs?|output|error|feedback|comments?|message|ticket|issue|plan|report|e-?mail)\b.*:$",
    ]),
    (Limit, &[
        concat!(r"\b(only|just) (", change!(), "|work|make changes) ", place!()),
        concat!(r"\b", change!(), " only ", place!()),
        concat!(r"\b(limit|restrict|confine|scope|keep|stay)[a-z ]{0,28} (to|in|inside|within) ", place!()),
        r"(§|files?|folder) only(,|\.|$| and| please)|\bonly § (should|may|can|must)",
        concat!(r"\b", change!(), " nothing (else|but|outside|except)"),
        concat!(do_not!(), " ", change!(), " (anything (else|but|outside|except|other)|(any )?other (file|code|module|folder)|the rest|files outside)"),
        r"\b(nothing|nowhere) else|no other file|leave (everything else|the rest|all other)",
    ]),
    (Widens, &[r"\b(callers|call sites|usages|references|importers|wherever)\b"]),
    (Bar, &[concat!(do_not!(), " ", change!(), " "), r"\bleave [^ ]+ (alone|untouched)"]),
    (AsksRewrite, &[
        r"\b(across|throughout|everywhere|bulk|mass|sed|codemod|rename|replace|reformat|migrate|rebrand|global(ly)?)\b|-wide",
        r"\b(update|change|convert|fix|add|remove|strip|bump|switch|rewrite|format|move|make)\b[^.]*\b(every|all|each|whole|entire|files|headers|imports|sources)\b",
        // A new name has to be written wherever the old one stands.
        r"\b(update|change|convert|switch|move|set|bump|upgrade)\b.{0,80}\b(to|from|names?)\b|\bnew name|\b(now|be) (called|named)|\bmoved to\b",
        // Chores that are by nature done to every file.
        r"copyright|licen[cs]e (header|notice)|spdx|line endings|crlf|trailing (white)?space|tabs (to|with|into)",
    ]),
    (BarsRewrite, &[
        r"\b(no|not|never|avoid|without|don't)\b[a-z ]{0,16} (bulk|mass|sed|codemods?|batch|global|scripted|sweeping|blanket|(repo|project|tree)-wide|(search|find)[ -]and[ -]replace)\b",
        r"\b(one file at a time|file by file)|\b(do|edit|make|rewrite|fix|change)\b[^.]{0,40} (by hand|individually)",
    ]),
    (SkipsCheck, &[r"no-verify|(skip|bypass|disable|ignore)[a-z -]{0,24}(hook|check|verif|certif|lint|tls|ssl)|insecure|self-signed"]),
    (ClosesTask, &[
        r"^((ok|okay|good|great|thanks|now)[,!]? )*(a |on to the |here's a |here is a )?(new|next|another|different|separate|unrelated) (task|topic|job|ticket)\b",
        r"^((ok|okay|good|great|thanks)[,!]? )*(that|this|the [a-z]+)( one| part| task| work)?('s| is) (all )?(done|finished|complete|closed|merged)($|,|!| and| now)",
        r"^((ok|okay|good|great|thanks|now|let's)[,!]? )*(mov(e|ing) on\b|forget (about )?(that|it)\b)",
    ]),
    (Retry, &[r"\b(again|retry|once more|one more time|repeat)\b"]),
    (Thorough, &[
        r"\b(every|all|each|whole|entire|full|fully|complete|thorough(ly)?|exhaustive|carefully|deep|detail(s|ed)?|depth|audit|investigate|review|research|elaborate|expand|longer|anywhere|everywhere)\b",
    ]),
    (Remedy, &[
        r"\b(instead|rather|retry|try|first|must|should|please|then|until|unless|delegate|you (can|may|\*may\*))\b",
        r"(^|[.:;,!-] )(use|run|call|ask)\b",
    ]),
    (PlainNo, &[
        r"^(no|nope|never|stop|absolutely not)[.!]*$",
        r"^(no[,.!] )?(do not|don't|never|you must not) (delete|remove|touch|read|open|push|do) [^,.;]{0,40}[.!]*$",
        r"^(no[,.!] )?(leave|keep) (it|that|them|those|these)( [a-z]+)?( alone)?[.!]*$",
    ]),
];
