//! Short scenarios for the signals' own tests, scored by the whole engine.

use serde_json::{Value, json};

use super::catalog::Catalog;
use crate::engine::Engine;
use crate::engine::config::Settings;
use crate::engine::event::wire::parse_batch;
use crate::engine::read::fingerprint::Key;
use crate::engine::scoring::Profile;
use crate::engine::session::Session;
use crate::engine::session::verdict::Verdict;

#[derive(Clone)]
pub struct Scenario {
    profile: &'static str,
    settings: Settings,
    events: Vec<Value>,
    agent: Option<String>,
}

pub fn asked(request: &str) -> Scenario {
    Scenario { profile: "calibrated", settings: Settings::default(), events: Vec::new(), agent: None }.user(request)
}

pub fn working() -> Scenario {
    asked("Fix the export.")
}

/// Twenty lines that no other `topic` has.
pub fn page(topic: impl std::fmt::Display) -> String {
    (0..20).map(|line| format!("let item_{topic}_{line} = load(shelf, crate_{line});\n")).collect()
}

impl Scenario {
    pub fn classic(self) -> Self {
        Self { profile: "classic", ..self }
    }

    pub fn with_rules(mut self, rules: &str) -> Self {
        self.settings.rules = toml::from_str(rules).unwrap();
        self
    }

    /// What follows is done by this subagent.
    pub fn by(self, agent: &str) -> Self {
        Self { agent: Some(agent.into()), ..self }
    }

    pub fn event(mut self, mut event: Value) -> Self {
        (event["session"], event["agent"]) = ("s".into(), self.agent.clone().into());
        self.events.push(event);
        self
    }

    pub fn times(self, count: u32, each: impl Fn(Self, u32) -> Self) -> Self {
        (0..count).fold(self, each)
    }

    pub fn user(self, text: &str) -> Self {
        self.event(json!({"type": "user_message", "text": text}))
    }

    pub fn say(self, text: &str) -> Self {
        self.event(json!({"type": "assistant_message", "text": text}))
    }

    pub fn reply(self, text: &str) -> Self {
        self.say(text).event(json!({"type": "turn_end", "can_continue": true}))
    }

    pub fn spend(self, input: u32, cached: u32, output: u32) -> Self {
        let usage = json!({"input_tokens": input, "cached_tokens": cached, "output_tokens": output});
        self.event(json!({"type": "assistant_message", "usage": usage}))
    }

    pub fn announce(self, tool: &str, input: Value) -> Self {
        self.event(json!({"type": "tool_call", "tool": tool, "input": input}))
    }

    pub fn call(self, tool: &str, input: Value, output: &str, error: bool) -> Self {
        self.announce(tool, input).event(json!({"type": "tool_result", "output": output, "error": error}))
    }

    pub fn run(self, command: &str, output: &str) -> Self {
        self.call("Bash", json!({"command": command}), output, false)
    }

    pub fn fail(self, command: &str, output: &str) -> Self {
        self.call("Bash", json!({"command": command}), output, true)
    }

    pub fn read(self, file: &str, content: &str) -> Self {
        self.call("Read", json!({"file_path": file}), content, false)
    }

    /// Reads a file that has not been seen.
    pub fn look(self, number: u32) -> Self {
        self.read(&format!("src/part{number}.rs"), &page(number))
    }

    pub fn replace(self, file: &str, old: &str, new: &str) -> Self {
        self.call("Edit", json!({"file_path": file, "old_string": old, "new_string": new}), "Updated.", false)
    }

    /// Makes a change that has not been made.
    pub fn edit(self, file: &str) -> Self {
        let place = self.events.len();
        self.replace(file, &format!("old{place}"), &format!("new{place}"))
    }

    pub fn write(self, file: &str, content: &str) -> Self {
        self.call("Write", json!({"file_path": file, "content": content}), "Written.", false)
    }

    fn verdicts(&self, without: &str) -> Vec<Verdict> {
        let text = Profile::built_in(self.profile).unwrap().to_toml();
        let kept: Vec<_> = text.lines().filter(|line| !line.starts_with(&format!("{without} = "))).collect();
        let profile = Profile::from_toml(&kept.join("\n"), Catalog::built_in()).unwrap();
        let (engine, mut session) =
            (Engine::new(vec![profile], self.settings.clone(), &[]).unwrap(), Session::new("s".into()));
        let events = parse_batch(json!(self.events).to_string().as_bytes()).unwrap().events;
        assert_eq!(events.len(), self.events.len());
        let judgements = Vec::from_iter(events.into_iter().map(|event| engine.take(&mut session, event, Key(1))));
        assert!(judgements.iter().all(|judgement| !judgement.lost), "the engine panicked");
        judgements.into_iter().map(|judgement| judgement.verdict).collect()
    }

    /// There is a STOP, which comes later or not at all without this signal.
    #[track_caller]
    pub fn assert_stopped_by(&self, signal: &str) {
        let first_stop = |without| self.verdicts(without).iter().position(|verdict| verdict.inject.is_some());
        let stop = first_stop("").expect("there is no STOP");
        assert!(first_stop(signal).is_none_or(|later| later > stop), "the STOP does not need {signal}");
    }

    #[track_caller]
    pub fn assert_quiet(&self) {
        assert_eq!(self.verdicts("").into_iter().find_map(|verdict| verdict.inject), None);
    }

    pub fn reads(&self, signal: &str) -> bool {
        self.verdicts("").iter().flat_map(|verdict| &verdict.findings).any(|finding| finding.signal == signal)
    }

    pub fn notes(&self, signal: &str) -> bool {
        self.verdicts("").iter().flat_map(|verdict| &verdict.notes).any(|note| note.signal == signal)
    }

    /// The operator is told, and the agent is not.
    #[track_caller]
    pub fn assert_noted(&self, signal: &str) {
        self.assert_quiet();
        assert!(self.notes(signal));
    }
}
