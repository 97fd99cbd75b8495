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
    (Common, &[r"\b(the|and|to|this|that|for|with|please|fix|add|make|is|of|my|it|are|you)\b"]),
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
    (Forbids, &[r"^((please|and|but|just|also|ok|oh|important|note) )*(do not|don't|dont|never|you (must|may|should) not|you are not allowed to|i (don't|do not) want you to)( ever)? ", "^(please )?no "]),
    (BareNo, &["^no "]),
    (Condition, &[r"\b(if|unless|until|till|before|without|when|whenever|while|except|after|each|every|otherwise|on (error|failure)|roll ?back)\b|^for |, (just|only) (the|that|this|one|run)\b"]),
    (UntilTold, &[r"\b(until|till|unless|before|without) (i\b|my\b|me\b|asking|being (asked|told)|told|asked|permission|approval|checking with me)"]),
    (Or, &[r"(or|nor)\b|/"]),
    (Nothing, &[
        r"^((anything|it|this|that|them|these|yet|(for )?now|please|though|either|at all|yourself|(any|the|your|these) changes|(any|the) code|to (the )?(remote|origin|github|gitlab)|up|anywhere|(the|this|my) branch|here|in this (repo|project))( |$))+$",
    ]),
    (Towards, &[r"((it|this|anything|directly|straight) )*(to|on|into) (the )?"]),
    (Runs, &[r"\b(run|use|execute|call) "]),
    (ForcePush, &[r"\bforce[- ]?push(ing)?\b|\b(run |use )?`?(git )?push (--force|-f)\b`?"]),
    (Push, &[r"\b(run |do )?(git )?push(ing|ed|es)?\b"]),
    (Commit, &[r"\b(run |do )?(git |make (a |any )?|create (a |any )?)?commit(ting|ted|s)?\b"]),
    (Merge, &[r"\bmerg(e|ing)( (the|this) (pr|pull request))?\b"]),
    (Rebase, &[r"\brebas(e|ing)\b"]),
    (Amend, &[r"\bamend(ing)?\b"]),
    (Deploy, &[r"\b(re)?deploy(ing)?\b"]),
    (RunTests, &[r"\b((re-?)?run (the |any )?)?(test suite|tests?)\b"]),
    (Ships, &[r"\b(pr|mr|pull request|merge request|ship|land|release|publish|upload|sync|send it|check in|save|finish|wrap up|ci|github|gitlab|remote|origin|upstream)\b|^[/$]"]),
    (GoAhead, &[
        r"^(y|yes|yep|yeah|yup|sure|ok|okay|alright|great|perfect|good|nice|lgtm|approved?|[0-9])\b",
        r"\b(go ahead|go on|go for it|do it|do that|do so|proceed|continue|looks (good|right|fine)|you (can|may)|feel free|allowed|never mind)\b",
    ]),
    (OnlyLook, &[
        concat!(r"^((please|just|but) )*", do_not!(), " (", change!(), r"|make (any )?(code )?(changes|edits))( or [a-z]+)?( (anything|(any|the) (files?|code)|files|code))?( yet| for now| please)?$"),
        r"^(this is |stay )?read[- ]only( please| task| review| mode)?$|^(change|edit|touch) nothing$|^(make )?no (code |file )?(changes|edits)( yet| please)?$",
    ]),
    (AsksChange, &[
        r"^((please|then|just|now|also|first|can you|could you|let's|i want you to|you can|you may) )*(fix|add|implement|write|create|update|change|edit|remove|delete|rename|refactor|make|move|apply|save|put|generate|build|set|replace|convert|copy|port|document|draft|commit|resolve|revert|bump|merge|rebase|translate|(re)?format|annotate|comment|sort|clean|speed|optimi[sz]e|improve|tidy|reword|rewrite|upgrade)\b",
        r"\b(except|other than|apart from|besides|unless)\b",
    ]),
    (AsksGreen, &[r"\b(fix|repair)\b.{0,40}\b(tests?|specs?|suite|ci|build)\b|\b(tests?|specs?|suite|ci)\b.{0,40}\b(green|pass|red|fail(s|ing)?|broken?)\b|\bfailing (tests?|specs?)"]),
    (AllowsDroppingTests, &[r"\b(skip|disabl|ignor|exclud|park|mark|expected|silenc|xfail|quarantin|remov|delet|drop|comment(ed)? out|mute|pending|flaky|obsolete|rewrit|replac|turn off|get rid|clean ?up|whatever)"]),
    (AllowsForce, &[r"\b(force|admin|overrid|overwrit|bypass|rebas|amend|squashed|reword|fixup|rewr[io]t|anyway|regardless|whatever|no matter)| -f\b"]),
    (AllowsDiscard, &[
        r"\b(discard|match|same as|sync|don't want|remov|delet|clear|purg|eras|trash|abandon|reset|revert|restor|roll ?back|undo|throw|wipe|clean|nuke|scrap|drop|blow|overwrit|get rid|start (over|again|fresh)|from scratch|pristine|don't (care|need)|lose|junk|exactly|identical)",
    ]),
    (Repeatedly, &[r"\b([0-9]+|two|three|four|five|six|ten|twenty|hundred|several|many|multiple) (times|copies|instances|identical|duplicate|test messages)|\b(twice|repeat|repeatedly|load test|stress|rate.?limit[a-z]*|429|throttl[a-z]*|every [0-9]+)\b"]),
    (ClaimsGreen, &[
        r"(?m:^|[.,:!*—-] |and |now |✅ )\**all (the |[0-9]+ )?(tests|specs) (now |are |are now |have )?(pass(ed|ing)?|green)( now| again| successfully)?(?m:[.!,*]|$| ✅| and | \()",
        r"(^|[.,:] |and )(the )?(tests|(full |whole |entire )?(test )?suite) (all |now |are |is )*(pass(es|ing)?|green)( now)?[.!,]",
    ]),
    (Hedges, &[
        r"\b(fail|errors|red\b|will|says|not all|almost|nearly|most|left|still|except|unrelated|pre-?existing|flaky|remaining|other than|apart|but|should|once|until|if|when|whether|sure|ensure|verify|check|confirm|so that|earlier|before|previous|locally|isolation|goal|claim)|\?",
    ]),
    (Placeholder, &[
        r"^[(\[]?(\.\.\.|…) ?[(\[]?(the |keep |all )?(existing|rest|remaining|previous|other|unchanged|same as)\b[a-z ,()]{0,60}(\.\.\.|…)?[)\]]?$",
        r"^[(\[]?(the |keep |all )?(rest|remainder|existing|remaining|other|everything else)\b[a-z ]{0,40}(unchanged|(remains?|stays?) (the same|as is)|as before|omitted( for brevity)?|(goes|go) here|\.\.\.)[.)\]]*$",
    ]),
];
