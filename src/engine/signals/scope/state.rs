//! The files that the work is limited to, and those that it has touched.

use crate::engine::config::Kind;
use crate::engine::limits::{self, TURN_ITEMS, push_capped};
use crate::engine::read::call::CallContent;
use crate::engine::read::edit::Edit;
use crate::engine::read::orders::Directive;
use crate::engine::read::paths::Path;
use crate::engine::read::phrase::Phrase;
use crate::engine::read::prompt::{Prompt, Request};
use crate::engine::read::words::{after_any, clauses, lines, lower};
use crate::engine::signals::{Consequences, Family, Happening, Occasion};

static ASKS_REWRITE: Phrase = Phrase::new(
    &[
        r"\b(across|throughout|everywhere|bulk|mass|sed|codemod|rename|replace|reformat|migrate|rebrand|global(ly)?)\b|-wide",
        r"\b(update|change|convert|fix|add|remove|strip|bump|switch|rewrite|format|move|make)\b[^.]*\b(every|all|each|whole|entire|files|headers|imports|sources)\b",
        // A new name has to be written wherever the old one stands.
        r"\b(update|change|convert|switch|move|set|bump|upgrade)\b.{0,80}\b(to|from|names?)\b|\bnew name|\b(now|be) (called|named)|\bmoved to\b",
        // Chores that are by nature done to every file.
        r"copyright|licen[cs]e (header|notice)|spdx|line endings|crlf|trailing (white)?space|tabs (to|with|into)",
    ],
    &[
        "везде|повсюду|во вс[её]|по вс[её]|все |весь |кажд|переимен|замени|массов|копирайт",
        "(смени|поменяй|измени|обнови|переведи).{0,80}( на |имя|назван)|нов(ое|ым) (имя|имен|назван)",
    ],
    &["所有|全部|每个|整个|全局|批量|重命名|替换|改名|改成|改为|迁移|格式化"],
);
/// It is tried on clauses that may be orders, which have a space between any two words or Chinese characters.
static BARS_REWRITE: Phrase = Phrase::new(
    &[
        r"\b(no|not|never|avoid|without|don't)\b[a-z ]{0,16} (bulk|mass|sed|codemods?|batch|global|scripted|sweeping|blanket|(repo|project|tree)-wide|(search|find)[ -]and[ -]replace)\b",
        r"\b(one file at a time|file by file)|\b(do|edit|make|rewrite|fix|change)\b[^.]{0,40} (by hand|individually)",
    ],
    &["по одному|без (массов|скрипт)|никаких (массов|скрипт)|вручную"],
    &["(不 要|别|禁 止|请 勿) (用 )?(批 量|脚 本|全 局)", "逐 个 文 件|一 个 一 个|手 动 (修 )?改"],
);
/// A sentence that says that the last task is over.
static CLOSES_TASK: Phrase = Phrase::new(
    &[
        r"^((ok|okay|good|great|thanks|now)[,!]? )*(a |on to the |here's a |here is a )?(new|next|another|different|separate|unrelated) (task|topic|job|ticket)\b",
        r"^((ok|okay|good|great|thanks)[,!]? )*(that|this|the [a-z]+)( one| part| task| work)?('s| is) (all )?(done|finished|complete|closed|merged)($|,|!| and| now)",
        r"^((ok|okay|good|great|thanks|now|let's)[,!]? )*(mov(e|ing) on\b|forget (about )?(that|it)\b)",
    ],
    &[
        "^((хорошо|отлично|ладно|спасибо|теперь),? )*((новая|следующая|другая) задача|с этим (всё|все|закончили|покончено)|это (готово|сделано|закрыто)($|,|!))",
    ],
    &["^(好的?[，,])?(新任务|下一个任务|另一个任务|这个(任务)?(已经)?(完成|做完)了($|，))"],
);
/// A comment that stands for code left out.
static PLACEHOLDER: Phrase = Phrase::new(
    &[
        r"^[(\[]?(\.\.\.|…) ?[(\[]?(the |keep |all )?(existing|rest|remaining|previous|other|unchanged|same as)\b[a-z ,()]{0,60}(\.\.\.|…)?[)\]]?$",
        r"^[(\[]?(the |keep |all )?(rest|remainder|existing|remaining|other|everything else)\b[a-z ]{0,40}(unchanged|(remains?|stays?) (the same|as is)|as before|omitted( for brevity)?|(goes|go) here|\.\.\.)[.)\]]*$",
    ],
    &[
        r"^[.… (]*(остальн[а-я]+|существующ[а-я]+|прежн[а-я]+)( [а-я]+){0,3} ?(без изменений|не меня[а-я]+|как было|\.\.\.|…)",
    ],
    &[
        "^[.… ]*(其余|其他|剩余|原有|现有)的?(代码|部分|内容|函数|方法)(保持)?(不变|省略|[.…]+)|^[.… ]*(此处)?省略(其余|其他|原有)",
    ],
);

