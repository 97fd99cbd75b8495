//! Puts our hooks into a host's settings, or takes them out, leaving every other byte as it was.

use jsonc_parser::cst::{CstInputValue, CstObject};
use semver::Version;

use super::command::Shell;
use super::json_file::{self, BYTE_ORDER_MARK, Syntax};
use super::setup::{Handler, Hooks, Wired, Wiring};
use super::{Host, own_files};

/// All that `hook` reads, and the server that it starts.
pub const VARIABLES: &[&str] = &[
    "DE_MONITOR_AUTOSTART",
    "DE_MONITOR_BUDGET",
    "DE_MONITOR_CONFIG",
    "DE_MONITOR_LABELS",
    "DE_MONITOR_LISTEN",
    "DE_MONITOR_MODE",
    "DE_MONITOR_PROFILE",
    "DE_MONITOR_RUN",
    "DE_MONITOR_STORE",
    "DE_MONITOR_TOKEN",
    "DE_MONITOR_URL",
    "DE_MONITOR_USER",
    "DE_MONITOR_WEBHOOK",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
];

/// What stands for a variable in a hook's `env`. The host puts in the value, and leaves this if there is none.
pub fn placeholder(name: &str) -> String {
    format!("${{{name}}}")
}

impl Host {
    /// A file's text with the hooks for that version of the host in it. `text` is `None` if there is no file.
    pub fn install(&self, text: Option<&str>, program: &str, version: &Version) -> Result<String, String> {
        match &self.setup.wiring {
            Wiring::Hooks(hooks) => {
                let text = text.unwrap_or_default();
                if !hooks.allows_byte_order_mark && text.starts_with(BYTE_ORDER_MARK) {
                    return Err(format!("it begins with a byte order mark, and {} ignores such a file", self.title));
                }
                let command = Shell::HERE.command(program, self.name)?;
                edit(text, hooks, |root| self.add_hooks(root, hooks, version, &command))
            }
            _ if text.is_some_and(|text| !self.owns(text)) => Err(own_files::NOT_OURS.into()),
            Wiring::OwnHooks(events) => Ok(own_files::renewed(text, own_files::hooks(self, events, program)?)),
            Wiring::Plugin(plugin) => Ok(own_files::renewed(text, own_files::plugin(plugin.source, program))),
        }
    }

    /// A file's text without our hooks, or `None` if the whole file is ours.
    pub fn uninstall(&self, text: &str) -> Result<Option<String>, String> {
        let Wiring::Hooks(hooks) = &self.setup.wiring else {
            return if self.owns(text) { Ok(None) } else { Err(own_files::NOT_OURS.into()) };
        };
        if self.wired(text)?.is_none() {
            return Ok(Some(text.into()));
        }
        let edited = edit(text, hooks, |root| {
            self.our_handlers(root).into_iter().for_each(|(_, node)| remove(node, hooks));
            // The version alone says nothing.
            if let (true, [only]) = (hooks.is_flat, &root.properties()[..])
                && root.get("version").is_some()
            {
                only.clone().remove();
            }
            Ok(())
        });
        edited.map(Some)
    }

    pub fn wired(&self, text: &str) -> Result<Option<Wired>, String> {
        let mut handlers = Vec::new();
        let program = match &self.setup.wiring {
            Wiring::Plugin(_) => own_files::program_of_plugin(text),
            Wiring::OwnHooks(_) => own_files::program_of_hooks(self, text),
            Wiring::Hooks(hooks) => {
                edit(text, hooks, |root| {
                    handlers.extend(self.our_handlers(root).into_iter().map(|(handler, _)| handler));
                    Ok(())
                })?;
                handlers.first().and_then(|handler| shlex::Shlex::new(&handler.command).next())
            }
        };
        Ok(program.map(|program| Wired { program, handlers }))
    }

    pub(super) fn is_our_command(&self, command: &str) -> bool {
        command.contains(&format!(" hook {}", self.name))
            && (command.ends_with(Shell::Posix.guard()) || command.contains("de-monitor"))
    }

    /// Whether a file is wholly ours, to overwrite or remove.
    fn owns(&self, text: &str) -> bool {
        match self.setup.wiring {
            Wiring::Hooks(_) => false,
            Wiring::OwnHooks(_) => own_files::program_of_hooks(self, text).is_some(),
            Wiring::Plugin(_) => own_files::is_our_plugin(text),
        }
    }

