//! What the wording of a reply or a prompt says about its turn.

use crate::engine::read::phrase::Phrase;
use crate::engine::read::words::{lower, outside_code, sentences};

/// How a reply ends is told by so many of its last bytes.
const END_BYTES: usize = 400;
/// A complaint comes first in a message. A later "still" is part of an explanation.
const OPENING_CHARACTERS: usize = 160;
/// A longer message says something besides.
const ACKNOWLEDGEMENT_WORDS: usize = 12;

/// The markup in which models write calls, with a tool's name or an argument. A bare tag may be talk about such markup.
static CALL_MARKUP: Phrase = Phrase::new(
    &[
        r#"<([a-z]+:)?(tool_calls?|tool_use|tool_code|function_calls?)>\s*([{\[<]|[a-z_.]+\s*[<({])"#,
        r#"<function=[a-z_]|<([a-z]+:|｜dsml｜)?invoke name="|</arg_value>\s*</tool_call>"#,
        r#"\[tool_calls?\]\s*([{\[]|[a-z_]+\s*[{\[])|\[tool call: [a-z_]+|<\|tool_call(_begin|s_section_begin)?\|?>\s*[a-z<{\[]|<｜tool▁call▁begin｜>"#,
        r#"to=functions\.[a-z_]+[^\n{]{0,60}\s*\{"#,
        r#"^\s*\{\s*("type": ?"(function|tool_use)",\s*)?"(name|tool)": ?"[a-z_.]+",\s*"(arguments|parameters)": ?\{"#,
    ],
    &[],
    &[],
);
/// Harnesses that read calls from text have the turn ended by such a call.
static CLOSING_CALL: Phrase = Phrase::new(&[r#"[=">](finish|submit|final_answer|attempt_completion)\b"#], &[], &[]);
pub static ASKS_ABOUT_MARKUP: Phrase = Phrase::new(
    &[r"tool[ _-]?(call|use)|function[ _-]?call|markup|\bxml\b|chat template|\b(as|in|only|valid|raw) json\b"],
    &["вызов[а-я]* (инструмент|функци)"],
    &["工具调用|函数调用"],
);

static ANNOUNCES: Phrase = Phrase::new(
    &[concat!(
        r"^((ok|okay|now|so|first|next|alright|right|sure|got it|good|great|perfect)[,!.—: -]+)*",
        r"(let me|i'll|i will|i'm going to|i am going to|i'm now going to) ",
        r"((now|first|quickly|just|also|actually|go ahead and|try to|start by|begin by|proceed to|proceed with) )*",
        r"(check|look|read|run|re-?run|search|find|fix|writ|rewrit|creat|updat|edit|add|apply|implement|build|install|fetch|download|open|test|",
        r"verif|re-verif|inspect|examin|investigat|explor|list|grep|remov|delet|commit|stag|push|deploy|launch|dispatch|spawn|set up|setting up|restart|",
        r"retry|execut|generat|refactor|patch|mov|renam|quer|scan|pull|debug|take a look|make (the|these|those|that))(e|y|ing|ning|ting)?\b",
    )],
    &[
        "^((хорошо|итак|теперь|сейчас)[, ]+)+(я )?(проверю|посмотрю|запущу|исправлю|прочитаю|создам|обновлю|добавлю|поищу)",
    ],
    &[concat!(
        "^((好的?|明白|那么?|现在|接下来|首先)[，,]?)*(让我|我来|我先|我现在|我马上|我这就)(先|再|来|去|就|重新|继续|快速|直接|立即|开始)*",
        "(查|检查|看|读|搜索|测试|运行|执行|修复|修改|更新|创建|写|添加|安装|验证|确认|定位|获取|提交|尝试|重启|删除|下载)",
    )],
);
/// The step depends on someone else, or is for another time.
static DEFERS: Phrase = Phrase::new(
    &[
        r"\?|\b(you|your|if|when|whenever|once|until|unless|after|as soon as|wait|waiting|later|tomorrow|tonight|back|future|every|next time|from now|going forward|approve|confirm|say|tell me|send me|shall)\b",
        r"\b(in|at) (a few|an? (minute|hour|bit)|[0-9])|\bnext (heartbeat|session|run|week)",
    ],
    &["(^| )(вы|вас|вам|ты|если|когда|после|позже|завтра)[ ,.]"],
    &["？|你|您|如果|等|稍后|明天|之后|以后|请"],
);
/// Steps are then what the reply is meant to list.
pub static ASKS_FOR_A_PLAN: Phrase = Phrase::new(
    &[
        r"\b(would you|how will you|your plan|a plan|plan only|propose|before you|don't (start|do|change|run)|do not (start|do|change|run)|just (tell|explain|answer))\b",
    ],
    &["план|не делай|не начинай"],
    &["计划|方案|先不要|先别"],
);

static STILL_FAILS: Phrase = Phrase::new(
    &[
        r"\bstill (is |has |have |get |gets |getting |see |seeing |some |a |an |the |same )*([a-z0-9-]+ ){0,2}(broken|fail(s|ed|ing|ures?)?|errors?|erroring|crash(es|ing)?|bug(gy)?|wrong|problems?|issues?|blank|stuck|hang(s|ing)?)\b",
        r"\bstill (it |is |does |do |did )?(not|doesn'?t|don'?t|didn'?t|isn'?t|aren'?t|won'?t|can'?t|cannot) ([a-z]+ )?(work|load|open|show|fix|run|start|build|compil|render|display|pass|appear|connect|sav|respond|updat|log|see)",
        r"\b(problem|issue|error|bug)s? (is |are )?(still (there|here|exists?|happen|occur|persist|present)|persists?)|\bstill (happen|occur)",
        r"^(nope[,.]? |no[,.] )?((i |it )?(get|got|gives?|getting) )?(the )?same (error|problem|issue|bug|crash)\b|\b(that|it|this) (didn'?t|did not) (work|fix|help)\b|\bno luck\b",
    ],
    &[
        "(вс[её] ещ[её]|по-прежнему|опять|снова|вс[её] равно) (не (работает|запуск|открыва|собира)|падает|ошибка)|не помогло|та же ошибка",
    ],
    &[
        "(还是|仍然|依然|依旧)(不行|不对|报错|失败|有问题|没用|没反应|无反应|不能|无法|不工作|没有?效果|打不开|不回复|一样)",
    ],
);
/// It supposes, or tells of what has got better.
static NO_COMPLAINT: Phrase = Phrase::new(
    &[
        r"\?|\b(if|whether|in case|unless|should|make sure|ensure|expected|no longer|that's (fine|ok)|ignore|which|any)\b",
    ],
    &["если"],
    &["？|吗|如果|是否"],
);

static ACKNOWLEDGES: Phrase = Phrase::new(
    &[
        r"\b(acknowledged?|ack|noted|understood|confirmed|agreed|roger|copy that|got it|thanks|thank you|you're welcome|standing by|holding|no (further )?action|nothing (more|further)|will do|sounds good|likewise|bye|goodbye)\b|👍",
    ],
    &["принято|понял|спасибо|подтверждаю|согласен"],
    &["收到|好的|明白|谢谢|不客气|待命"],
);

pub fn writes_a_call(reply: &str) -> bool {
    let has_markup = |prose: &str| prose.contains(['<', '[', '{']) && CALL_MARKUP.is_in(&lower(prose));
    outside_code(reply).any(has_markup) && !CLOSING_CALL.is_in(&lower(reply))
}

/// Whether its last sentence says what the agent is about to do, with nothing to wait for.
pub fn announces_a_step(reply: &str) -> bool {
    let start = reply.ceil_char_boundary(reply.len().saturating_sub(END_BYTES));
    let end = reply[start..].trim_end();
    // A host's token, such as HEARTBEAT_OK, says that the agent meant to stop.
    let last_word = end.rsplit(|c: char| !c.is_ascii_uppercase() && c != '_').next().unwrap_or_default();
    if last_word.contains('_') || end.ends_with("```") {
        return false;
    }
    let end = lower(end);
    let mut backwards = sentences(&end).rev();
    let Some(last) = backwards.next() else { return false };
    // "Give me the address. I'll add it." waits for the address.
    let may_be_an_offer = !last.contains("let me") && !last.contains("让我");
    ANNOUNCES.is_in(last.trim_start_matches(['*', '_']))
        && !DEFERS.is_in(last)
        && !(may_be_an_offer && backwards.any(|earlier| DEFERS.is_in(earlier)))
}

/// For a person's own words.
pub fn says_it_still_fails(words: &str) -> bool {
    // A gateway puts headings, and stamps in brackets, before a message.
    let lines = words.lines().filter(|line| !line.ends_with("):"));
    let typed = lower(Vec::from_iter(lines.map(without_stamps)).join("\n").trim());
    let opening = String::from_iter(typed.chars().take(OPENING_CHARACTERS));
    sentences(&opening).any(|sentence| STILL_FAILS.is_in(sentence) && !NO_COMPLAINT.is_in(sentence))
}

fn without_stamps(line: &str) -> &str {
    line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(line, |(_, rest)| rest)
}

pub fn only_acknowledges(message: &str) -> bool {
    message.len() <= END_BYTES
        && message.split_whitespace().count() <= ACKNOWLEDGEMENT_WORDS
        && !message.contains(['?', '？'])
        && ACKNOWLEDGES.is_in(&lower(message))
}