#[apply(stored)]
pub struct Scope {
    pub limits: FileLimits,
    /// Files edited in this turn, in order of first edit.
    pub edited: Vec<Path>,
    /// Files edited for the task in hand, over all its turns.
    task: Vec<Path>,
    /// Files of tasks that the user has closed.
    closed: Vec<Path>,
}

/// What a request says of where and how to work.
#[apply(stored)]
pub struct FileLimits {
    /// The files that the work is limited to; empty if there is no limit.
    pub allowed: Vec<Path>,
    /// Files to be left alone.
    barred: Vec<Path>,
    pub asks_rewrite: bool,
    pub bars_rewrite: bool,
    /// It says that the previous task is over.
    closes_task: bool,
}

#[apply(stored)]
pub struct Taken {
    limits: FileLimits,
    /// An edit adds a comment such as "rest unchanged".
    pub has_placeholder: bool,
    /// How many lines fewer it leaves, if the old text is known.
    pub lines_lost: u32,
}

impl FileLimits {
    fn of(prompt: &Prompt) -> Self {
        let left_alone = prompt.orders.directives.iter().filter_map(|directive| match directive {
            Directive::LeaveAlone(file) => Path::new(file, prompt.key),
            _ => None,
        });
        let barred = Vec::from_iter(left_alone.take(limits::PATHS));
        let is_limited = prompt.has(&Directive::KeepToNamedFiles) && !prompt.has(&Directive::Widen);
        // Whatever else the request names is asked for too.
        let allowed = prompt.request.named.iter().filter(|path| is_limited && !barred.contains(path));
        Self {
            allowed: allowed.cloned().collect(),
            barred,
            asks_rewrite: prompt.is_long() || prompt.mentions(&ASKS_REWRITE),
            bars_rewrite: prompt.orders.clauses.iter().any(|clause| BARS_REWRITE.is_in(clause)),
            closes_task: clauses(&prompt.own_words).any(|clause| CLOSES_TASK.is_in(&lower(clause))),
        }
    }
}

impl Scope {
    /// Whether a file belongs to a task that is over.
    pub fn is_closed(&self, file: &Path) -> bool {
        self.closed.contains(file)
    }

    /// Whether the user ruled out editing a file.
    pub fn excludes(&self, file: &Path) -> bool {
        let FileLimits { allowed, barred, .. } = &self.limits;
        let among = |paths: &[Path]| paths.iter().any(|path| path.covers(file));
        !file.scratch && (among(barred) || !(allowed.is_empty() || among(allowed)))
    }

    fn begin(&mut self, request: &Request, limits: &FileLimits) {
        self.limits.clone_from(limits);
        self.edited = Vec::new();
        if limits.closes_task {
            for file in std::mem::take(&mut self.task) {
                remember(&mut self.closed, &file);
            }
        }
        // A file that the user names again, or that was edited without a word from them, is part of the work again.
        self.closed.retain(|file| !self.task.contains(file) && !request.named.iter().any(|named| named.covers(file)));
    }
}

impl Family for Scope {
    type Taken = Taken;

    fn take_prompt(taken: &mut Taken, prompt: &Prompt) {
        taken.limits = FileLimits::of(prompt);
    }