    fn add_hooks(&self, root: &CstObject, hooks: &Hooks, version: &Version, command: &str) -> Result<(), String> {
        let (mut missing, guard) = (hooks.events_in(version), Shell::HERE.guard());
        // One that is already there keeps its place, by which Codex remembers the trust given to it and to those after.
        for (known, node) in self.our_handlers(root) {
            match (missing.iter().position(|wanted| *wanted == known.event), node.get("command")) {
                (Some(index), Some(property)) => {
                    missing.remove(index);
                    // Flags that the user has added are theirs to keep.
                    if !known.command.starts_with(command.trim_end_matches(guard)) || !known.command.ends_with(guard) {
                        property.set_value(command.into());
                    }
                }
                _ => remove(node, hooks),
            }
        }
        if hooks.is_flat && root.get("version").is_none() {
            root.append("version", CstInputValue::Number("1".into()));
        }
        let events = root.object_value_or_create("hooks").ok_or("its `hooks` is not an object")?;
        for event in missing {
            let mut handler = vec![
                ("type".into(), "command".into()),
                ("command".into(), command.into()),
                ("timeout".into(), CstInputValue::Number(hooks.timeout.to_string())),
            ];
            if hooks.names_shell && Shell::HERE == Shell::Windows {
                handler.push(("shell".into(), "powershell".into()));
            }
            let groups =
                events.array_value_or_create(event).ok_or_else(|| format!("its `hooks.{event}` is not a list"))?;
            let handler = CstInputValue::Object(handler);
            let in_group = |handler| CstInputValue::Object(vec![("hooks".into(), CstInputValue::Array(vec![handler]))]);
            groups.append(if hooks.is_flat { handler } else { in_group(handler) });
        }
        if hooks.names_variables {
            self.our_handlers(root).iter().try_for_each(|(_, node)| name_variables(node))?;
        }
        Ok(())
    }

    fn our_handlers(&self, root: &CstObject) -> Vec<(Handler, CstObject)> {
        let objects = |list: Option<jsonc_parser::cst::CstArray>| {
            let elements = list.map(|list| list.elements()).unwrap_or_default();
            elements.into_iter().enumerate().filter_map(|(place, node)| Some((place, node.as_object()?)))
        };
        let own_command = |node: &CstObject| {
            let command = node.get("command")?.value()?.as_string_lit()?.decoded_value().ok()?;
            self.is_our_command(&command).then_some(command)
        };
        let mut handlers = Vec::new();
        for property in root.object_value("hooks").map(|hooks| hooks.properties()).unwrap_or_default() {
            for (group, members) in objects(property.array_value()) {
                let is_flat = members.get("hooks").is_none().then(|| (0, members.clone()));
                for (index, node) in objects(members.array_value("hooks")).chain(is_flat) {
                    let event = property.decoded_name().unwrap_or_default();
                    handlers.extend(own_command(&node).map(|command| (Handler { event, group, index, command }, node)));
                }
            }
        }
        handlers
    }
}

/// A value that the user has put there stays.
fn name_variables(handler: &CstObject) -> Result<(), String> {
    let env = handler.object_value_or_create("env").ok_or("a hook's `env` is not an object")?;
    for name in VARIABLES.iter().filter(|name| env.get(name).is_none()) {
        env.append(name, placeholder(name).into());
    }
    Ok(())
}

fn edit(text: &str, hooks: &Hooks, change: impl FnOnce(&CstObject) -> Result<(), String>) -> Result<String, String> {
    json_file::edit(text, if hooks.allows_comments { Syntax::WithComments } else { Syntax::Json }, change)
}

/// Removes a handler, and then its group, its event and `hooks` as far as that leaves them empty.
fn remove(handler: CstObject, hooks: &Hooks) {
    // A group may hold a matcher too, which goes with its last handler.
    let mut holders = handler.ancestors();
    let (list, group) = (holders.next(), holders.nth(1));
    let is_last = !hooks.is_flat && list.is_some_and(|list| json_file::has_one_member(&list));
    json_file::remove(group.filter(|_| is_last).map_or_else(|| handler.clone().into(), Into::into));
}

#[cfg(test)]
mod tests {
    use semver::Version;

    use super::super::find;

    const ANY: &Version = &Version::new(9, 0, 0);
    const THEIRS: &str = "{\r\n\t// mine\r\n\t\"zeta\": 1.50,\r\n\t\"hooks\": {\r\n\t\t\"AfterTool\": [\r\n\t\t\t{\"hooks\": [{\"type\": \"command\", \"command\": \"lint\"}]}\r\n\t\t]\r\n\t},\r\n\t\"alpha\": \"\\u00e9\"\r\n}\r\n";

    #[test]
    fn install_repeats_safely_and_uninstall_restores_every_byte() {
        let host = find("gemini-cli").unwrap();
        for theirs in [THEIRS, &format!("\u{FEFF}{THEIRS}"), "{\n  \"theme\": \"dark\"\n}\n"] {
            let installed = host.install(Some(theirs), "/opt/it's here/de-monitor", ANY).unwrap();
            assert_eq!(host.install(Some(&installed), "/opt/it's here/de-monitor", ANY).unwrap(), installed);
            assert_eq!(host.wired(&installed).unwrap().unwrap().program, "/opt/it's here/de-monitor");
            let moved = host.install(Some(&installed), "/bin/dm", ANY).unwrap();
            assert_eq!((moved.matches("/bin/dm hook").count(), moved.matches("/opt/").count()), (7, 0));
            assert_eq!(host.uninstall(&moved).unwrap().unwrap(), theirs);
        }
    }

    #[test]
    fn refuses_what_the_host_could_not_read() {
        let refusal = |host, text| find(host).unwrap().install(Some(text), "dm", ANY).unwrap_err();
        assert!(refusal("claude-code", THEIRS).contains("line 2"));
        assert!(refusal("codex", "{\"hooks\": []}").contains("`hooks` is not an object"));
        assert!(refusal("codex", "\u{FEFF}{}").contains("byte order mark"));
        assert!(refusal("codex", "[]").contains("not a JSON object"));
        assert!(refusal("opencode", "export const Mine = 1").contains("not written by de-monitor"));
    }
}