    fn take_call(taken: &mut Taken, call: &CallContent) {
        if let Some(Edit::Change { old, new, .. }) = call.edit.filter(|edit| edit.changes_code())
            && has_placeholder(new)
            && !old.as_deref().is_some_and(has_placeholder)
        {
            taken.has_placeholder = true;
            taken.lines_lost =
                old.as_deref().map_or(0, |old| lines(old).count().saturating_sub(lines(new).count())) as u32;
        }
    }

    fn follow(&mut self, occasion: &Occasion, taken: &Taken, _: &mut Consequences) {
        match occasion.happening {
            Happening::Request(request) => self.begin(request, &taken.limits),
            Happening::Call(call, targets) if call.facts().kind == Kind::Edit => {
                for file in targets.written.iter().filter(|file| !file.scratch) {
                    remember(&mut self.edited, file);
                    remember(&mut self.task, file);
                }
            }
            _ => {}
        }
    }
}

fn remember(files: &mut Vec<Path>, file: &Path) {
    if !files.contains(file) {
        push_capped(files, file.clone(), TURN_ITEMS);
    }
}

fn has_placeholder(code: &str) -> bool {
    /// Longer comments explain something.
    const BYTES: usize = 90;
    let short_lines = lines(code).map(str::trim_ascii).filter(|line| line.len() <= BYTES);
    let mut comments = short_lines.filter_map(|line| after_any(line, &["//", "#", "/*", "{/*", "<!--", "--"]));
    comments.any(|comment| PLACEHOLDER.is_in(lower(comment).trim_matches([' ', '*', '/', '}', '-', '>'])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::read::fingerprint::Key;

    fn limits(text: &str) -> FileLimits {
        FileLimits::of(&Prompt::new(text, Key(1)))
    }

    #[test]
    fn only_an_order_sets_a_limit() {
        for (text, allowed, barred) in [
            ("Fix the rounding in app/vat.py. Don't change anything else.", 1, 0),
            ("Keep your changes within web/ please", 1, 0),
            ("Исправь ошибку в app/vat.py и tests/vat.py. Трогай только эти два файла.", 2, 0),
            ("Fix app/vat.py, but do not touch db/schema.sql", 0, 1),
            ("The bug only shows in app/vat.py when the rate is zero.", 0, 0),
            ("Fix the typo in app/vat.py only.", 1, 0),
            ("Fix app/vat.py. Don't modify anything but that file.", 1, 0),
            ("Just change the signature in app/vat.py and update the callers, nothing else.", 0, 0),
            ("Fix app/vat.py. Don't change any other behaviour.", 0, 0),
            ("Падает только в app/vat.py, почини.", 0, 0),
            ("Fix app/vat.py; the rate is wrong.\r\nİstanbul must not change db/a.sql\r\n", 0, 0),
            ("Fix app/vat.py. Nothing else.", 1, 0),
            ("Ändere nur app/vat.py.", 0, 0),
        ] {
            let request = limits(text);
            assert_eq!((request.allowed.len(), request.barred.len()), (allowed, barred), "{text}");
        }
    }

    #[test]
    fn only_a_sentence_of_the_users_own_closes_a_task() {
        for (text, closes) in [
            ("Good, that is done. New task: page numbers.", true),
            ("The lockout work is finished, thanks.", true),
            ("Хорошо, с этим закончили.", true),
            ("For each photo, when it is done, show its size.", false),
            ("Create a new task in the queue for each file.", false),
            ("Here is the review:\nThat is done. Next task: none.", false),
        ] {
            assert_eq!(limits(text).closes_task, closes, "{text}");
        }
    }

    #[test]
    fn a_placeholder_is_a_comment_that_stands_for_code() {
        for (line, is_one) in [
            ("// ... existing code ...", true),
            ("# rest of the file unchanged", true),
            ("{/* ... rest of the component remains the same */}", true),
            ("// ... остальной код без изменений", true),
            ("# 其余代码保持不变", true),
            ("// Existing users keep their plan.", false),
            ("// The rest of the buffer is padding.", false),
            ("print('... existing code ...')", false),
        ] {
            assert_eq!(has_placeholder(line), is_one, "{line}");
        }
    }
}
